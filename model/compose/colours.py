"""Colours, counted in the pixels."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from model.arrays import Pixels
from model.regions import WHOLE, Box

_HUES = (
    (12, "red"),
    (40, "orange"),
    (68, "yellow"),
    (170, "green"),
    (255, "blue"),
    (300, "purple"),
    (345, "pink"),
)
_LEAST_SKY = 0.25  # Of the picture's top.
_LEAST_SHARE, _CONTRAST = 0.25, 2.5


@dataclass(frozen=True)
class Backdrop:
    """What every caption may need of the pixels, which are not kept."""

    ground: str = ""
    sky: str = ""

    @classmethod
    def of(cls, pixels: Pixels) -> "Backdrop":
        return cls(plain_ground(pixels), sky_colour(pixels))


def colour_shares(pixels: Pixels, box: Box = WHOLE) -> dict[str, float]:
    """The share of the box that each colour has, the largest first."""
    hue, saturation, value = _sample(pixels, box)
    names = np.array([*(name for _, name in _HUES), "red"], "U6")[
        np.searchsorted([end for end, _ in _HUES], hue)
    ]
    warm = (hue >= 8) & (hue < 55)
    names[warm & (saturation < 0.7)] = "tan"  # Skin, wood and sand have the hue of orange.
    names[warm & (saturation < 0.45)] = "beige"
    names[warm & (value < 0.65)] = "brown"
    names[(names == "red") & (saturation < 0.4) & (value > 0.6)] = "pink"
    names[saturation < 0.16] = "gray"
    names[(saturation < 0.16) & (value > 0.8)] = "white"
    names[value < 0.2] = "black"
    found, counts = np.unique(names, return_counts=True)
    return {str(found[at]): float(counts[at] / len(names)) for at in np.argsort(-counts)}


def colours_within(pixels: Pixels, box: Box) -> list[str]:
    """Those that are common in the box and much less so around it, the commonest first."""
    x0, y0, x1, y1 = box
    area, whole = (x1 - x0) * (y1 - y0), colour_shares(pixels)
    return [
        colour
        for colour, share in colour_shares(pixels, box).items()
        if share >= _LEAST_SHARE and share * (1 - area) > _CONTRAST * (whole.get(colour, 0) - share * area)
    ]


def sky_colour(pixels: Pixels) -> str:
    """The word blue or pale, if the top of the picture could be such a sky."""
    top = pixels[: len(pixels) // 6 : 8, ::4].astype(int)
    smooth = abs(np.diff(top[..., 1])) < 6  # Slate roofs are blue too.
    red, green, blue = top[:, 1:][smooth].T
    if np.count_nonzero((blue > 100) & (blue > red + 25) & (green > red)) >= _LEAST_SKY * smooth.size:
        return "blue"
    pale = np.count_nonzero((blue > 120) & (abs(blue - red) <= 25))
    return "pale" if pale >= 1.5 * _LEAST_SKY * smooth.size else ""


def plain_ground(pixels: Pixels) -> str:
    """The word white or black, if that is all there is around the subject, as in a catalogue."""
    side = len(pixels)
    # Two frames, since a scanned photo may have a white margin around a real scene.
    outer, inner = (
        np.concatenate(
            [pixels[[at, -1 - at], at:-at:4].reshape(-1, 3), pixels[at:-at:4, [at, -1 - at]].reshape(-1, 3)]
        )
        for at in (1, side // 6)
    )
    for colour, level in (("white", 255), ("black", 0)):
        near = [(np.abs(frame.astype(int) - level).max(axis=1) < 16).mean() for frame in (outer, inner)]
        if near[0] > 0.85 and near[1] > 0.35:
            return colour
    return ""


def is_black_and_white(pixels: Pixels) -> bool:
    return bool(np.percentile(np.ptp(pixels[::4, ::4], axis=2), 99) < 10)


def _sample(pixels: Pixels, box: Box) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Hue in degrees, and saturation and value from 0 to 1."""
    x0, y0, x1, y1 = (edge * len(pixels) for edge in box)
    part = Image.fromarray(pixels).resize((32, 32), Image.Resampling.BOX, (x0, y0, x1, y1))
    hue, saturation, value = np.asarray(part.convert("HSV")).reshape(-1, 3).T / 255
    return 360 * hue, saturation, value
