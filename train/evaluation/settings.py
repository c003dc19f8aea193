"""What one evaluation was asked to do. Each field is a flag of `unicap-train evaluate`."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from unicap.model.contract.errors import OptionError
from unicap.model.contract.options import Options, parse_options
from unicap.train.evaluation.metrics import MetricChoice, MetricName
from unicap.train.evaluation.metrics.entities import TAGGER
from unicap.train.flags import STARTER, ClipDir, Encoding


@dataclass(frozen=True, repr=False)
class Settings:
    references: Annotated[Path, Option(help="Annotations of COCO, Karpathy, nocaps, VizWiz or TextCaps.")]
    captions: Annotated[Path | None, Option(help="Score this COCO results file.")] = None
    model: Annotated[Path | None, Option(help="Score this bundle.", show_default="the starter")] = None
    url: Annotated[str | None, Option(help="Score the service at http://host:port.")] = None
    api_key: Annotated[str | None, Option(envvar="UNICAP_API_KEY", help="The service's key.")] = None
    patience: Annotated[float, Option(min=0, help="Seconds to wait for a busy service.")] = 300
    images: Annotated[Path | None, Option(help="Their folder.", show_default="near the references")] = None
    split: Annotated[str, Option(help="Which split of a Karpathy file.")] = "test"
    encoding: Encoding = None
    style: Annotated[str | None, Option(help="To write in.", show_default="the bundle's first")] = None
    beam_size: Annotated[int | None, Option(help="1 is greedy search.", show_default="as served")] = None
    read_text: Annotated[str | None, Option(help="auto, always or never.", show_default="auto")] = None
    detailed: Annotated[bool | None, Option("--detailed", help="Several sentences.")] = None
    precision: Annotated[Literal["fast", "exact"], Option(help="Of the CLIP encoder.")] = "fast"
    device: Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")] = "auto"
    clip_dir: ClipDir = None
    metrics: Annotated[
        str, Option(help=f"With commas: all, default (all but clip and entities), {', '.join(MetricName)}.")
    ] = "default"
    training_captions: Annotated[Path | None, Option(help="What novelty is judged against.")] = None
    training_split: Annotated[list[str] | None, Option(help="A split of those; may be repeated.")] = None
    objects: Annotated[Path | None, Option(help="JSON with each image's objects, for CHAIR.")] = None
    synonyms: Annotated[
        Path | None, Option(help="A line of names for each object.", show_default="synonyms.txt beside those")
    ] = None
    clip_model: Annotated[str | None, Option(help="CLIP-S's backbone: open_clip's NAME@PRETRAINED.")] = None
    entity_model: Annotated[str, Option(help="An uncased tagger's name or folder.")] = TAGGER
    save_captions: Annotated[Path | None, Option(help="Write a COCO results file here.")] = None
    html: Annotated[Path | None, Option(help="Write a page of photos beside captions here.")] = None
    as_json: Annotated[bool, Option("--json", help="Print one JSON object, not a table.")] = False

    def __post_init__(self) -> None:
        if sum(one is not None for one in (self.captions, self.model, self.url)) > 1:
            raise OptionError("Give only one of --captions, --model and --url.")
        if self.options.model_fields_set and self.captions:
            raise OptionError(
                "--style, --beam-size, --read-text and --detailed cannot change captions that are already "
                "written. Remove them, or use --model or --url."
            )

    @cached_property
    def options(self) -> Options:
        return parse_options(
            {key: getattr(self, key) for key in ("style", "beam_size", "read_text", "detailed")}
        )

    @cached_property
    def chosen(self) -> MetricChoice:
        return MetricChoice.parse(self.metrics)

    @property
    def bundle(self) -> Path:
        return self.model or STARTER
