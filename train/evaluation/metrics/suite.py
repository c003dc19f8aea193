"""Readies the chosen metrics before any captioning, and runs them afterwards."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from unicap.model.contract.errors import DataError, OptionError
from unicap.train.evaluation.metrics import (
    NEED_REFERENCES,
    MetricName,
    MetricUnavailableError,
    Scorecard,
    java,
)
from unicap.train.evaluation.metrics.diversity import score_diversity, score_novelty
from unicap.train.evaluation.metrics.entities import EntityFinder
from unicap.train.evaluation.metrics.objects import ObjectLabels, ObjectNames, score_objects
from unicap.train.evaluation.metrics.overlap import score_overlap
from unicap.train.evaluation.references import BenchmarkImage, Photos, Result
from unicap.train.evaluation.settings import Settings
from unicap.train.progress import tracked
from unicap.train.sources import Sample, Source, read_source

if TYPE_CHECKING:
    from unicap.train.evaluation.metrics.clip_score import ClipScores


class MetricSuite:
    def __init__(self, settings: Settings, items: Sequence[BenchmarkImage]) -> None:
        self._settings = settings
        self._objects: tuple[ObjectNames, dict[str, set[str]]] | None = None
        self._clip: ClipScores | None = None
        self._entities: EntityFinder | None = None
        self._left_out: dict[MetricName, str] = {}
        for metric in (one for one in MetricName if one in settings.chosen.wanted):
            try:
                self._prepare(metric, items)
            except MetricUnavailableError as error:
                if metric in settings.chosen.named:
                    raise OptionError(f"Cannot measure {metric}: {error}") from error
                self._left_out[metric] = str(error)

    def score(self, results: Sequence[Result], photos: Photos | None) -> Scorecard:
        metrics = self._settings.chosen.wanted.difference(self._left_out)
        captions = [one.caption for one in results]
        scores = score_overlap(results, metrics)
        scores.left_out |= self._left_out
        if MetricName.DIVERSITY in metrics:
            scores.overall |= score_diversity(captions)
        if MetricName.NOVELTY in metrics:
            scores.overall |= score_novelty(captions, self._training_captions())
        if self._objects:
            names, truths = self._objects
            scores.overall |= score_objects(names, captions, [truths[one.item.key] for one in results])
        if self._entities:
            scores.overall["named_entities"] = len(self._entities.find(captions))
            scores.models["named_entities"] = self._entities.label
        if self._clip and photos:
            try:
                found = self._clip.score(tracked(results, "CLIP-S", len(results)), photos)
            except MetricUnavailableError as error:
                scores.left_out[MetricName.CLIP] = str(error)
            else:
                scores.overall |= found
                scores.models |= dict.fromkeys(found, self._clip.label)
        return scores

    def _prepare(self, metric: MetricName, items: Sequence[BenchmarkImage]) -> None:
        if metric in NEED_REFERENCES and not any(item.references for item in items):
            raise MetricUnavailableError(f"{self._settings.references} holds no reference captions.")
        match metric:
            case MetricName.METEOR:
                java.check_java()
            case MetricName.SPICE:
                java.check_spice()
            case MetricName.NOVELTY:
                if next(self._training_captions(), None) is None:
                    raise DataError(f"{self._settings.training_captions} holds no usable captions.")
            case MetricName.OBJECTS:
                self._objects = _load_objects(self._settings, items)
            case MetricName.CLIP:
                self._clip = _load_clip(self._settings)
            case MetricName.ENTITIES:
                self._entities = EntityFinder(self._settings.entity_model)

    def _training_captions(self) -> Iterator[str]:
        path, split = self._settings.training_captions, self._settings.training_split
        if path is None:
            raise MetricUnavailableError("novel captions and long-tail words need --training-captions.")
        for sample in read_source(
            Source(path=path, split=split, image_column="", encoding=self._settings.encoding)
        ):
            if isinstance(sample, Sample):
                yield from sample.captions


def _load_objects(
    settings: Settings, items: Sequence[BenchmarkImage]
) -> tuple[ObjectNames, dict[str, set[str]]]:
    if settings.objects is None:
        raise MetricUnavailableError("invented objects need --objects.")
    labels, synonyms = (
        ObjectLabels(settings.objects),
        settings.synonyms or settings.objects.with_name("synonyms.txt"),
    )
    if not synonyms.is_file():
        raise DataError(f"There is no file {synonyms}. Set --synonyms to the list of each object's names.")
    names, truths = ObjectNames.read(synonyms), {}
    for item in items:
        if (listed := labels.of(item.file_name, item.key)) is None:
            raise DataError(
                f"{settings.objects} does not list the image {item.key} ({item.file_name}). Add it."
            )
        truths[item.key] = names.present(listed, item.references)
    if not any(truths.values()):
        raise DataError(f"{synonyms} names none of the objects in {settings.objects}. Check both files.")
    return names, truths


def _load_clip(settings: Settings) -> "ClipScores":
    from unicap.model.bundle.folder import load_manifest
    from unicap.model.encoders.spec import SIGLIP_SPEC
    from unicap.model.encoders.store import ClipStore
    from unicap.model.runtime.hardware import Hardware
    from unicap.train.evaluation.metrics.clip_score import ClipScores

    hardware = Hardware.choose(settings.device, settings.precision)
    uses_bundle = settings.captions is None and settings.url is None
    spec = load_manifest(settings.bundle).clip if uses_bundle else SIGLIP_SPEC
    folder = settings.clip_dir
    if settings.clip_model:
        from unicap.model.encoders.towers import describe_clip

        name, _, pretrained = settings.clip_model.partition("@")
        if uses_bundle and name != spec.name:
            folder = None  # --clip-dir holds the bundle's encoder.
        spec = describe_clip(name, pretrained or None, folder)
    return ClipScores(spec, ClipStore(clip_dir=folder), hardware)
