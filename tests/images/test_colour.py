import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms

from tests.images.pictures import SMALL, difference, encode, photo, plain, png, png_chunk
from unicap.model.images import decode_image

RAMP = np.linspace(0, 1, 32 * 32).reshape(32, 32)


def swapped_profile():
    """sRGB with red and blue exchanged, so that the right answer is known without a colour engine."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    profile = profile.replace(b"rXYZ", b"temp").replace(b"bXYZ", b"rXYZ").replace(b"temp", b"bXYZ")
    return profile.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))


def with_code_points(colour, image_format, primaries, transfer):
    data = encode(Image.new("RGB", (64, 64), colour), image_format)
    start = data.index(b"colrnclx") + 8
    return data[:start] + struct.pack(">HH", primaries, transfer) + data[start + 4 :]


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIC"])
def test_a_profile_is_applied(image_format):
    data = encode(photo(), image_format, icc_profile=swapped_profile())
    assert difference(decode_image(data, SMALL), plain(photo(), 32)[..., ::-1]).mean() < 5


def test_a_profile_is_applied_under_transparency():
    image = Image.new("RGBA", (32, 32), (255, 0, 0, 128))
    pixels = decode_image(encode(image, "PNG", icc_profile=swapped_profile()), SMALL)
    assert difference(pixels, (127, 127, 255)).max() <= 2


@pytest.mark.parametrize(("mode", "profile"), [("RGB", b"not a profile"), ("CMYK", swapped_profile())])
def test_an_unusable_profile_is_ignored(mode, profile):
    data = encode(photo().convert(mode), "JPEG", icc_profile=profile)
    assert np.array_equal(
        decode_image(data, SMALL), decode_image(encode(photo().convert(mode), "JPEG"), SMALL)
    )


@pytest.mark.parametrize("name", ["cmyk/Channel_digital_image_CMYK_color.jpg", "wide-gamut/prophoto.png"])
def test_sample_profiles_match_a_full_size_conversion(shared_data, name):
    data = (shared_data / "formats" / name).read_bytes()
    image = Image.open(io.BytesIO(data))
    profile = io.BytesIO(image.info["icc_profile"])
    expected = ImageCms.profileToProfile(image, profile, ImageCms.createProfile("sRGB"), outputMode="RGB")
    pixels = decode_image(data, SMALL)
    assert difference(pixels, plain(expected, 32)).mean() < 3 < difference(pixels, plain(data, 32)).mean()


@pytest.mark.parametrize("image_format", ["AVIF", "HEIC"])
@pytest.mark.parametrize(
    ("stored", "primaries", "transfer", "expected"),
    [
        ((117, 120, 190), 1, 13, (117, 120, 190)),
        ((187, 105, 62), 12, 13, (200, 100, 50)),
        ((97, 97, 97), 9, 16, (108, 108, 108)),  # PQ: 26 nits, a grey card
        ((148, 148, 148), 9, 16, (248, 248, 248)),  # PQ: 203 nits, white paper
        ((191, 191, 191), 9, 18, (248, 248, 248)),  # HLG: white paper
    ],
)
def test_code_points_are_converted(image_format, stored, primaries, transfer, expected):
    pixels = decode_image(with_code_points(stored, image_format, primaries, transfer), SMALL)
    assert difference(pixels, expected).max() <= 8


@pytest.mark.parametrize(
    ("image_format", "dtype", "low", "high"),
    [
        ("PNG", "<u2", 0, 65535),
        ("PNG", "<u2", 291, 694),
        ("TIFF", "<u2", 0, 4095),
        ("TIFF", ">u2", 291, 694),
        ("TIFF", "<u2", 29_000, 31_000),
        ("TIFF", "<i4", -1000, 3_000_000),
        ("TIFF", "<f4", 0, 1),
        ("TIFF", "<f4", -20, 300),
    ],
)
def test_deep_grey_fills_the_range(image_format, dtype, low, high):
    data = encode(Image.fromarray((low + RAMP * (high - low)).astype(dtype)), image_format)
    assert difference(decode_image(data, SMALL), 255 * RAMP[..., None]).max() < 1.5


@pytest.mark.parametrize("levels", [60 + 100 * RAMP, np.full((32, 32), 40)])
def test_an_ordinary_16_bit_picture_keeps_its_tones(levels):
    data = encode(Image.fromarray((levels * 257).astype(np.uint16)), "PNG")
    assert difference(decode_image(data, SMALL), levels[..., None]).max() < 1


@pytest.mark.parametrize(("low", "high"), [(0, 65535), (0, 4095), (291, 694)])
def test_deep_colour_fills_the_range_without_banding(low, high):
    expected = np.dstack([RAMP, RAMP.T, 1 - RAMP])
    rows = (low + expected * (high - low)).astype(">u2")
    assert difference(decode_image(png(32, 32, 16, 2, rows), SMALL), 255 * expected).max() < 1.5


@pytest.mark.parametrize("compressed", [False, True])
def test_a_12_bit_colour_tiff_fills_the_range(compressed):
    expected = np.dstack([RAMP, RAMP.T, 1 - RAMP])
    strip = (expected * 4095).astype("<u2").tobytes()
    strip = zlib.compress(strip) if compressed else strip
    tags = {256: 32, 257: 32, 258: 16, 259: 8 if compressed else 1, 262: 2, 273: 110, 277: 3, 279: len(strip)}
    directory = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items())
    data = b"II*\0" + struct.pack("<IH", 8, len(tags)) + directory + bytes(4) + strip
    assert difference(decode_image(data, SMALL), 255 * expected).max() < 1.5


def test_samples_that_are_not_numbers_become_black():
    values = RAMP.astype(np.float32)
    values[5, :2] = np.nan, np.inf
    pixels = decode_image(encode(Image.fromarray(values), "TIFF"), SMALL)
    assert (pixels[5, :2].max(), pixels[-1, -1, 0]) == (0, 255)


def test_the_dim_16_bit_sample_is_visible_in_both_byte_orders(shared_data):
    little, big = (
        decode_image((shared_data / "formats" / "tiff16" / name).read_bytes(), SMALL)
        for name in ("16bit.cropped.tif", "16bit.MM.cropped.tif")
    )
    assert np.array_equal(little, big)
    assert np.ptp(little) > 150


@pytest.mark.parametrize(
    ("depth", "colour_type", "row", "key"),
    [
        (4, 0, b"\x55" * 8 + b"\x22" * 8, b"\0\x05"),
        (16, 0, b"\x80\x01" * 16 + b"\x22\x22" * 16, b"\x80\x01"),
        (16, 2, b"\x80\x01" * 48 + b"\x22\x22" * 48, b"\x80\x01" * 3),
    ],
)
def test_a_transparent_colour_works_at_any_depth(depth, colour_type, row, key):
    pixels = decode_image(png(32, 32, depth, colour_type, [row] * 32, png_chunk(b"tRNS", key)), SMALL)
    assert (pixels[0, 0, 0], pixels[0, -1, 0]) == (255, 0x22)
