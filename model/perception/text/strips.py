"""One line of text cut out of a picture, and the size of its letters."""

import unicodedata
from dataclasses import dataclass

import numpy as np
from PIL import Image

from unicap.model.contract.arrays import Floats, Pixels

_TALLEST = 96  # Pixels. The recogniser scales every strip to 48.
_MARGIN = 0.22  # Of the ink's height. With much more, letters shrink until narrow ones are lost.
_DESCENDERS = frozenset("gjpqy()[]{}/|@,;_")
_SHORT_LETTERS = frozenset("acemnorsuvwxzgpqy .,-_")
_TALLEST_LETTER = 1.75  # A capital's height over the mean width of a letter, in a narrow typeface.
_USUAL_STROKE = 0.13  # Of a capital's height, in a regular typeface.


@dataclass(frozen=True)
class Strip:
    pixels: Pixels  # Level, and cut close to the ink.
    vertical: bool
    ink_height: float  # In the picture's pixels, as are the next two.
    stroke: float
    length: float

    def letter_size(self, text: str) -> float:
        """The height of a capital, raised for bold letters and lowered for thin ones."""
        letters = set(text)
        span = (0.75 if letters <= _SHORT_LETTERS else 1) + (0.25 if letters & _DESCENDERS else 0)
        # A cursor, a frame or an icon beside the text makes its ink taller, but not its letters wider.
        widths = sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)
        capital = min(self.ink_height / span, _TALLEST_LETTER * self.length / max(widths, 1))
        boldness = min(max(self.stroke / capital / _USUAL_STROKE, 0.6), 1.7)
        return 0 if self.vertical else float(capital * boldness**0.4)


def cut_strip(picture: Pixels, corners: Floats) -> Strip:
    """`corners` is [4, 2], clockwise from the top left."""
    length, height = np.linalg.norm(corners[[1, 3]] - corners[0], axis=1)
    if vertical := bool(height > 1.5 * length):
        corners, length, height = np.roll(corners, 1, axis=0), height, length
    (left, top), (right, bottom) = np.floor(corners.min(0)).clip(min=0).astype(int), np.ceil(corners.max(0))
    part = Image.fromarray(picture[top : max(int(bottom), top + 1), left : max(int(right), left + 1)])
    scale = min(_TALLEST / height, max(1, 48 / height))
    size = (max(2, round(length * scale)), max(2, round(height * scale)))
    quad = (corners - (left, top))[[0, 3, 2, 1]].flatten().tolist()
    whole = (max(size[0], round(length)), max(size[1], round(height)))
    strip = part.transform(whole, Image.Transform.QUAD, quad, Image.Resampling.BICUBIC).resize(size)

    ink = _ink(np.asarray(strip.convert("L"), np.float32))
    first, last = _middle_band(ink.mean(axis=1) > 0.004)
    band, margin = ink[first:last], round(_MARGIN * (last - first)) + 1
    outline = np.count_nonzero(np.diff(band, axis=0)) + np.count_nonzero(np.diff(band, axis=1))
    # Ink on a busy ground is often misjudged, so the middle is always kept.
    rows = slice(max(0, min(first - margin, size[1] // 5)), max(last + margin, size[1] * 4 // 5))
    stroke = 2 * band.sum() / max(outline, 1)
    return Strip(np.asarray(strip)[rows], vertical, (last - first) / scale, stroke / scale, length)


def _ink(grey: Floats) -> np.ndarray:
    """Pixels that are far from the ground, which is what the strip's edges mostly show."""
    distance = np.abs(grey - np.median(np.concatenate([grey[1], grey[-2], grey[:, 1], grey[:, -2]])))
    ink: np.ndarray = distance > 0.45 * np.percentile(distance, 98)
    return ink


def _middle_band(inked: np.ndarray) -> tuple[int, int]:
    """The longest run of rows with ink. Shorter ones are underlines and the edges of other lines."""
    starts, ends = np.flatnonzero(np.diff(inked, prepend=False, append=False)).reshape(-1, 2).T
    if not len(starts):
        return 0, len(inked)
    longest = (ends - starts).argmax()
    return int(starts[longest]), int(ends[longest])
