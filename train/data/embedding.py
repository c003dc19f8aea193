"""Keywords and captions to vectors, through CLIP's text tower."""

import itertools
from collections.abc import Iterable, Iterator
from functools import cached_property

import torch

from unicap.model.contract.arrays import Floats
from unicap.model.encoders.local import local_text_encoder
from unicap.model.encoders.spec import ClipSpec, TextEncoder
from unicap.model.encoders.store import ClipStore
from unicap.model.runtime.hardware import Hardware
from unicap.train.data.cache import FeatureCache
from unicap.train.progress import progress_bar


class Embedder:
    def __init__(self, spec: ClipSpec, store: ClipStore, hardware: Hardware) -> None:
        self._spec, self._store, self._hardware = spec, store, hardware
        self._chunk = 1024 if hardware.on_gpu else 16

    def chunks(self, texts: Iterable[str], total: int | None = None) -> Iterator[tuple[list[str], Floats]]:
        texts = iter(texts)
        if not (chunk := list(itertools.islice(texts, self._chunk))):
            return
        with progress_bar("Embedding text", total) as advance:
            while chunk:
                yield chunk, self._encoder.encode(chunk)
                advance(len(chunk))
                chunk = list(itertools.islice(texts, self._chunk))

    def fill(self, cache: FeatureCache, texts: Iterable[str], total: int | None = None) -> None:
        for chunk, vectors in self.chunks((text for text in texts if not cache.has_text(text)), total):
            cache.put_texts(chunk, torch.from_numpy(vectors))

    @cached_property
    def _encoder(self) -> TextEncoder:
        return local_text_encoder(self._spec, self._store, self._hardware)
