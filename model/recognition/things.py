"""A small network on the image features that says which things are there.

It has an output for each of a set of objects, trained on labels of what is in each photo, and one for
each common word, trained on how often a photo's captions use it. B is images and C the grid's cells.
"""

import math
import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import BaseModel
from torch import Tensor, nn

from model.arrays import Floats
from model.network.visual import Standardize
from model.regions import Box

_CELL_WIDTH, _HIDDEN = 192, 512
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


class ThingsHead(nn.Module):
    def __init__(self, things: Things, grid_width: int, vector_width: int) -> None:
        super().__init__()
        outputs = len(things.objects) + len(things.words)
        self.standardize_grid, self.standardize_vector = Standardize(grid_width), Standardize(vector_width)
        self.cells = nn.Linear(grid_width, _CELL_WIDTH)
        self.places = nn.Linear(_CELL_WIDTH, len(things.objects))
        self.hidden = nn.Linear(vector_width + 2 * _CELL_WIDTH, _HIDDEN)
        self.output = nn.Linear(_HIDDEN, outputs)
        self.direct = nn.Linear(vector_width, outputs, bias=False)  # It starts from CLIP's word vectors.
        self.dropout = nn.Dropout(0.4)

    def forward(self, grid: Tensor, vector: Tensor) -> tuple[Tensor, Tensor]:
        """Logits [B, objects + words], and each cell's evidence for each object, [B, C, objects]."""
        cells = F.gelu(self.cells(self.standardize_grid(grid)))
        vector, places = self.standardize_vector(vector), self.places(cells)
        whole = self.dropout(torch.cat([vector, cells.mean(dim=1), cells.amax(dim=1)], dim=1))
        logits = self.output(self.dropout(F.gelu(self.hidden(whole)))) + self.direct(vector)
        anywhere = places.logsumexp(dim=1) - math.log(places.shape[1])
        return logits + F.pad(anywhere, (0, logits.shape[1] - anywhere.shape[1])), places


@dataclass(frozen=True)
class Seen:
    """The head's findings for one picture."""

    things: Things
    chances: Floats  # [objects + words]
    places: Floats  # [C, objects]

    def object_chance(self, name: str) -> float:
        return float(self.chances[self.things.object_rows[name]])

    def word_chance(self, word: str) -> float:
        """That a caption of this picture would use it."""
        return float(self.chances[self.things.word_rows[word]])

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

    def called(self, name: str) -> str:
        """The labels do not tell a desk from a dining table, but captions do."""
        own, other = _OTHER_NAMES.get(name, ("", ""))
        known = own in self.things.word_rows and other in self.things.word_rows
        return other if known and self.word_chance(other) > self.word_chance(own) else name

    def box(self, name: str) -> Box:
        """Around the cells that hold most of the evidence for an object."""
        evidence = self.places[:, self.things.object_rows[name]]
        side, weights = math.isqrt(len(evidence)), np.exp(evidence - evidence.max())
        square, edges = (weights / weights.sum()).reshape(side, side), []
        for shares in (square.sum(axis=0), square.sum(axis=1)):
            edges.append(np.interp([0.1, 0.9], np.cumsum([0, *shares]), np.linspace(0, 1, side + 1)))
        (x0, x1), (y0, y1) = np.round(edges, 2).tolist()
        return x0, y0, x1, y1
