"""Pictures and files made for the tests, and the plain path to compare with."""

import io
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from unicap.model.images import Preprocessing

SQUASH = Preprocessing(224, "squash", "bicubic")
CROP = Preprocessing(224, "crop", "bicubic")
SMALL = Preprocessing(32, "squash", "bicubic")
FORMATS = ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "HEIC", "JXL"]


def photo(width=96, height=64, seed=0):
    """Smooth colour with no symmetry, so that any wrong turn shows."""
    coarse = np.random.default_rng(seed).integers(0, 256, (4, 5, 3), dtype=np.uint8)
    return Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC)


def encode(image, image_format, **options):
    if image_format == "JXL":
        return pytest.importorskip("pylibjxl").encode(np.asarray(image), effort=1, **options)
    stream = io.BytesIO()
    if image_format == "HEIC":
        pillow_heif.from_pillow(image).save(stream, quality=80, enc_params={"preset": "ultrafast"}, **options)
    else:
        image.save(stream, image_format, **options)
    return stream.getvalue()


def plain(image, size=224):
    if isinstance(image, bytes):
        image = Image.open(io.BytesIO(image))
    return np.asarray(image.convert("RGB").resize((size, size), Image.Resampling.BICUBIC))


def difference(first, second):
    return np.abs(np.asarray(first, dtype=float) - np.asarray(second, dtype=float))


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def png(width, height, depth, colour_type, rows=(), extra=b""):
    """Pillow cannot write 16-bit colour, nor a header that claims more pixels than follow."""
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0))
    pixels = png_chunk(b"IDAT", zlib.compress(b"".join(b"\0" + bytes(row) for row in rows)))
    return b"\x89PNG\r\n\x1a\n" + header + extra + pixels + png_chunk(b"IEND", b"")
