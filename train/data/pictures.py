"""The features of a run's images: from the cache, or encoded afresh for every batch."""

import itertools
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from torch import Tensor

from unicap.model.contract.arrays import Pixels
from unicap.model.contract.errors import DataError, ImageError
from unicap.model.encoders.features import ImageFeatures, pool_grid
from unicap.model.encoders.spec import ClipSpec, ImageEncoder
from unicap.model.images import decode_image
from unicap.model.runtime.hardware import Hardware
from unicap.train.data.cache import FeatureCache, image_digest
from unicap.train.data.corpus import Checked, Corpus
from unicap.train.sources import Sample, Skipped

_GPU_BATCH = 64


class View:
    """The encoder at one precision, with its cache."""

    def __init__(
        self, open_encoder: Callable[[], ImageEncoder], grid_side: int | None, cache: FeatureCache | None
    ) -> None:
        self._open_encoder, self._grid_side, self.cache = open_encoder, grid_side, cache
        self._encoder: ImageEncoder | None = None  # A warm cache never needs it.
        self._opening = threading.Lock()

    def encode(self, pixels: Pixels) -> ImageFeatures:
        with self._opening:
            self._encoder = self._encoder or self._open_encoder()
        features = self._encoder.encode(pixels)
        return ImageFeatures(pool_grid(features.grid, self._grid_side), features.vector)


# Why each image could not be used, and what each view made of the others.
_Prepared = tuple[dict[bytes, str], list[tuple[FeatureCache, list[bytes], ImageFeatures]]]


class Pictures:
    """Without caches, the corpus keeps the images: far smaller than features, and far slower to use."""

    def __init__(self, spec: ClipSpec, views: Sequence[View], corpus: Corpus, hardware: Hardware) -> None:
        """The first view is the recipe's; a second is the exact encoder."""
        self._spec, self.views, self._corpus, self._hardware = spec, views, corpus, hardware

    def check(self, items: Iterable[Sample | Skipped]) -> Iterator[Checked | Skipped]:
        """Decode and cache every image that is new, in order. One that cannot be used is skipped."""
        items, size = iter(items), _GPU_BATCH if self._hardware.on_gpu else 1
        ahead: deque[tuple[list[Checked | Skipped], Future[_Prepared] | None]] = deque()
        with ThreadPoolExecutor(self._hardware.threads) as pool:
            while batch := list(itertools.islice(items, size)):
                new: dict[bytes, bytes] = {}
                read = [self._read(item, new) for item in batch]
                ahead.append((read, pool.submit(self._prepare, new) if new else None))
                if len(ahead) > 2 * self._hardware.threads:
                    yield from self._finish(*ahead.popleft())
            while ahead:
                yield from self._finish(*ahead.popleft())

    def features(self, digests: Sequence[bytes], exact: bool = False) -> ImageFeatures:
        """With the grid pooled as the network takes it."""
        view = self.views[-1 if exact else 0]
        if view.cache is not None:
            return view.cache.images(digests, self._hardware.device)
        with ThreadPoolExecutor(self._hardware.threads) as pool:
            pixels = list(pool.map(self.decode, [self._corpus.picture(digest) for digest in digests]))
        features = view.encode(np.stack(pixels))
        return ImageFeatures(features.grid.clone(), features.vector.clone())  # Out of inference mode.

    def vectors(self, digests: Sequence[bytes], exact: bool = False) -> Tensor:
        cache = self.views[-1 if exact else 0].cache
        return (
            cache.vectors(digests, self._hardware.device) if cache else self.features(digests, exact).vector
        )

    def decode(self, data: bytes) -> Pixels:
        return decode_image(data, self._spec.preprocessing)

    def _read(self, item: Sample | Skipped, new: dict[bytes, bytes]) -> Checked | Skipped:
        """Adds the image to `new` unless it is cached."""
        if isinstance(item, Skipped):
            return item
        if item.image is None:
            return Checked(item, None)
        try:
            data = item.read_image()
        except DataError as error:
            return Skipped(item.key, str(error))
        digest = image_digest(data)
        if not all(view.cache and view.cache.has_image(digest) for view in self.views):
            new[digest] = data
        return Checked(item, digest)

    def _prepare(self, new: dict[bytes, bytes]) -> _Prepared:
        decoded, problems = {}, {}
        for digest, data in new.items():
            try:
                decoded[digest] = self.decode(data)
            except ImageError as error:
                problems[digest] = str(error)
        if not decoded:
            return problems, []
        pixels = np.stack(list(decoded.values()))
        return problems, [
            (view.cache, list(decoded), view.encode(pixels)) for view in self.views if view.cache
        ]

    def _finish(
        self, items: list[Checked | Skipped], work: Future[_Prepared] | None
    ) -> Iterator[Checked | Skipped]:
        problems, encoded = work.result() if work else ({}, [])
        for cache, digests, features in encoded:
            cache.put_images(digests, features)
        for item in items:
            if isinstance(item, Checked) and item.digest in problems:
                yield Skipped(item.sample.key, problems[item.digest])
            else:
                yield item
