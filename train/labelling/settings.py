"""What `unicap-train label` was asked to do. Each field is a flag."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unicap.model.contract.errors import OptionError
from unicap.model.shards.finding import SHARD_SUFFIXES
from unicap.train.flags import Device, Encoding

PROMPT = "Write a one-sentence caption for this image."


@dataclass(frozen=True, repr=False)
class LabelSettings:
    folder: Annotated[Path, Argument(help="Pictures, at any depth; or WebDataset or Parquet shards.")]
    out: Annotated[Path, Option(help="The JSON Lines file to write, or to carry on with.")]
    teacher: Annotated[str, Option(help="A transformers model's name or folder, or the server's model.")]
    url: Annotated[str | None, Option(help="An OpenAI-compatible server: http://host:port/v1.")] = None
    api_key: Annotated[str | None, Option(envvar="UNICAP_TEACHER_API_KEY", help="The server's key.")] = None
    patience: Annotated[float, Option(min=0, help="Seconds to wait for a busy server.")] = 300
    prompt: Annotated[str | None, Option(help="What to ask.", show_default=f"for chat models, {PROMPT}")] = (
        None
    )
    samples: Annotated[int, Option(min=0, help="Sampled captions, besides the greedy one.")] = 5
    temperature: Annotated[float, Option(min=0.01, max=2, help="Of the sampled captions.")] = 0.7
    max_tokens: Annotated[int, Option(min=1, help="Of one caption.")] = 60
    side: Annotated[int, Option(min=16, help="Pictures are shrunk to this longest side.")] = 512
    batch_size: Annotated[int, Option(min=1, help="Pictures at a time.")] = 8
    device: Device = "auto"
    seed: Annotated[int, Option(min=0)] = 0
    tune_on: Annotated[Path | None, Option(help="Captioned images to tune the teacher on first.")] = None
    tune_images: Annotated[Path | None, Option(help="Their folder, if not beside the captions.")] = None
    tune_split: Annotated[list[str] | None, Option(help="A split of those; may be repeated.")] = None
    tune_steps: Annotated[int, Option(min=1)] = 700
    tune_batch_size: Annotated[int, Option(min=1, help="Pairs in a step.")] = 128
    tune_learning_rate: Annotated[float, Option(min=0)] = 6e-5
    encoding: Encoding = None

    def __post_init__(self) -> None:
        if self.url and self.tune_on:
            raise OptionError("A server's model cannot be tuned from here. Remove --url or --tune-on.")
        if not (self.folder.is_dir() or self.folder.name.lower().endswith(SHARD_SUFFIXES)):
            raise OptionError(f"{self.folder} is not a folder. Name a folder of pictures, or shards.")

    @property
    def labeller(self) -> dict[str, str | None]:
        """Written on every row, so that one file never mixes the work of two."""
        return {
            "teacher": self.teacher,
            "prompt": self.prompt,
            "tuned_on": self.tune_on.name if self.tune_on else None,
        }
