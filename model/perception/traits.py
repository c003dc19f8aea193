"""The colours and settings that a photo's subject may have, by the encoder and by the pixels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from unicap.model.contract.arrays import Floats, Pixels
from unicap.model.contract.guesses import Guesses, Trait
from unicap.model.perception.colours import colour_shares

_CENTRE = (0.25, 0.25, 0.75, 0.75)
_LOOKS_LIKE = {
    "wooden": ("brown", "tan", "beige"),
    "brown": ("brown", "tan"),
    "silver": ("gray",),
    "gold": ("yellow", "tan", "beige"),
}
_SAME_LEVEL = 20  # Of 255, between two pixels of one plain background.
_WHITE, _BLACK, _DIM, _CLEAR_BLUE, _SMOOTH = 225, 35, 100, 55, 6
_LEAST_SKY = 0.5  # Of the picture's top.


def with_traits(
    guesses: Guesses, traits: Sequence[tuple[str, str]], gains: Floats, pixels: Pixels
) -> Guesses:
    """`traits` has the group and the words of each gain."""
    steps = np.linspace(1, len(pixels) - 2, 16).astype(int)
    edges = np.concatenate([pixels[[1, -2]][:, steps], pixels[steps][:, [1, -2]].swapaxes(0, 1)])
    edges = edges.reshape(-1, 3).astype(int)
    level, (blue, pale) = np.median(edges, axis=0), _sky_shares(pixels)
    plain = float((abs(edges - level).max(axis=1) < _SAME_LEVEL).mean())
    ground = "white" if level.min() > _WHITE else "black" if level.max() < _BLACK else ""
    shown = {
        "on a white background": plain * (ground == "white"),
        "on a black background": plain * (ground == "black"),
        "on a plain background": plain * (not ground),
        "under a blue sky": blue,
        "against a blue sky": blue,
        "under a cloudy sky": pale,
    }
    shares = colour_shares(pixels, _CENTRE)
    if ground:  # A thin thing leaves its background in the middle too.
        shares[ground] = shares.get(ground, 0) * (1 - 0.8 * plain)
    total = sum(shares.values())
    for colour in (words for group, words in traits if not group):
        shown[colour] = sum(shares.get(one, 0) for one in _LOOKS_LIKE.get(colour, (colour,))) / total
    found: dict[str, list[Trait]] = {"": []} | {one.group: [] for one in (*guesses.nearest, *guesses.named)}
    for (group, words), gain in zip(traits, gains.tolist(), strict=True):
        if group in found:
            found[group].append(Trait(words, gain, shown.get(words)))
    settings = {group: tuple(some) for group, some in found.items()}
    return replace(
        guesses, white_edge=shown["on a white background"], colours=settings.pop(""), settings=settings
    )


def _sky_shares(pixels: Pixels) -> tuple[float, float]:
    """How far the top of the picture is a clear sky, and a cloudy one. Clouds are often bluish."""
    top = pixels[: len(pixels) // 4 : 8, ::4].astype(int)
    red, _, blue = top[:, 1:][abs(np.diff(top[..., 1])) < _SMOOTH].T
    clear, pale = (
        np.count_nonzero((blue > _DIM) & some) / top[..., 0].size
        for some in (blue > red + _CLEAR_BLUE, abs(blue - red) <= _CLEAR_BLUE)
    )
    enough = max(clear + pale, _LEAST_SKY)
    return (clear / enough) ** 2 * (clear > pale), (pale / enough) ** 2 * (pale > clear)
