"""The keyword dictionary and its nearest-neighbour search."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unicap.model.bundle.dictionary import Dictionary
from unicap.model.contract.arrays import Floats, Ids
from unicap.model.contract.facts import as_keywords
from unicap.model.contract.later import Later
from unicap.model.contract.reply import Keyword
from unicap.model.runtime.nearest import VectorIndex

_RIVALS = 64  # A name's rival is looked for among this many of the best words.


class Ranked(NamedTuple):
    """One image's best words, in a form that costs little to make and to send."""

    words: Sequence[str]
    scores: Sequence[float]
    is_named: bool  # The first is a `Name`.
    is_thing: bool = False  # It could be one.

    @property
    def name(self) -> str:
        return self.words[0] if self.is_named else ""

    @property
    def keywords(self) -> Sequence[Keyword]:
        return Later(as_keywords, self.words, self.scores, self.is_named)

    def first(self, count: int) -> list[Keyword]:
        return list(as_keywords(self.words[:count], self.scores[:count], self.is_named))


class KeywordIndex:
    def __init__(
        self, dictionary: Dictionary, gpu: int | None = None, margin: float | None = None, quick: bool = False
    ) -> None:
        """The best keyword is a `Name` if it is a thing and beats every other everyday word by `margin`."""
        self._words, self._margin = np.array(dictionary.words, object), margin
        self._centre, self._traits = dictionary.centre, dictionary.traits
        priors = self._traits.priors if self._traits else np.zeros(len(self._words), np.float32)
        rows = np.column_stack([dictionary.vectors, priors])  # Queries end with a 1.
        self._index = VectorIndex(rows, gpu, quick=quick)

    def search(self, vectors: Floats, count: int) -> list[list[Keyword]]:
        """The best `count` words for each image vector, best first."""
        return [one.first(count) for one in self.ranked(vectors, count)]

    def ranked(self, vectors: Floats, count: int) -> list[Ranked]:
        margin = self._margin if count else None
        scores, ids = self.nearest(vectors, count if margin is None else max(count, _RIVALS))
        named = [False] * len(ids) if margin is None else (self.leads(scores, ids) >= margin).tolist()
        things = self._traits.things[ids[:, 0]].tolist() if self._traits and ids.size else named
        return list(
            map(Ranked, self._words[ids[:, :count]].tolist(), scores[:, :count].tolist(), named, things)
        )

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
