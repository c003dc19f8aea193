"""Bring samples of more than eight bits down to eight. Pillow would clip grey ones at 255."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ImageFile import ImageFile

from unicap.model.images.geometry import Box, bands

_DEEP_GREY = frozenset({"I;16", "I;16L", "I;16B", "I;16N", "I", "F"})
# Pillow keeps only the high byte of 16-bit colour. Told the opposite byte order, it keeps the low one.
_OPPOSITE_ORDER = (("16B", "16L"), ("16L", "16B"), ("16N", "16B" if np.little_endian else "16L"))
_DEEP_COLOUR = frozenset(
    f"{layout};{order}" for layout in ("RGB", "RGBA", "RGBX") for order, _ in _OPPOSITE_ORDER
)


def raw_mode(image: ImageFile) -> str:
    """Pillow's name for how the file stores a pixel. It is known only until the picture is loaded."""
    arguments = image.tile[0].args if image.tile else None
    first = arguments[0] if isinstance(arguments, tuple) else arguments
    return first if isinstance(first, str) else ""


def is_deep(image: Image.Image, stored_as: str) -> bool:
    return image.mode in _DEEP_GREY or stored_as in _DEEP_COLOUR


def to_eight_bits(image: Image.Image, stored_as: str, reopen: Callable[[], ImageFile]) -> Image.Image:
    if image.mode in _DEEP_GREY:
        return _scale_grey(image)
    colour_bands = np.array(image.getextrema())[:3]
    if not _needs_stretching(colour_bands.min() * 256, colour_bands.max() * 256 + 255, 65535):
        return image
    return _stretch_colour(image, _low_bytes(reopen(), stored_as))


def _needs_stretching(low: float, high: float, white: float) -> bool:
    """Sensors put 10, 12 or 14 bits, or a narrow band of readings, in a 16-bit file: it would look blank."""
    return low < high and (low < 0 or high > white or high < white / 4 or high - low < white / 16)


def _scale_grey(image: Image.Image) -> Image.Image:
    def samples() -> Iterator[tuple[Box, NDArray[np.float64]]]:
        for box in bands(image.size):
            with np.errstate(invalid="ignore"):
                values = np.asarray(image.crop(box), dtype=np.float64)
            yield box, np.nan_to_num(values, copy=False, posinf=0, neginf=0)

    low, high = _range(samples())
    white = 1 if image.mode == "F" else 65535
    if not _needs_stretching(low, high, white):
        low, high = 0, white
    key = image.info.get("transparency")
    result = Image.new("L" if key is None else "LA", image.size)
    for box, values in samples():
        band = Image.fromarray(_scale(values, low, high))
        if key is not None:
            band.putalpha(Image.fromarray(values != key))
        result.paste(band, box)
    return result


def _low_bytes(image: ImageFile, stored_as: str) -> Image.Image:
    swapped = stored_as[:-3] + dict(_OPPOSITE_ORDER)[stored_as[-3:]]
    image.tile = [
        tile._replace(args=(swapped, *tile.args[1:]) if isinstance(tile.args, tuple) else swapped)
        for tile in image.tile
    ]
    image.load()
    return image


def _stretch_colour(high_bytes: Image.Image, low_bytes: Image.Image) -> Image.Image:
    def samples() -> Iterator[tuple[Box, NDArray[np.float64]]]:
        for box in bands(high_bytes.size):
            values = np.asarray(high_bytes.crop(box)) * 256.0 + np.asarray(low_bytes.crop(box))
            yield box, values[..., :3]

    low, high = _range(samples())
    if low == high:
        return high_bytes
    result = Image.new("RGB", high_bytes.size)
    for box, values in samples():
        result.paste(Image.fromarray(_scale(values, low, high)), box)
    if high_bytes.mode == "RGBA":
        result.putalpha(high_bytes.getchannel("A"))
    return result


def _range(samples: Iterator[tuple[Box, NDArray[np.float64]]]) -> tuple[float, float]:
    lows, highs = zip(*((values.min(), values.max()) for _, values in samples), strict=True)
    return min(lows), max(highs)


def _scale(values: NDArray[np.float64], low: float, high: float) -> NDArray[np.uint8]:
    return np.rint((values - low) * (255 / (high - low))).clip(0, 255).astype(np.uint8)
