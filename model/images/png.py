"""Open a PNG with only the chunks that its picture needs.

Pillow refuses a whole file for one bad checksum or a megabyte of metadata, where viewers skip that chunk.
And while it opens an animation it fills a canvas, before the size can be checked or memory reserved.
"""

import io
import zlib
from collections.abc import Iterator
from contextlib import suppress

from PIL.PngImagePlugin import PngImageFile

_SIGNATURE_BYTES = 8
_CRITICAL = frozenset({b"IHDR", b"PLTE", b"IDAT"})
_END = b"\0\0\0\0IEND\xae\x42\x60\x82"
_MAX_PROFILE_BYTES = 16 * 2**20
# By colour type, the least length of a tRNS chunk. The types with an alpha channel may have none.
_TRANSPARENCY_BYTES = {b"\0": 2, b"\2": 6, b"\3": 1}


def open_png(data: bytes) -> PngImageFile:
    """The default image, which is what a viewer that knows nothing of animation shows."""
    kept = bytearray(data[:_SIGNATURE_BYTES])
    metadata: dict[bytes, bytes] = {}
    for kind, chunk in _chunks(data):
        if kind in _CRITICAL or (kind == b"tRNS" and _is_sound(chunk) and _fits_colour_type(chunk, data)):
            kept += chunk
        elif kind in (b"iCCP", b"eXIf") and _is_sound(chunk):
            metadata[kind] = bytes(chunk[8:-4])
    kept += _END
    image = PngImageFile(io.BytesIO(kept))
    if b"eXIf" in metadata:
        image.info["exif"] = metadata[b"eXIf"]
    if b"iCCP" in metadata:
        with suppress(zlib.error):
            packed = metadata[b"iCCP"].partition(b"\0")[2][1:]  # After its name and compression method.
            image.info["icc_profile"] = zlib.decompressobj().decompress(packed, _MAX_PROFILE_BYTES)
    return image


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """Each chunk's kind, and the chunk whole: length, kind, body and checksum."""
    view, position = memoryview(data), _SIGNATURE_BYTES
    while (kind := data[position + 4 : position + 8]) not in (b"IEND", b"", bytes(4)):
        end = position + 12 + int.from_bytes(data[position : position + 4])
        yield kind, view[position:end]
        position = end


def _is_sound(chunk: memoryview) -> bool:
    return zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:])


def _fits_colour_type(chunk: memoryview, data: bytes) -> bool:
    return _TRANSPARENCY_BYTES.get(data[25:26], 257) <= len(chunk) - 12 <= 256
