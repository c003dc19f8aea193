"""The photos that the head learns from, each with all that its sources say of it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from unicap.train.data.cache import image_digest
from unicap.train.evaluation.metrics.objects import ObjectLabels, ObjectNames
from unicap.train.recipe import StyledSource, load_recipe
from unicap.train.sources import Sample, read_source


@dataclass(frozen=True)
class Photo:
    captions: tuple[str, ...]
    objects: set[str] | None  # None if nobody listed them. Such a photo teaches only words.


def named_sources(paths: Sequence[Path], objects: Path) -> Iterator[StyledSource]:
    """A recipe stands for the sources of its first style, which name their own objects."""
    for path in paths:
        if path.suffix == ".toml":
            recipe = load_recipe(path)
            yield from (source for source in recipe.sources if source.style == recipe.styles[0])
        else:
            yield StyledSource(name=path.name, path=path, objects=objects)


def read_photos(
    sources: Sequence[StyledSource], names: ObjectNames, usable: Callable[[bytes], bool]
) -> dict[bytes, Photo]:
    """By their digests. `usable` is given each image's bytes."""
    captions: dict[bytes, tuple[str, ...]] = {}
    listed: dict[bytes, set[str]] = {}
    held: dict[str, set[bytes]] = {source.name: set() for source in sources}
    for source in sources:
        labels = ObjectLabels(source.objects) if source.objects else None
        for sample in read_source(source):
            if not isinstance(sample, Sample) or sample.image is None:
                continue
            digest = image_digest(data := sample.read_image())
            if source.images_of and not any(digest in held.get(name, ()) for name in source.images_of):
                continue
            if usable(data):
                held[source.name].add(digest)
                captions[digest] = (*captions.get(digest, ()), *sample.captions)
                if labels and (there := labels.of(str(sample.image))) is not None:
                    listed[digest] = names.present(there, sample.captions)
    return {digest: Photo(texts, listed.get(digest)) for digest, texts in captions.items()}
