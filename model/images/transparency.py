"""Put a transparent picture on a background against which its subject shows."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

_LIGHT, _TINT = 192, 24  # A colour is lost on white if its channels are this high and this near one another.
_DARK = 128  # One with a channel below this shows well there.
_MOST_LOST = 0.05  # Of the outline's corners.
_OTHER_GROUNDS = (0, 128, 176)
_CLEAR_CONTRAST = 80


def rescale_colour_key(image: Image.Image, stored_as: str) -> None:
    """Pillow brings a PNG's samples to eight bits, but leaves its transparent colour at the file's depth."""
    key = image.info.get("transparency")
    if stored_as == "RGB;16B" and isinstance(key, tuple):
        image.info["transparency"] = tuple(sample >> 8 for sample in key)
    elif stored_as in ("L;2", "L;4") and isinstance(key, int):
        white = 2 ** int(stored_as[-1]) - 1
        if key <= white:
            image.info["transparency"] = key * 255 // white


def uses_transparency(image: Image.Image) -> bool:
    """An alpha channel that is zero everywhere is one that its writer never filled in."""
    if image.mode in ("RGBA", "LA"):
        low, high = np.array(image.getextrema())[-1]
        return bool(low < 255 and high > 0)
    return image.has_transparency_data


def flatten(image: Image.Image) -> Image.Image:
    level = _background(image)
    result = Image.new("RGB", image.size, (level, level, level))
    result.paste(image, mask=image)
    return result


def _background(image: Image.Image) -> int:
    """White, unless a part would vanish on it; then the grey against which the most stands out.

    Parts are weighed by the corners of their outlines: letters have many, and grid lines and panels few.
    """
    pixels = np.asarray(image)  # [height, width, 4]
    red, green, blue, alpha = np.moveaxis(pixels, -1, 0)
    solid, least = alpha > alpha.max() // 4, np.minimum(np.minimum(red, green), blue)
    padded = np.pad(solid, 1, mode="edge")
    corners = solid & ~(padded[:-2, 1:-1] & padded[2:, 1:-1]) & ~(padded[1:-1, :-2] & padded[1:-1, 2:])

    def beside(mask: NDArray[np.bool_], radius: int) -> NDArray[np.bool_]:
        spread = Image.fromarray(solid & mask).convert("L").filter(ImageFilter.BoxBlur(radius))
        return np.asarray(np.asarray(spread)[corners], bool)

    # Lossy formats tint the corner itself. A white rim around something dark, as on a sticker, is no loss.
    pale = (least >= _LIGHT) & (np.maximum(np.maximum(red, green), blue) - least <= _TINT)
    lost = beside(pale, 1) & ~beside(least < _DARK, max(2, min(image.size) // 200))
    if np.count_nonzero(lost) <= _MOST_LOST * len(lost):
        return 255
    colours = pixels[corners][:, :3].astype(np.int16)
    return max(_OTHER_GROUNDS, key=lambda grey: abs(colours - grey).max(1).clip(max=_CLEAR_CONTRAST).mean())
