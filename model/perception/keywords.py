"""The keyword dictionary and its nearest-neighbour search."""

import numpy as np

from unicap.model.bundle.dictionary import Dictionary
from unicap.model.contract.arrays import Floats, Ids
from unicap.model.contract.facts import Name
from unicap.model.contract.reply import Keyword
from unicap.model.runtime.nearest import VectorIndex

_RIVALS = 64  # A name's rival is looked for among this many of the best words.


class KeywordIndex:
    def __init__(self, dictionary: Dictionary, gpu: int | None = None, margin: float | None = None) -> None:
        """The best keyword is a `Name` if it is a thing and beats every other everyday word by `margin`."""
        self._words, self._centre, self._traits = dictionary.words, dictionary.centre, dictionary.traits
        self._margin = margin
        priors = self._traits.priors if self._traits else np.zeros(len(self._words), np.float32)
        rows = np.column_stack([dictionary.vectors, priors])  # Queries end with a 1.
        self._index = VectorIndex(rows, gpu, quick=True)

    def search(self, vectors: Floats, count: int) -> list[list[Keyword]]:
        """The best `count` words for each image vector, best first."""
        naming = self._margin is not None and count > 0
        scores, ids = self.nearest(vectors, max(count, _RIVALS) if naming else count)
        found = [
            [Keyword(self._words[index], score) for index, score in zip(*row, strict=True)]
            for row in zip(ids[:, :count].tolist(), scores[:, :count].tolist(), strict=True)
        ]
        if self._margin is not None and naming:
            for row in np.flatnonzero(self.leads(scores, ids) >= self._margin):
                found[row][0] = Name(found[row][0].word, found[row][0].score)
        return found

    def nearest(self, vectors: Floats, count: int) -> tuple[Floats, Ids]:
        """Scores and places in the dictionary, each [images, count]."""
        queries = np.column_stack([vectors - self._centre, np.ones(len(vectors), np.float32)])
        return self._index.search(queries, count)

    def leads(self, scores: Floats, ids: Ids) -> Floats:
        """How far each image's best word is ahead of its rival, or -inf if it is not a thing."""
        if self._traits is None or not ids.size:
            return np.full(len(ids), -np.inf, np.float32)
        everyday = np.where(self._traits.everyday[ids], scores, scores[:, -1:])
        rivals = everyday[:, 1:].max(axis=1, initial=scores.min())
        return np.where(self._traits.things[ids[:, 0]], scores[:, 0] - rivals, -np.inf)
