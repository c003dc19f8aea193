"""What a graphic is about, from its image vector and its words together."""

import tomllib
from collections.abc import Mapping, Sequence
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

_ASKED: dict[Kind, tuple[Group, ...]] = {
    "screenshot": ("program", "screen", "code", "language"),
    "diagram": ("diagram", "language"),
    "chart": ("chart", "place"),
    "document": ("language",),
    "illustration": ("meme", "character", "activity"),
}
# In hundredths of a cosine, and chosen on the labelled pictures: a cue's worth, and the least lead over
# the next entry.
_CUE, _LEAST_GAP = 1.5, 1.0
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


def read_topics() -> dict[Group, TopicList]:
    lists = tomllib.loads((GRAPHICS / "topics.toml").read_text("utf-8"))
    return TypeAdapter(dict[Group, TopicList]).validate_python(lists)


class Topics:
    def __init__(self, vectors: Mapping[str, Floats]) -> None:
        self._lists = read_topics()
        self._vectors = {
            group: rows / np.linalg.norm(rows.astype(np.float32), axis=1, keepdims=True)
            for group, rows in vectors.items()
        }
        self._cues = {
            group: [[_spaced(cue) for cue in cues.split(",") if cue] for cues in one.entries.values()]
            for group, one in self._lists.items()
        }

    @classmethod
    def shipped(cls) -> Self:
        return cls(load_file(GRAPHICS / "topics.safetensors"))

    def graphic(self, view: View, vector: Floats, lines: Sequence[TextLine], pixels: Pixels) -> Graphic:
        text = "|".join(_spaced(line.text) for line in lines)
        found = (
            (group == "language" and _script(lines)) or self._best(group, vector, text)
            for group in _ASKED.get(view.kind, ())
        )
        marks = find_marks(pixels) if view.kind == "chart" else Marks()
        framed = framed_boxes(lines, pixels) if view.kind == "screenshot" else ()
        return Graphic(tuple(filter(None, found)), marks, framed)

    def _best(self, group: Group, vector: Floats, text: str) -> Topic | None:
        listed, cosines = self._lists[group], 100 * self._vectors[group] @ vector
        leads = cosines[: len(listed.entries)] - cosines[len(listed.entries) :].max()
        cues = np.array([sum(cue in text for cue in own) for own in self._cues[group]]).clip(max=3)
        margins, scores = leads - np.array(listed.leads)[cues], leads + _CUE * cues
        best = int(np.where(margins >= 0, scores, -np.inf).argmax())
        rivals = np.delete(np.where(cues >= cues[best], scores, -np.inf), best)
        if margins[best] < 0 or scores[best] - rivals.max() < _LEAST_GAP:
            return None
        return Topic(group, list(listed.entries)[best], float(margins[best]))


def _script(lines: Sequence[TextLine]) -> Topic | None:
    sure = " ".join(line.text for line in lines if line.confidence >= _SURE_OF_SCRIPT)
    kana, han = len(_KANA.findall(sure)), len(_HAN.findall(sure))
    mostly = _LEAST_SCRIPT * len(sure) <= 2 * (kana + han)
    return (
        Topic("language", "Japanese" if kana else "Chinese", kana + han)
        if mostly and (kana or han > 3)
        else None
    )


def _spaced(text: str) -> str:
    """With a space around each word, so that a cue is found only as whole words. Chinese has no spaces."""
    return " " + " ".join(regex.findall(r"[\p{Latin}\d]+|\S", text.lower())) + " "
