"""Put a transparent picture on a background against which its subject shows."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

_LIGHT, _TINT = 192, 24  # A colour is lost on white if its channels are this high and this near one another.
_LIGHT_RIM = 184
_MOST_SHOWN = (
    0.1  # A pale part is lost if its border with colour is shorter than this share of its bare edge.
)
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
    return _on(image, _background(image))


def _on(image: Image.Image, level: int) -> Image.Image:
    result = Image.new("RGB", image.size, (level, level, level))
    result.paste(image, mask=image)
    return result


def _background(image: Image.Image) -> int:
    """White, unless whole parts would vanish on it; then the grey against which the most stands out.

    Parts are weighed by the corners of their outlines: letters have many, and grid lines and panels few.
    """
    pixels = np.asarray(image)  # [height, width, 4]
    red, green, blue, alpha = np.moveaxis(pixels, -1, 0)
    solid, least = alpha > alpha.max() // 4, np.minimum(np.minimum(red, green), blue)
    clear = np.pad(~solid, 1)
    across, down = clear[1:-1, :-2] | clear[1:-1, 2:], clear[:-2, 1:-1] | clear[2:, 1:-1]
    corners = solid & across & down
    pale = solid & (least >= _LIGHT) & (np.maximum(np.maximum(red, green), blue) - least <= _TINT)
    # Lossy formats tint a part's rim, and a careless resize darkens it.
    pale = solid & _beside(pale) & (np.asarray(_on(image, 255).convert("L")) >= _LIGHT_RIM)
    most = _MOST_LOST * np.count_nonzero(corners)
    if np.count_nonzero(pale & corners) <= most:
        return 255

    import cv2  # Few pictures get this far.

    # A panel with text on it, a shaded white product and a sticker's rim all border on something that shows.
    count, parts = cv2.connectedComponents(pale.view(np.uint8))
    bare, shown = (
        np.bincount(parts[pale & edge], minlength=count) for edge in (across | down, _beside(solid & ~pale))
    )
    if np.count_nonzero((shown < _MOST_SHOWN * bare)[parts[corners]]) <= most:
        return 255
    colours = pixels[corners][:, :3].astype(np.int16)
    return max(_OTHER_GROUNDS, key=lambda grey: abs(colours - grey).max(1).clip(max=_CLEAR_CONTRAST).mean())


def _beside(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return np.asarray(Image.fromarray(mask).convert("L").filter(ImageFilter.BoxBlur(1))) > 0
