"""Shrink a picture, turn it upright and resample it to the size that is wanted."""

import math
from collections.abc import Iterator

from PIL import Image

from unicap.model.images.options import REDUCING_GAP, Preprocessing, Target, Whole

Box = tuple[int, int, int, int]
# The width and height that the picture covers. After a reduction its last row and column are partial.
Extent = tuple[float, float]

BAND_PIXELS = 2**19
_SLIVER_RATIO = 8
_TURNS = (
    Image.Transpose.FLIP_LEFT_RIGHT,  # EXIF orientation 2
    Image.Transpose.ROTATE_180,
    Image.Transpose.FLIP_TOP_BOTTOM,
    Image.Transpose.TRANSPOSE,
    Image.Transpose.ROTATE_270,
    Image.Transpose.TRANSVERSE,
    Image.Transpose.ROTATE_90,
)


def bands(size: tuple[int, int], multiple: int = 1) -> Iterator[Box]:
    """Strips of whole rows, so that converting a huge picture never needs a second copy of it."""
    width, height = size
    rows = max(1, BAND_PIXELS // (width * multiple)) * multiple
    for top in range(0, height, rows):
        yield 0, top, width, min(top + rows, height)


def draft_size(size: tuple[int, int], target: Target) -> tuple[int, int]:
    """libjpeg can decode at 1/2, 1/4 or 1/8 scale. Nearer the target than this, it leaves artefacts."""
    if not isinstance(target, Whole):
        return 2 * target.size, 2 * target.size
    (width, height), gap = _fitted(size, target), min(2, target.gap)
    return gap * width, gap * height


def reduction(size: tuple[int, int], target: Target) -> tuple[int, int]:
    if isinstance(target, Whole):
        return (max(1, max(size) // (target.gap * target.size)),) * 2
    across, down = (max(1, side // (REDUCING_GAP * target.size)) for side in size)
    return (min(across, down),) * 2 if target.resize == "crop" else (across, down)


def shrink(image: Image.Image, mode: str, factors: tuple[int, int]) -> Image.Image:
    """Convert to `mode` and average blocks of `factors` pixels."""
    if factors == (1, 1):
        return image if image.mode == mode else image.convert(mode)
    if image.mode == mode and mode != "RGBA":
        return image.reduce(factors)
    across, down = factors
    result = Image.new(mode, (math.ceil(image.width / across), math.ceil(image.height / down)))
    for box in bands(image.size, multiple=down):
        result.paste(image.crop(box).convert(mode).reduce(factors), (0, box[1] // down))
    return result


def resample(image: Image.Image, extent: Extent, orientation: int, target: Target) -> Image.Image:
    width, height = extent[::-1] if orientation >= 5 else extent
    if orientation > 1:
        image = image.transpose(_TURNS[orientation - 2])
    # A turn can move the partial column to the left and the partial row to the top.
    left = image.width - width if orientation in (2, 3, 6, 7) else 0.0
    top = image.height - height if orientation in (3, 4, 7, 8) else 0.0
    whole = (left, top, min(left + width, image.width), min(top + height, image.height))
    if isinstance(target, Whole):
        return image.resize(_fitted((width, height), target), Image.Resampling.BICUBIC, whole)
    return _to_square(image, (width, height), whole, target)


def _fitted(extent: Extent, target: Whole) -> tuple[int, int]:
    scale = min(1, target.size / max(extent))
    return max(1, round(extent[0] * scale)), max(1, round(extent[1] * scale))


def _to_square(
    image: Image.Image, extent: Extent, whole: tuple[float, float, float, float], preprocessing: Preprocessing
) -> Image.Image:
    (width, height), (left, top) = extent, whole[:2]
    size, resample = preprocessing.size, Image.Resampling[preprocessing.interpolation.upper()]
    if preprocessing.resize == "squash":
        return image.resize((size, size), resample, whole)
    # The roundings are torchvision's, which open_clip uses.
    across, down = (max(size, int(size * side / min(width, height))) for side in (width, height))
    x, y = round((across - size) / 2), round((down - size) / 2)
    if max(across, down) <= _SLIVER_RATIO * size:
        return image.resize((across, down), resample, whole).crop((x, y, x + size, y + size))
    # Resized whole, a 499 x 1 picture would be 111,776 x 224.
    left, top = left + x * width / across, top + y * height / down
    right, bottom = left + size * width / across, top + size * height / down
    return image.resize((size, size), resample, (left, top, min(right, whole[2]), min(bottom, whole[3])))
