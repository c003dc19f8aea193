import struct

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from tests.images.pictures import SMALL, difference, encode, photo, plain
from unicap.model.contract.errors import ImageError, ImageTooLargeError
from unicap.model.images import ImageLimits, decode_image, decode_whole
from unicap.model.images.formats import Format, identify

Tag = ExifTags.Base
SCENE = photo(128, 96)


def tiff(first, second):
    """Two directories, the second under SubIFDs. Each is its tags and one strip; bytes are ASCII or BYTE."""
    data = bytearray(b"II*\0\0\0\0\0")

    def add(tags, strip):
        tags = tags | {Tag.StripOffsets: len(data), Tag.StripByteCounts: len(strip)}
        data.extend(strip)
        entries = b""
        for tag, value in sorted(tags.items()):
            if isinstance(value, int):
                entries += (
                    struct.pack("<HHII", tag, 4, 1, value)
                    if value > 65535 or tag in LONG
                    else struct.pack("<HHIH2x", tag, 3, 1, value)
                )
            elif isinstance(value, str):
                entries += struct.pack("<HHII", tag, 2, len(value) + 1, len(data))
                data.extend(value.encode() + b"\0")
            else:
                entries += struct.pack("<HHI4s", tag, 1, 4, value)
        start = len(data)
        data.extend(struct.pack("<H", len(tags)) + entries + bytes(4))
        return start

    below = add(*second)
    data[4:8] = struct.pack("<I", add(first[0] | {Tag.SubIFDs: below}, first[1]))
    return bytes(data)


LONG = (Tag.NewSubfileType, Tag.SubIFDs, Tag.StripOffsets, Tag.StripByteCounts)


def dng(preview, orientation=1):
    """A JPEG preview first, then SCENE as a sensor behind a red, green, green, blue mosaic sees it."""
    light = (np.asarray(SCENE) / 255) ** 2.2 * 65535
    mosaic = light[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = light[::2, ::2, 0], light[1::2, 1::2, 2]
    camera = {
        Tag.Make: "Maker",
        Tag.Model: "Model",
        Tag.DNGVersion: b"\1\4\0\0",
        Tag.Orientation: orientation,
    }

    def layout(image, kind, bits, samples, compression, colours):
        names = "ImageWidth ImageLength NewSubfileType BitsPerSample SamplesPerPixel Compression"
        tags = [Tag[name] for name in [*names.split(), "PhotometricInterpretation"]]
        return dict(zip(tags, (*image.size, kind, bits, samples, compression, colours), strict=True))

    sensor = layout(SCENE, 0, 16, 1, 1, 32803) | {0x828E: b"\0\1\1\2"}  # CFAPattern
    return tiff(
        (camera | layout(preview, 1, 8, 3, 7, 6), encode(preview, "JPEG", quality=95)),
        (sensor, mosaic.astype("<u2").tobytes()),
    )


def upright(image, orientation):
    image = image.copy()
    image.getexif()[Tag.Orientation] = orientation
    return ImageOps.exif_transpose(image)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_large_preview_is_used_and_turned_upright(orientation):
    preview = photo(800, 600, seed=5)
    pixels = decode_image(dng(preview, orientation), SMALL)
    assert difference(pixels, plain(upright(preview, orientation), 32)).mean() < 2


@pytest.mark.parametrize("orientation", [1, 6])
def test_with_only_a_thumbnail_the_sensors_data_is_developed(orientation):
    data = dng(Image.new("RGB", (160, 120)), orientation)
    expected = plain(upright(SCENE, orientation), 32)
    assert np.corrcoef(decode_image(data, SMALL).ravel(), expected.ravel())[0, 1] > 0.95


def test_the_pixel_limit_counts_the_sensor():
    with pytest.raises(ImageTooLargeError, match="128 x 96"):
        decode_image(dng(photo()), SMALL, ImageLimits(max_pixels=128 * 96 - 1))


@pytest.mark.parametrize(
    "head",
    [b"II*\0\x10\0\0\0CR\x02\0", b"\0\0\0\x18ftypcrx ", b"FUJIFILMCCD-RAW ", b"IIRO\x08\0", b"IIU\0\x18\0"],
)
def test_a_broken_raw_file_is_called_one(head):
    with pytest.raises(ImageError, match="camera RAW file is damaged"):
        decode_image(head + bytes(500), SMALL)


def test_a_raw_file_that_begins_as_tiff_is_told_from_a_cameras_tiff():
    thumbnail = {Tag.Make: "NIKON", Tag.ImageWidth: 160, Tag.NewSubfileType: 1}
    assert identify(tiff((thumbnail, b""), ({}, b""))) is Format.RAW
    assert identify(tiff((thumbnail | {Tag.NewSubfileType: 0}, b""), ({}, b""))) is Format.TIFF  # A pyramid.
    assert identify(encode(photo(), "TIFF", tiffinfo={Tag.Make: "NIKON"})) is Format.TIFF


def test_both_layouts_of_dng_give_the_sensors_picture(shared_data):
    android, thumbnail_first = (
        decode_whole((shared_data / "cases" / name).read_bytes(), 500)
        for name in ("android.dng", "thumb_first.dng")
    )
    assert android.shape == (256, 256, 3)
    assert android.std() > 20
    assert difference(android, thumbnail_first).mean() < 1
