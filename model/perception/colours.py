"""Colours, counted in the pixels."""

import numpy as np
from PIL import Image

from unicap.model.contract.arrays import Pixels
from unicap.model.contract.boxes import WHOLE, Box
from unicap.model.contract.facts import Colours
from unicap.model.contract.things import Seen
from unicap.model.perception import thresholds

_HUES = (
    (12, "red"),
    (40, "orange"),
    (68, "yellow"),
    (170, "green"),
    (255, "blue"),
    (300, "purple"),
    (345, "pink"),
)
# These fill their box. That of a thin thing, or of one that is sat on, mostly holds something else.
_SOLID = (
    *"bus car motorcycle train truck bear bird cat cow dog horse sheep".split(),
    *"cake keyboard kite laptop suitcase tie umbrella vase".split(),
    *("fire hydrant", "teddy bear"),
)


def count_colours(pixels: Pixels, seen: Seen) -> Colours:
    """A thing gets a colour only if the head expects it too, since its box is rough."""
    is_grey = bool(np.percentile(np.ptp(pixels[::4, ::4], axis=2), 99) < thresholds.GREY_SPREAD)
    whole, level = colour_shares(pixels), pixels.mean()
    of_things = {
        name: colour
        for name in seen.objects(thresholds.TAG_OBJECT)
        if name in _SOLID and not is_grey
        for colour in reversed(_colours_within(pixels, seen.box(name), whole))
        if seen.word_chance(colour) >= thresholds.EXPECTED_COLOUR
    }
    brightness = "dark" if level < thresholds.DARK else "bright" if level > thresholds.BRIGHT else ""
    return Colours(whole, of_things, is_grey, brightness)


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


def _colours_within(pixels: Pixels, box: Box, whole: dict[str, float]) -> list[str]:
    """Those that are common in the box and much less so around it, the commonest first."""
    x0, y0, x1, y1 = box
    area = (x1 - x0) * (y1 - y0)
    return [
        colour
        for colour, share in colour_shares(pixels, box).items()
        if share >= thresholds.COLOUR_SHARE
        and share * (1 - area) > thresholds.COLOUR_CONTRAST * (whole.get(colour, 0) - share * area)
    ]


def ground_colour(pixels: Pixels) -> str:
    """The commonest around the picture's edges."""
    steps = np.linspace(1, len(pixels) - 2, 16).astype(int)
    edges = np.concatenate([pixels[[1, -2]][:, steps], pixels[steps][:, [1, -2]].swapaxes(0, 1)])
    return next(iter(colour_shares(edges.reshape(8, 8, 3))))


def sky_colour(pixels: Pixels) -> str:
    """The word blue or pale, if the top of the picture could be such a sky."""
    top = pixels[: len(pixels) // 6 : 8, ::4].astype(int)
    smooth = abs(np.diff(top[..., 1])) < 6  # Slate roofs are blue too.
    red, green, blue = top[:, 1:][smooth].T
    if (
        np.count_nonzero((blue > 100) & (blue > red + 25) & (green > red))
        >= thresholds.BLUE_SKY * smooth.size
    ):
        return "blue"
    pale = np.count_nonzero((blue > 120) & (abs(blue - red) <= 25))
    return "pale" if pale >= thresholds.PALE_SKY * smooth.size else ""


def _sample(pixels: Pixels, box: Box) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Hue in degrees, and saturation and value from 0 to 1."""
    x0, y0, x1, y1 = (edge * len(pixels) for edge in box)
    part = Image.fromarray(pixels).resize((32, 32), Image.Resampling.BOX, (x0, y0, x1, y1))
    hue, saturation, value = np.asarray(part.convert("HSV")).reshape(-1, 3).T / 255
    return 360 * hue, saturation, value
