"""What a graphic is about, from its image vector and its words together."""

import tomllib
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Self

import numpy as np
import regex
from pydantic import BaseModel, TypeAdapter
from safetensors.numpy import load_file

from unicap.model.contract.arrays import Floats, Pixels
from unicap.model.contract.facts import View
from unicap.model.contract.graphic import Graphic, Group, Marks, Topic
from unicap.model.contract.reply import Kind, TextLine
from unicap.model.perception.forms import GRAPHICS
from unicap.model.perception.highlights import framed_boxes
from unicap.model.perception.marks import find_marks

ASKED: dict[Kind, tuple[Group, ...]] = {
    "screenshot": ("program", "screen", "code", "language"),
    "diagram": ("diagram", "language"),
    "chart": ("chart", "place"),
    "document": ("language",),
    "illustration": ("meme", "character", "activity"),
}
_LEAST_CHANCE = 0.25  # The writer weighs a doubtful topic against doing without.
MOST_CUES = 3
_KANA, _HAN = regex.compile(r"[\p{Hiragana}\p{Katakana}]{2}"), regex.compile(r"\p{Han}{2}")
_LEAST_SCRIPT = 0.1  # Of the text.
_SURE_OF_SCRIPT = 0.95  # The reader takes Korean for Chinese, with less confidence.


class TopicList(BaseModel):
    prompt: str
    nothing: list[str]
    leads: tuple[float, float, float, float]
    entries: dict[str, str]

    @property
    def texts(self) -> list[str]:
        """Those of its stored vectors."""
        return [self.prompt.format(words) for words in (*self.entries, *self.nothing)]

    @cached_property
    def _cues(self) -> list[list[str]]:
        return [[_spaced(cue) for cue in cues.split(",") if cue] for cues in self.entries.values()]

    def cue_counts(self, lines: Sequence[TextLine]) -> list[int]:
        """For each entry."""
        text = "|".join(_spaced(line.text) for line in lines)
        return [min(sum(cue in text for cue in own), MOST_CUES) for own in self._cues]


def read_topics() -> dict[Group, TopicList]:
    lists = tomllib.loads((GRAPHICS / "topics.toml").read_text("utf-8"))
    return TypeAdapter(dict[Group, TopicList]).validate_python(lists)


class Topics:
    def __init__(self, weights: Mapping[str, Floats]) -> None:
        """For each group, a row for each of its texts, and as "GROUP.cues" what each count of cues adds."""
        self._lists = read_topics()
        self._weights = {name: rows.astype(np.float32) for name, rows in weights.items()}

    @classmethod
    def shipped(cls) -> Self:
        return cls(load_file(GRAPHICS / "topics.safetensors"))

    def graphic(self, view: View, vector: Floats, lines: Sequence[TextLine], pixels: Pixels) -> Graphic:
        found = (
            (group == "language" and _script(lines)) or self._best(group, vector, lines)
            for group in ASKED.get(view.kind, ())
        )
        marks = find_marks(pixels) if view.kind == "chart" else Marks()
        framed = framed_boxes(lines, pixels) if view.kind == "screenshot" else ()
        return Graphic(tuple(filter(None, found)), marks, framed)

    def _best(self, group: Group, vector: Floats, lines: Sequence[TextLine]) -> Topic | None:
        listed, logits = self._lists[group], self._weights[group] @ vector
        counts = listed.cue_counts(lines)
        logits[: len(counts)] += self._weights[f"{group}.cues"][counts]
        chances = np.exp(logits - np.logaddexp.reduce(logits))[: len(counts)]
        if chances[best := int(chances.argmax())] < _LEAST_CHANCE:
            return None
        words = list(listed.entries)[best]
        is_printed = counts[best] > 0 or (group == "meme" and not listed.entries[words])
        return (
            Topic(group, words, float(chances[best]), is_printed)
            if is_printed or group != "program"
            else None
        )


def _script(lines: Sequence[TextLine]) -> Topic | None:
    sure = " ".join(line.text for line in lines if line.confidence >= _SURE_OF_SCRIPT)
    kana, han = len(_KANA.findall(sure)), len(_HAN.findall(sure))
    mostly = _LEAST_SCRIPT * len(sure) <= 2 * (kana + han)
    return Topic("language", "Japanese" if kana else "Chinese", 1) if mostly and (kana or han > 3) else None


def _spaced(text: str) -> str:
    """With a space around each word, so that a cue is found only as whole words. Chinese has no spaces."""
    return " " + " ".join(regex.findall(r"[\p{Latin}\d]+|\S", text.lower())) + " "
