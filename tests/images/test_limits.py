import struct

import pytest
from PIL import Image

from tests.images.pictures import FORMATS, SMALL, SQUASH, difference, encode, photo, png, png_chunk
from unicap.model.contract.errors import ImageTooLargeError
from unicap.model.images import ImageLimits, decode_image


def tall_jpeg(strip, repeats):
    """Stack one row of blocks, joined by restart markers, without ever holding the whole picture."""
    data = encode(strip, "JPEG", restart_marker_rows=1)
    height_at, scan_at = data.index(b"\xff\xc0") + 5, data.index(b"\xff\xda") + 14
    header = data[:height_at] + struct.pack(">H", strip.height * repeats) + data[height_at + 2 : scan_at]
    rows = b"".join(data[scan_at:-2] + bytes((0xFF, 0xD0 + row % 8)) for row in range(repeats))
    return header + rows[:-2] + b"\xff\xd9"


def tiff_with_tiles(side):
    """Pillow writes no tile tags, so two private ones are renumbered as TileWidth and TileLength."""
    data = encode(Image.new("L", (8, 8)), "TIFF", tiffinfo={65_000: side, 65_001: side})
    for private, tile in ((65_000, 322), (65_001, 323)):
        data = data.replace(struct.pack("<H", private), struct.pack("<H", tile))
    return data


def test_a_200_megapixel_photo_decodes():
    data = tall_jpeg(Image.new("RGB", (16_384, 16), (200, 30, 90)), repeats=768)
    assert difference(decode_image(data, SQUASH), (200, 30, 90)).max() <= 2


def test_the_byte_limit_is_exact():
    data = encode(photo(), "JPEG")
    assert decode_image(data, SMALL, ImageLimits(max_bytes=len(data))).any()
    with pytest.raises(ImageTooLargeError, match=f"{len(data):,} bytes"):
        decode_image(data, SMALL, ImageLimits(max_bytes=len(data) - 1))


@pytest.mark.parametrize("image_format", FORMATS)
def test_the_pixel_limit_is_exact(image_format):
    data = encode(photo(96, 64), image_format)
    assert decode_image(data, SMALL, ImageLimits(max_pixels=96 * 64)).any()
    with pytest.raises(ImageTooLargeError, match="96 x 64"):
        decode_image(data, SMALL, ImageLimits(max_pixels=96 * 64 - 1))


ANIMATION = png_chunk(b"acTL", struct.pack(">II", 2, 0)) + png_chunk(
    b"fcTL", struct.pack(">5I2H2B", 0, 60_000, 60_000, 0, 0, 1, 1, 1, 0)
)
GIF_FRAME = b"!\xf9\x04\x08\0\0\0\0," + struct.pack("<4H", 0, 0, 60_000, 60_000) + b"\0\x02\0;"


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(png(60_000, 60_000, 8, 2), id="png"),
        pytest.param(png(1, 200_000_000, 8, 2), id="one column"),
        pytest.param(png(60_000, 60_000, 8, 6, extra=ANIMATION), id="animated png"),
        pytest.param(b"GIF89a\x01\0\x01\0\0\0\0" + GIF_FRAME, id="gif frame larger than its screen"),
        pytest.param(b"RIFF\x16\0\0\0WEBPVP8X\x0a\0\0\0\0\0\0\0" + b"\x5f\xea\0" * 2, id="webp canvas"),
        pytest.param(tiff_with_tiles(32_768), id="tiff tile"),
    ],
)
def test_a_small_file_that_claims_a_huge_picture_allocates_nothing(data, monkeypatch):
    for allocator in ("new", "fill"):
        monkeypatch.setattr(Image.core, allocator, lambda *_: pytest.fail("a picture was allocated"))
    with pytest.raises(ImageTooLargeError, match="Scale it down"):
        decode_image(data, SMALL)
