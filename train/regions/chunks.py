"""Captions whose phrases have boxes: "[0.1,0.2,0.5,0.9 A man] throws [0.6,0.1,0.7,0.2 a frisbee]"."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from unicap.model.contract.boxes import WHOLE, Box
from unicap.model.text.sentences import FUNCTION_WORDS, training_text
from unicap.train.sources import Sample, Skipped

_NUMBER = r"([01](?:\.\d*)?|\.\d+)"
_PHRASE = re.compile(rf"\[{_NUMBER}, *{_NUMBER}, *{_NUMBER}, *{_NUMBER} +([^\]]*[^\s\]]) *\]")
_ATTEMPT = re.compile(r"\[\s*-?[\d.]+[\s,;]+-?[\d.]+")


@dataclass(frozen=True)
class Chunked:
    boxes: tuple[Box, ...]
    chunks: tuple[str, ...]  # For each box, the words up to the end of its phrase; then the rest.


def plain(caption: str) -> str:
    return _PHRASE.sub(r"\5", caption)


def well_boxed(items: Iterable[Sample | Skipped]) -> Iterator[Sample | Skipped]:
    """A box that cannot be read would be learnt as words."""
    for item in items:
        if isinstance(item, Sample) and any(_ATTEMPT.search(plain(text)) for text in item.captions):
            yield Skipped(item.key, "a box is not [x0,y0,x1,y1 phrase] with fractions from 0 to 1")
        else:
            yield item


def chunked(caption: str, most: int) -> Chunked:
    """A caption with no usable box is taken to be about the whole picture."""
    caption = training_text(caption)
    boxes: list[Box] = []
    chunks, start = [], 0
    for match in _PHRASE.finditer(caption):
        x0, y0, x1, y1 = (min(1.0, float(edge)) for edge in match.groups()[:4])
        if x0 < x1 and y0 < y1 and len(boxes) < most:
            boxes.append((x0, y0, x1, y1))
            chunks.append(plain(caption[start : match.end()]))
            start = match.end()
    if boxes:
        return Chunked(tuple(boxes), (*chunks, plain(caption[start:])))
    words = plain(caption).split()
    breaks = (at for at in range(2, len(words)) if words[at] in FUNCTION_WORDS or words[at].endswith("ing"))
    subject = next(breaks, len(words))
    return Chunked((WHOLE,), (" ".join(words[:subject]), " ".join(words[subject:])))
