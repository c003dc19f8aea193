"""Open a file with the one decoder for its format, reading the header only, and say what decoding costs."""

import io

import numpy as np
from PIL import Image
from PIL.AvifImagePlugin import AvifImageFile
from PIL.BmpImagePlugin import BmpImageFile, DibImageFile
from PIL.GifImagePlugin import GifImageFile
from PIL.IcoImagePlugin import IcoFile, IcoImageFile
from PIL.ImageFile import ImageFile
from PIL.TiffImagePlugin import BITSPERSAMPLE, TILELENGTH, TILEWIDTH, TiffImageFile
from PIL.WebPImagePlugin import WebPImageFile
from pillow_heif.as_plugin import HeifImageFile

from unicap.model.images.array_file import ArrayFile
from unicap.model.images.avif import open_avif
from unicap.model.images.formats import Format
from unicap.model.images.gif import still_gif
from unicap.model.images.jpeg import Jpeg
from unicap.model.images.jxl import open_jxl
from unicap.model.images.options import ImageLimits
from unicap.model.images.png import open_png
from unicap.model.images.raw import open_raw

# Pillow's own guard refuses a 200-megapixel photo and is one number for the process. ImageLimits replaces it.
Image.MAX_IMAGE_PIXELS = None
# glibc maps a block of this size on its own, and so gives it back when it is freed. It would keep Pillow's
# usual 16 MiB blocks in the heap of each thread that had decoded a large picture.
Image.core.set_block_size(64 * 2**20)  # type: ignore[attr-defined]

_LARGEST_ICON = 1024


def open_image(data: bytes, image_format: Format, limits: ImageLimits) -> ImageFile:
    """`Image.open` is avoided: it would offer the bytes to every decoder that the process has registered."""
    image: ImageFile
    match image_format:
        case Format.JPEG:
            image = Jpeg(data)
        case Format.PNG:
            image = open_png(data)
        case Format.GIF:
            image = GifImageFile(io.BytesIO(still_gif(data)))
        case Format.BMP:
            image = BmpImageFile(io.BytesIO(data))
        case Format.TIFF:
            image = TiffImageFile(io.BytesIO(data))
            limits.check_size(*_tile_size(image))
        case Format.WEBP:
            image = _open_webp(data, limits)
        case Format.AVIF:
            image = open_avif(data)
        case Format.HEIC:
            image = HeifImageFile(io.BytesIO(data))  # type: ignore[no-untyped-call]
        case Format.JXL:
            image = open_jxl(data)
        case Format.ICO:
            image = _open_icon(data)
        case Format.RAW:
            image = open_raw(data, limits)
        case Format.SVG:
            raise ValueError("an SVG has no pixels until it is rendered")
    limits.check_size(*image.size)
    if isinstance(image, Jpeg):
        image.check_scans()
    return image


def decoder_bytes(image: ImageFile, stored_pixels: int) -> int:
    """What the decoder holds beside Pillow's copy of the picture. `stored_pixels` ignores any draft scale."""
    match image:
        case Jpeg():
            return stored_pixels * 2 * image.layers if image.has_several_scans else 0
        case TiffImageFile():
            # One strip can be the whole picture, and turning it upright takes another copy.
            width, height = _tile_size(image)
            bits = max(image.tag_v2.get(BITSPERSAMPLE, (8,))) * len(image.getbands())
            return max(stored_pixels, width * height) * max(4, int(bits) // 8)
        case WebPImageFile() | AvifImageFile() | HeifImageFile():
            return stored_pixels * 14
        case BmpImageFile():
            return stored_pixels * 2  # Run-length coding is expanded in Python first.
        case ArrayFile():
            return image.decoder_bytes
        case _:
            return 0


def check_memory(amount: int) -> None:
    """Raise `MemoryError` if so much cannot be had. Decoders report a failed allocation as bad data."""
    np.empty(amount, np.uint8)


def _open_webp(data: bytes, limits: ImageLimits) -> ImageFile:
    """libwebp allocates two canvases as it opens the file."""
    width = height = 0
    if data[12:16] == b"VP8X":
        width, height = (int.from_bytes(data[at : at + 3], "little") + 1 for at in (24, 27))
    elif data[12:16] == b"VP8 ":
        width, height = (int.from_bytes(data[at : at + 2], "little") & 0x3FFF for at in (26, 28))
    elif data[12:16] == b"VP8L":
        width, height = ((int.from_bytes(data[21:25], "little") >> at & 0x3FFF) + 1 for at in (0, 14))
    limits.check_size(width, height)
    check_memory(8 * width * height)
    return WebPImageFile(io.BytesIO(data))


def _open_icon(data: bytes) -> ImageFile:
    """The largest picture. Pillow decodes it as it opens the file, so its own header is looked at first."""
    largest = data[IcoFile(io.BytesIO(data)).entry[0].offset :]
    if largest.startswith(b"\x89PNG"):
        return open_png(largest)
    if max(DibImageFile(io.BytesIO(largest)).size) > 2 * _LARGEST_ICON:  # The height counts the mask too.
        raise ValueError("its bitmap is larger than any icon")
    return IcoImageFile(io.BytesIO(data))


def _tile_size(image: TiffImageFile) -> tuple[int, int]:
    """libtiff allocates a whole tile, and a file may declare tiles far larger than its picture."""
    return int(image.tag_v2.get(TILEWIDTH, 0)), int(image.tag_v2.get(TILELENGTH, 0))
