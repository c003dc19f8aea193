"""Pages too long to be seen whole, such as a scrolled screenshot or a table of fifty columns.

Fitted into a square, their text is a blur. Pixels alone tell them from panoramas, since no model has run yet.
"""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from unicap.model.images.options import Preprocessing, Target, Whole

LONG_SIDE = 1600  # Up to this many pixels, a picture of any shape is taken whole.

_LONG_RATIO, _RIBBON_RATIO = 3, 6
_LEAST_LINES, _LEAST_SIDEWAYS_LINES = 5, 20
_LEAST_STROKES = 10  # In a row of pixels through a line of text.
_ENCODER_SIDE = 1024  # For the encoder, a page is examined as `decode_whole` would give it at this side.
_MOST_SQUARES, _MOST_SIDES = 6, 32  # A page's area and length, in terms of the side that was asked for.
_OPENING_RATIO = 1.4
_GROUND_LEVEL, _LEAST_GROUND = 0.05, 0.45  # Shares of the picture: of one grey level, and of all such levels.
_INK_CONTRAST = 40


def is_long(size: tuple[int, int]) -> bool:
    return max(size) > _LONG_RATIO * min(size)


def legible(size: tuple[int, int], target: Target) -> Whole:
    """The scale at which a long picture of this size keeps its text."""
    side, ratio = target.size if isinstance(target, Whole) else _ENCODER_SIDE, max(size) / min(size)
    return Whole(int(side * min(0.75 * ratio, math.sqrt(_MOST_SQUARES * ratio), _MOST_SIDES)), gap=1)


def as_page(pixels: NDArray[np.uint8], target: Target) -> NDArray[np.uint8] | None:
    """Of a `legible` picture: its opening for the encoder, or else all of it. None if it is no page."""
    picture = Image.fromarray(pixels)
    lines = _count_lines(np.asarray(picture.convert("L")))
    if isinstance(target, Preprocessing):
        return _opening(picture, target) if lines >= _LEAST_LINES else None
    is_ribbon = max(picture.size) > _RIBBON_RATIO * min(picture.size)
    return pixels if lines >= (1 if is_ribbon else _LEAST_LINES) else None


def _opening(page: Image.Image, target: Preprocessing) -> NDArray[np.uint8]:
    width, height = (min(side, round(_OPENING_RATIO * min(page.size))) for side in page.size)
    resample = Image.Resampling[target.interpolation.upper()]
    return np.array(page.resize((target.size, target.size), resample, (0, 0, width, height)))


def _count_lines(grey: NDArray[np.uint8]) -> int:
    """Lines of text on a plain ground: bands of rows that cross many strokes, with gaps between them."""
    shares = np.array(Image.fromarray(grey).histogram()) / grey.size
    is_ground = shares >= _GROUND_LEVEL
    if shares[is_ground].sum() < _LEAST_GROUND:
        return 0

    def bands(rows: NDArray[np.uint8], gap: float) -> int:
        """A row is a gap if it has at most this share of a line's strokes."""
        here, beside = rows[:, :-2], rows[:, 2:]
        edges = is_ground[here] & (np.maximum(here, beside) - np.minimum(here, beside) > _INK_CONTRAST)
        strokes = np.count_nonzero(edges[:, 1:] & ~edges[:, :-1], axis=1)
        if not (busy := strokes[strokes >= _LEAST_STROKES]).size:
            return 0
        line = max(_LEAST_STROKES, np.percentile(busy, 75) * 2 / 3)
        inked = (strokes >= line)[(strokes >= line) | (strokes <= gap * line)]
        return int(np.count_nonzero(np.diff(inked, prepend=False) & inked))

    # A table's rules run through its gaps. A sideways page needs many clean ones, or a skyline would pass.
    sideways = bands(grey.T, gap=0.05)
    return max(bands(grey, gap=0.4), sideways if sideways >= _LEAST_SIDEWAYS_LINES else 0)
