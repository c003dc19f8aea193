"""The commonest decode, a colour JPEG squashed to a square, in well under half of Pillow's time.

The decoder is libjpeg-turbo, as in Pillow, but no pixel is padded to four bytes. The filter is Pillow's too,
computed with vector instructions and rounded a little differently.
"""

from contextlib import suppress

import numpy as np
from PIL import Image

from unicap.model.images import geometry
from unicap.model.images.jpeg import Jpeg
from unicap.model.images.options import Preprocessing, Target

try:
    import cykooz_resizer as resizer
    import simplejpeg
except ImportError:  # They have no wheels for some systems, which Pillow then serves.
    AVAILABLE = False
else:
    AVAILABLE = True

# Once glibc has freed a block this large, it keeps smaller ones for reuse. Until then it would map and unmap
# the buffers below for every picture, and the page faults would cost more than the work.
np.empty(4 * 2**20, np.uint8)


def squashed(file: Jpeg, extent: geometry.Extent, target: Target) -> Image.Image | None:
    """Not yet upright, and in the file's colours. None for a file that has to take the general path."""
    if not (AVAILABLE and isinstance(target, Preprocessing) and target.resize == "squash"):
        return None
    if (
        file.mode != "RGB"
        or min(file.size) < 2 * target.size
        or geometry.reduction(file.size, target) != (1, 1)
    ):
        return None
    with suppress(ValueError):  # For any flaw in the file, which the general path may forgive.
        pixels = simplejpeg.decode_jpeg(file.data, min_width=file.width, min_height=file.height, strict=True)
        if pixels.shape == (file.height, file.width, 3):
            return _resize(pixels.tobytes(), file.size, extent, target)
    return None


def _resize(
    pixels: bytes, size: tuple[int, int], extent: geometry.Extent, target: Preprocessing
) -> Image.Image:
    kernel = (
        resizer.FilterType.catmull_rom if target.interpolation == "bicubic" else resizer.FilterType.bilinear
    )
    options = resizer.ResizeOptions(
        resizer.ResizeAlg.convolution(kernel), crop_box=resizer.CropBox(0, 0, *extent)
    )
    square = resizer.ImageData(target.size, target.size, resizer.PixelType.U8x3)
    resizer.Resizer().resize(resizer.ImageData(*size, resizer.PixelType.U8x3, pixels), square, options)
    return Image.frombytes("RGB", (target.size, target.size), square.get_buffer())
