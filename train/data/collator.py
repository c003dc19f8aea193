"""From examples to the tensors that the network takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from unicap.model.bundle.folder import Bundle
from unicap.model.contract.arrays import Floats
from unicap.model.encoders.features import ImageFeatures
from unicap.model.network import Prompt
from unicap.model.perception.keywords import KeywordIndex
from unicap.model.search.generator import Generator
from unicap.model.text.sentences import training_text
from unicap.model.text.tokenizer import END
from unicap.train.data.workspace import Workspace
from unicap.train.keywords.marks import Marked

# How far a query moves toward a word that was swapped in, so that the other keywords suit that word.
_PULL = 0.15


@dataclass(frozen=True)
class Inputs:
    grid: Tensor
    vector: Tensor
    prompt: Prompt


class Collator:
    def __init__(self, bundle: Bundle, device: torch.device) -> None:
        self._bundle, self._device = bundle, device
        self._index = KeywordIndex(bundle.dictionary, device.index)
        self._spell = lru_cache(maxsize=None)(lambda at: bundle.tokenizer.encode(bundle.dictionary.words[at]))

    def keywords(self, vectors: Floats) -> list[list[int]]:
        """Places in the dictionary, found as they are when serving."""
        found: list[list[int]] = self._index.nearest(vectors, self._bundle.network.config.keywords)[
            1
        ].tolist()
        return found

    def with_marks(
        self, vectors: Floats, keywords: list[list[int]], marks: Sequence[Marked | None]
    ) -> list[list[int]]:
        """Each marked word comes first."""
        words, count = self._bundle.dictionary.vectors, self._bundle.network.config.keywords
        pulled = {
            row: vectors[row] + _PULL * (words[mark.entry] - words[mark.replaced])
            for row, mark in enumerate(marks)
            if mark and mark.replaced is not None
        }
        again = (
            dict(zip(pulled, self.keywords(np.stack(list(pulled.values()))), strict=True)) if pulled else {}
        )
        return [
            list(dict.fromkeys([mark.entry, *again.get(row, found)]))[:count] if mark else found
            for row, (found, mark) in enumerate(zip(keywords, marks, strict=True))
        ]

    def inputs(
        self,
        features: ImageFeatures,
        styles: Sequence[str],
        keywords: list[list[int]] | None = None,
        marked: Sequence[int] = (),
    ) -> Inputs:
        manifest = self._bundle.manifest
        prompt = Prompt.build(
            [
                list(map(self._spell, found))
                for found in keywords or self.keywords(features.vector.cpu().numpy())
            ],
            [manifest.styles.index(style) for style in styles],
            manifest.architecture.keyword_tokens,
            marked,
        )
        return Inputs(
            features.grid.to(self._device), features.vector.to(self._device), prompt.to(self._device)
        )

    def tokens(self, caption: str) -> list[int]:
        """With END, unless the caption is cut at the length cap: it does not end there."""
        tokens = [*self._bundle.tokenizer.encode(training_text(caption)), END]
        return tokens[: self._bundle.manifest.architecture.max_caption_tokens + 1]

    def padded(self, captions: Sequence[Sequence[int]]) -> Tensor:
        table = np.full((len(captions), max(map(len, captions))), -1)
        for row, tokens in zip(table, captions, strict=True):
            row[: len(tokens)] = tokens
        return torch.from_numpy(table).to(self._device)


def caption_images(bundle: Bundle, space: Workspace, digests: Sequence[bytes], style: str) -> Iterator[str]:
    """The bundle's captions of a run's images, with no keyword marked."""
    bundle.network.to(space.world.device)
    generator, collator = Generator(bundle), Collator(bundle, space.world.device)
    size = 512 if space.hardware.on_gpu else 32
    for chunk in (digests[start : start + size] for start in range(0, len(digests), size)):
        inputs = collator.inputs(space.pictures.features(chunk), [style] * len(chunk))
        yield from generator.best_texts(inputs.grid, inputs.vector, inputs.prompt)
