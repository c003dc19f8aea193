"""Keywords and captions to vectors, through CLIP's text tower."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch

from model.encoders.local import local_text_encoder
from model.encoders.spec import ClipSpec, TextEncoder
from model.encoders.store import ClipStore
from model.features import Floats
from model.keywords import Dictionary, Traits
from model.runtime.hardware import Hardware
from train.data.cache import FeatureCache
from train.progress import progress_bar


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


def with_words(dictionary: Dictionary, words: Sequence[str], embedder: Embedder) -> Dictionary:
    """The dictionary with those of `words` that it lacks. They count as well-known things."""
    known = set(dictionary.words)
    new = [word for word in dict.fromkeys(words) if word not in known]
    chunks = embedder.chunks(map(dictionary.template.format, new), len(new))
    vectors = np.concatenate([dictionary.vectors, *(vectors for _, vectors in chunks)])
    traits, more = dictionary.traits, (0, len(new))
    if traits:
        things = np.pad(traits.things, more, constant_values=True)
        traits = Traits(np.pad(traits.priors, more), things, np.pad(traits.everyday, more))
    return replace(dictionary, words=(*dictionary.words, *new), vectors=vectors, traits=traits)
