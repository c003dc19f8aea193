"""A run's data, made ready: indexed in its folder, with features in the cache."""

import csv
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import astuple, replace
from functools import cached_property, partial
from pathlib import Path

import torch
from torch import Tensor

from unicap.model.contract.arrays import Precision
from unicap.model.contract.errors import DataError
from unicap.model.encoders.local import local_encoder
from unicap.model.encoders.merging import MergingTower
from unicap.model.encoders.spec import ClipSpec, ImageEncoder
from unicap.model.encoders.store import ClipStore
from unicap.model.encoders.torch_encoder import TorchImageEncoder
from unicap.model.encoders.towers import load_image_tower
from unicap.model.runtime.hardware import Hardware
from unicap.model.text.escaping import as_cell, as_line
from unicap.train.data.cache import FeatureCache, cache_name, image_digest
from unicap.train.data.corpus import Checked, Corpus, Example
from unicap.train.data.embedding import Embedder
from unicap.train.data.filters import screened
from unicap.train.data.pictures import Pictures, View
from unicap.train.data.sampler import Stream
from unicap.train.evaluation.metrics.objects import ObjectLabels
from unicap.train.keywords.wordnet import WordNet
from unicap.train.loop.parallel import World
from unicap.train.progress import say, tracked
from unicap.train.recipe import HUMAN, Recipe
from unicap.train.sources import Sample, Skipped, read_source
from unicap.train.sources.reader import is_model_labelled
from unicap.train.sources.source import MODEL_LABELLED

Screen = Callable[[Iterable[Sample | Skipped]], Iterable[Sample | Skipped]]

_MODEL_MARK = f" ({MODEL_LABELLED})"  # After a source's name, in the corpus and so in the bundle's manifest.
VALIDATION = -1  # The validation set's number in the corpus; sources count from 0.


class Workspace:
    def __init__(
        self, recipe: Recipe, folder: Path, spec: ClipSpec, store: ClipStore, hardware: Hardware, world: World
    ) -> None:
        self.recipe, self.folder, self.spec, self.store, self.world = recipe, folder, spec, store, world
        self.hardware = replace(hardware, device=world.device, precision=recipe.encoder.precision)
        # cuDNN's attention plans anew for every shape, and nearly every batch here has a new one.
        torch.backends.cuda.enable_cudnn_sdp(False)
        self.sources = range(len(recipe.sources))
        self.features = spec.available(recipe.encoder.precision)
        self.embedder = Embedder(spec, store, self.hardware)
        self.cache = self._open_cache(self.features, recipe.encoder.cache)
        self._caches = {self.features: self.cache}
        if recipe.encoder.exact_share and self.features != "exact":
            named = recipe.encoder.cache
            self._caches["exact"] = self._open_cache(
                "exact", named and named.with_stem(f"{named.stem}-exact")
            )
        self.corpus = Corpus(folder / "corpus.sqlite")
        views = [
            View(
                partial(self._open_encoder, precision),
                recipe.model.grid_side,
                cache if recipe.encoder.cache_features else None,
            )
            for precision, cache in self._caches.items()
        ]
        self.pictures = Pictures(spec, views, self.corpus, self.hardware)

    @cached_property
    def wordnet(self) -> WordNet | None:
        return WordNet(self.recipe.wordnet) if self.recipe.wordnet else None

    @property
    def text_sources(self) -> list[int]:
        return [source for source in self.sources if not self.corpus.record(source).images]

    def index(self, screen: Screen = iter, keep_pictures: bool = False) -> None:
        """Read each source that is not yet in the corpus, and list what was skipped."""
        numbered = dict(enumerate(self.recipe.sources))
        if self.recipe.validation:
            numbered[VALIDATION] = self.recipe.validation
        listing = self.folder / "skipped.tsv"
        with listing.open("w", encoding="utf-8", newline="") as lines:
            table = csv.writer(lines, "excel-tab", lineterminator="\n")
            for number, source in numbered.items():
                if not self.corpus.has(number):
                    samples = screen(screened(read_source(source), source.clean, source.match))
                    if source.images_of:
                        samples = filter(partial(self._is_shared, source.images_of), samples)
                    checked = self.pictures.check(itertools.islice(samples, source.limit))
                    if source.objects:
                        checked = _with_objects(checked, source.objects, source.name)
                    shown = tracked(checked, f"Reading {source.name}", source.limit)
                    keep = keep_pictures or not self.recipe.encoder.cache_features
                    name = source.name + _MODEL_MARK * is_model_labelled(source)
                    self.corpus.add(number, name, source.style, shown, keep)
                count = 0
                for skipped in self.corpus.skipped(number):
                    count += 1
                    table.writerow(as_cell(as_line(text)) for text in (source.name, *astuple(skipped)))
                record = self.corpus.record(number)
                note = f"; {count} skipped, listed in {listing}" if count else ""
                say(f"{record.name}: {record.images} images, {record.captions} captions{note}")
        if self.recipe.validation and not self.corpus.record(VALIDATION).images:
            raise DataError("The validation set has no images. Name one that has, or remove [validation].")

    def streams(self, sources: Iterable[int]) -> list[Stream]:
        streams = []
        for source in sources:
            record, weight = self.corpus.record(source), self.recipe.sources[source].weight
            human = record.style == HUMAN and record.images > 0 and not record.name.endswith(_MODEL_MARK)
            streams.append(Stream(source, record.captions, weight or record.captions, human))
        return streams

    def pairs(self, count: int) -> list[Example]:
        """A sample of the captions that have an image."""
        with_images = [source for source in self.sources if self.corpus.record(source).images]
        if not with_images:
            raise DataError("No source has images. Add one: text alone cannot teach the model to see.")
        return [example for example in self.corpus.spread(with_images, count) if example.image]

    def vectors(self, pairs: Sequence[Example], exact: bool = False) -> Tensor:
        digests = [example.image for example in pairs if example.image]
        chunks = (digests[start : start + 64] for start in range(0, len(digests), 64))
        return torch.cat([self.pictures.vectors(chunk, exact) for chunk in chunks])

    def embed(self, texts: Iterable[str]) -> None:
        """Ahead of `text_vectors`, which is slower for texts that come a few at a time."""
        self.embedder.fill(self.cache, texts)

    def text_vectors(self, texts: Sequence[str]) -> Tensor:
        missing = [text for text in dict.fromkeys(texts) if not self.cache.has_text(text)]
        self.embedder.fill(self.cache, missing, len(missing))
        return self.cache.texts(texts, self.world.device)

    def close(self) -> None:
        self.corpus.close()
        for cache in self._caches.values():
            cache.close()

    def _is_shared(self, names: Sequence[str], item: Sample | Skipped) -> bool:
        """Whether one of the named sources has its image. What cannot be read goes on, to be reported."""
        try:
            digest = image_digest(item.read_image()) if isinstance(item, Sample) else None
        except DataError:
            return True
        named = (source for source in self.sources if self.recipe.sources[source].name in names)
        return digest is None or any(self.corpus.references(source, digest) for source in named)

    def _open_cache(self, precision: Precision, path: Path | None) -> FeatureCache:
        side = self.recipe.model.grid_side
        default = self.store.cache_dir / "features" / f"{cache_name(self.spec, precision, side)}.sqlite"
        shared = self.world.size > int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        return FeatureCache(path or default, self.spec, precision, side, shared)

    def _open_encoder(self, precision: Precision) -> ImageEncoder:
        spec, hardware = self.spec, self.hardware
        if not hardware.on_gpu:
            return local_encoder(
                spec, self.store, replace(hardware, precision=precision, callers=hardware.threads)
            )
        tower = load_image_tower(spec, self.store.clip_dir)
        encoder = TorchImageEncoder(tower, spec.image_size, hardware.device, hardware.dtype)
        if precision == "fast":  # A GPU has no use for it when serving, but a CPU will see these features.
            return encoder.through(MergingTower(tower.visual, spec.mean, spec.std))
        return encoder


def _with_objects(items: Iterable[Checked | Skipped], path: Path, name: str) -> Iterator[Checked | Skipped]:
    labels, found = ObjectLabels(path), 0
    for item in items:
        if isinstance(item, Checked) and item.digest:
            # A shard's member is keyed as shard:stem.
            objects = labels.of(item.sample.key, item.sample.key.rpartition(":")[2])
            item, found = replace(item, objects=objects), found + (objects is not None)
        yield item
    if not found:
        raise DataError(f"{path} lists no image of the source {name}. Key it by the images' file names.")
    say(f"{name}: {found} images have their objects listed")
