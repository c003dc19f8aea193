"""Readies the chosen metrics before any captioning, and runs them afterwards."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import track

from model.errors import DataError, OptionError
from train.evaluation import java
from train.evaluation.captioning import bundle_folder
from train.evaluation.diversity import score_diversity, score_novelty
from train.evaluation.entities import EntityFinder
from train.evaluation.metrics import NEED_REFERENCES, Metric, MetricUnavailableError
from train.evaluation.overlap import score_overlap
from train.evaluation.photos import Photos
from train.evaluation.results import Result
from train.evaluation.scores import Scores
from train.evaluation.settings import Settings
from train.sources import Sample, Source, read_source

if TYPE_CHECKING:
    from train.evaluation.clip_score import ClipScorer


class Scorer:
    def __init__(self, settings: Settings, has_references: bool) -> None:
        self._settings = settings
        self._clip: ClipScorer | None = None
        self._entities: EntityFinder | None = None
        self._left_out: dict[Metric, str] = {}
        for metric in (one for one in Metric if one in settings.metrics.wanted):
            try:
                self._prepare(metric, has_references)
            except MetricUnavailableError as error:
                if metric in settings.metrics.named:
                    raise OptionError(f"Cannot measure {metric}: {error}") from error
                self._left_out[metric] = str(error)

    def score(self, results: Sequence[Result], photos: Photos | None, console: Console) -> Scores:
        metrics = self._settings.metrics.wanted.difference(self._left_out)
        captions = [one.caption for one in results]
        scores = score_overlap(results, metrics)
        scores.left_out |= self._left_out
        if Metric.DIVERSITY in metrics:
            scores.overall |= score_diversity(captions)
        if Metric.NOVELTY in metrics:
            scores.overall |= score_novelty(captions, self._training_captions())
        if self._entities:
            scores.overall["named_entities"] = len(self._entities.find(captions))
            scores.models["named_entities"] = self._entities.label
        if self._clip and photos:
            shown = track(results, "CLIP-S", console=console, disable=not console.is_terminal)
            try:
                found = self._clip.score(shown, photos)
            except MetricUnavailableError as error:
                scores.left_out[Metric.CLIP] = str(error)
            else:
                scores.overall |= found
                scores.models |= dict.fromkeys(found, self._clip.label)
        return scores

    def _prepare(self, metric: Metric, has_references: bool) -> None:
        if metric in NEED_REFERENCES and not has_references:
            raise MetricUnavailableError(f"{self._settings.references} holds no reference captions.")
        match metric:
            case Metric.METEOR:
                java.check_java()
            case Metric.SPICE:
                java.check_spice()
            case Metric.NOVELTY:
                if next(self._training_captions(), None) is None:
                    raise DataError(f"{self._settings.training_captions} holds no usable captions.")
            case Metric.CLIP:
                self._clip = _load_clip(self._settings)
            case Metric.ENTITIES:
                self._entities = EntityFinder(self._settings.entity_model)

    def _training_captions(self) -> Iterator[str]:
        path, split = self._settings.training_captions, self._settings.training_split
        if path is None:
            raise MetricUnavailableError("novel captions and long-tail words need --training-captions.")
        for sample in read_source(Source(path=path, split=split or None, image_column="")):
            if isinstance(sample, Sample):
                yield from sample.captions


def _load_clip(settings: Settings) -> "ClipScorer":
    from model.bundle import load_manifest
    from model.encoders.spec import SIGLIP_SPEC
    from model.encoders.store import ClipStore
    from model.runtime.hardware import Hardware
    from train.evaluation.clip_score import ClipScorer

    hardware = Hardware.choose(settings.device, settings.precision)
    spec = load_manifest(bundle_folder(settings)).clip if settings.uses_bundle else SIGLIP_SPEC
    folder = settings.clip_dir
    if settings.clip_model:
        from model.encoders.towers import describe_clip

        name, _, pretrained = settings.clip_model.partition("@")
        if settings.uses_bundle and name != spec.name:
            folder = None  # --clip-dir holds the bundle's encoder.
        spec = describe_clip(name, pretrained or None, folder)
    return ClipScorer.load(spec, ClipStore(clip_dir=folder), hardware)
