"""Takes off the white bars with which img2dataset makes a picture square, which a model would describe."""

import io
from collections.abc import Mapping
from typing import Literal

import numpy as np
from PIL import Image

from unicap.model.contract.arrays import Pixels
from unicap.model.images import decode_whole

_LARGEST_SIDE = 2048  # img2dataset's default is 256.
# Brightness from 0 to 255. JPEG leaves specks in a bar, beside the picture's edge.
_WHITE_MEAN, _DARKEST_SPECK, _NOT_WHITE = 250, 200, 240
_THINNEST, _BLURRED_ROWS = 3, 4  # Pixels.


def without_bars(image: bytes, fields: Mapping[str, object], save_as: Literal["BMP", "PNG"]) -> bytes:
    """`image` itself unless it has bars. `fields` may give the picture's first size, as img2dataset's do."""
    width, height = fields.get("original_width"), fields.get("original_height")
    try:
        with Image.open(io.BytesIO(image), formats=["JPEG", "PNG", "WEBP"]) as file:
            side = file.width
            if side != file.height or side > _LARGEST_SIDE or file.mode not in ("RGB", "L"):
                return image
        pixels = decode_whole(image, side)
    except Exception:  # Whoever decodes it next names the damage.
        return image
    if pixels.shape[:2] != (side, side):
        return image
    light = np.asarray(Image.fromarray(pixels).convert("L"))
    if isinstance(width, int | float) and isinstance(height, int | float) and 0 < width * height < np.inf:
        bar = _bar_by_size(light if width > height else light.T, min(width / height, height / width))
        top, left = (bar, 0) if width > height else (0, bar)
    else:
        top, left = _bar_by_edge(light), _bar_by_edge(light.T)
    if bool(top) == bool(left):  # A margin all round is the picture's own.
        return image
    Image.fromarray(pixels[top : side - top, left : side - left]).save(cut := io.BytesIO(), save_as)
    return cut.getvalue()


def _bar_by_size(light: Pixels, shape: float) -> int:
    """The rows to take off both top and bottom. img2dataset's other modes record the same sizes."""
    bar = (len(light) - max(2, round(len(light) * shape)) + 1) // 2
    return bar if bar >= _THINNEST and _white_rows(light) >= max(1, bar - _BLURRED_ROWS) else 0


def _bar_by_edge(light: Pixels) -> int:
    """Only where the picture ends in a straight line, as a thing that stands on white does not."""
    if (white := _white_rows(light)) >= _THINNEST:
        for row in range(white, min(white + _BLURRED_ROWS, len(light) // 2 - 1)):
            if (light[[row, -1 - row]] < _NOT_WHITE).mean(axis=1).max() > 0.9:
                return row + 1  # One bar may be a row thicker than the other.
    return 0


def _white_rows(light: Pixels) -> int:
    """How many there are at both top and bottom."""
    white = (light.mean(axis=1) >= _WHITE_MEAN) & (light.min(axis=1) >= _DARKEST_SPECK)
    return int(np.logical_and.accumulate(white & white[::-1]).sum())
