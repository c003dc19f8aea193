"""Which things are in a picture, as the head finds them: objects, and the words that a caption would use."""

import math
import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pydantic import BaseModel

from unicap.model.contract.arrays import Floats
from unicap.model.contract.boxes import Box

_TOYS = {"bear": "teddy bear"}  # Captions call the toy by the animal's name, and the labels follow them.
_OTHER_NAMES = {"dining table": ("table", "desk"), "tv": ("tv", "monitor")}
_WORD = re.compile(r"[a-z]+")


class Things(BaseModel, frozen=True):
    """What the outputs stand for: first the objects, then the words."""

    objects: tuple[str, ...]
    words: tuple[str, ...]
    object_of: dict[str, str]  # For every name of an object, of one word or two. "" is for "train track".
    word_of: dict[str, str]  # For every form of a word.

    @cached_property
    def object_rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.objects)}

    @cached_property
    def word_rows(self) -> dict[str, int]:
        return {word: len(self.objects) + row for row, word in enumerate(self.words)}

    def objects_in(self, text: str) -> list[str]:
        """The longer name wins, so a hot dog is not also a dog."""
        words, found = _WORD.findall(text.lower()), []
        while words:
            size = 2 if " ".join(words[:2]) in self.object_of else 1
            found.append(self.object_of.get(" ".join(words[:size]), ""))
            del words[:size]
        return list(filter(None, found))

    def words_in(self, text: str) -> list[str]:
        return [self.word_of[word] for word in _WORD.findall(text.lower()) if word in self.word_of]


@dataclass(frozen=True)
class Seen:
    """The head's findings for one picture."""

    things: Things
    chances: Floats  # [objects + words]
    places: Floats  # [cells, objects]

    def object_chance(self, name: str) -> float:
        return float(self.chances[self.things.object_rows[name]])

    def word_chance(self, word: str) -> float:
        """That a caption of this picture would use it; 0 for a word that the head does not know."""
        return float(self.chances[self.things.word_rows[word]]) if word in self.things.word_rows else 0.0

    def objects(self, least: float) -> dict[str, float]:
        """The likeliest first."""
        chances = self.chances[: len(self.things.objects)]
        rows = sorted(np.flatnonzero(chances >= least), key=lambda row: -chances[row])
        found = {self.things.objects[row]: float(chances[row]) for row in rows}
        return {name: chance for name, chance in found.items() if found.get(_TOYS.get(name, ""), 0) < chance}

    @property
    def familiarity(self) -> float:
        """Every training photo has one of the objects, so a picture with none is unlike them."""
        return float(self.chances[: len(self.things.objects)].max())

    @property
    def familiarity_of_things(self) -> float:
        """The same without people, who are in photos of every kind."""
        return float(
            np.delete(self.chances[: len(self.things.objects)], self.things.object_rows["person"]).max()
        )

    def called(self, name: str) -> str:
        """The labels do not tell a desk from a dining table, but captions do."""
        own, other = _OTHER_NAMES.get(name, ("", ""))
        return other if self.word_chance(other) > self.word_chance(own) else name

    def box(self, name: str) -> Box:
        """Around the cells that hold most of the evidence for an object."""
        evidence = self.places[:, self.things.object_rows[name]].astype(np.float32)
        side, weights = math.isqrt(len(evidence)), np.exp(evidence - evidence.max())
        square, edges = (weights / weights.sum()).reshape(side, side), []
        for shares in (square.sum(axis=0), square.sum(axis=1)):
            edges.append(np.interp([0.1, 0.9], np.cumsum([0, *shares]), np.linspace(0, 1, side + 1)))
        (x0, x1), (y0, y1) = np.round(edges, 2).tolist()
        return x0, y0, x1, y1
