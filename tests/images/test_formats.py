import gzip
import sys

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from tests.images.pictures import FORMATS, SMALL, SQUASH, difference, encode, photo, plain
from unicap.model.contract.errors import DamagedImageError, EmptyImageError, UnsupportedImageError
from unicap.model.images import IMAGE_SUFFIXES, decode_image, decode_whole


@pytest.mark.parametrize("image_format", FORMATS)
def test_every_format_gives_its_picture(image_format):
    pixels = decode_image(encode(photo(), image_format), SQUASH)
    assert (pixels.shape, pixels.dtype) == ((224, 224, 3), np.uint8)
    assert pixels.flags.writeable
    assert difference(pixels, plain(photo())).mean() < 5


@pytest.mark.parametrize(
    ("image_format", "mode"),
    [("JPEG", "L"), ("JPEG", "CMYK"), ("BMP", "1"), ("BMP", "P")]
    + [("PNG", mode) for mode in ("1", "L", "LA", "P", "RGBA")]
    + [("TIFF", mode) for mode in ("1", "L", "P", "CMYK", "RGBA")],
)
def test_every_pixel_layout_matches_the_plain_path(image_format, mode):
    data = encode(photo().convert(mode), image_format)
    assert np.array_equal(decode_image(data, SQUASH), plain(data))


def test_a_lab_tiff_gives_its_picture():
    data = encode(photo(400, 300).convert("LAB"), "TIFF")
    assert difference(decode_image(data, SMALL), plain(photo(400, 300), 32)).mean() < 3


@pytest.mark.parametrize("image_format", ["GIF", "PNG", "WEBP", "AVIF", "TIFF", "MPO"])
def test_a_file_of_several_frames_gives_its_first(image_format):
    data = encode(photo(), image_format, save_all=True, append_images=[photo(seed=1)], disposal=1)
    assert difference(decode_image(data, SQUASH), plain(photo())).mean() < 5


@pytest.mark.parametrize("bitmap_format", ["png", "bmp"])
def test_an_icon_gives_its_largest_picture_on_white(bitmap_format):
    icon = photo(64, 64).convert("RGBA")
    icon.paste((0, 0, 0, 0), (0, 0, 8, 8))
    pixels = decode_whole(
        encode(icon, "ICO", sizes=[(16, 16), (64, 64), (32, 32)], bitmap_format=bitmap_format), 99
    )
    assert np.array_equal(pixels[8:], np.asarray(photo(64, 64))[8:])
    assert pixels[:8, :8].min() == 255


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
def test_every_jpeg_xl_layout_matches_the_plain_path(mode):
    image = photo().convert(mode)
    assert np.array_equal(decode_image(encode(image, "JXL", lossless=True), SQUASH), plain(image))


def test_jpeg_xl_without_its_extra_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pylibjxl", None)
    with pytest.raises(UnsupportedImageError, match=r"JPEG XL.*\[jxl\]"):
        decode_image(b"\xff\x0a\x00", SMALL)


@pytest.mark.parametrize(
    ("size", "shape"), [((3000, 2001), (200, 300)), ((50, 30), (30, 50)), ((9000, 2), (1, 300))]
)
@pytest.mark.parametrize("image_format", ["JPEG", "BMP"])
def test_the_whole_picture_keeps_its_shape_and_is_never_enlarged(image_format, size, shape):
    pixels = decode_whole(encode(photo(*size), image_format), 300)
    assert pixels.shape == (*shape, 3)
    assert difference(pixels, photo(*size).resize(shape[::-1])).mean() < 4


def test_the_whole_picture_is_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    pixels = decode_whole(encode(photo(), "PNG", exif=exif), 300)
    assert np.array_equal(pixels, photo().transpose(Image.Transpose.ROTATE_270))


def test_megabytes_of_png_metadata_are_passed_over():
    metadata = PngImagePlugin.PngInfo()
    metadata.add_itxt("XML:com.adobe.xmp", "history " * 500_000, zip=True)
    assert np.array_equal(decode_image(encode(photo(), "PNG", pnginfo=metadata), SQUASH), plain(photo()))


@pytest.mark.parametrize(
    ("data", "named"),
    [
        (b"<!DOCTYPE html><html><body><svg></svg>", "an HTML page"),
        (b"<Error><Code>AccessDenied</Code></Error>", "error page"),
        (b"%PDF-1.7\n", "PDF"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n", "PostScript"),
        (b"https://example.com/cat.jpg", "URL"),
        (b"/9j/4AAQSkZJRg==", "base64"),
        (b'{"error": "not found"}', "JSON"),
        (b"\0\0\0\x14ftypisom\0\0\0\0mp41", "video"),
        (gzip.compress(b"not a drawing", mtime=0), "gzip"),
        (b"BMW in the driveway.jpg", "plain text"),
        (b"\x01\x02\x03", "01 02 03"),
    ],
)
def test_a_file_that_is_no_image_is_named(data, named):
    with pytest.raises(UnsupportedImageError, match=f"{named}.*supported formats are JPEG"):
        decode_image(data, SMALL)


@pytest.mark.parametrize("image_format", ["PPM", "TGA", "PCX", "JPEG2000", "EPS", "SGI", "DDS"])
def test_pillows_other_decoders_are_not_used(image_format):
    with pytest.raises(UnsupportedImageError):
        decode_image(encode(photo(), image_format), SMALL)


def test_no_bytes_is_its_own_error():
    with pytest.raises(EmptyImageError, match="0 bytes"):
        decode_image(b"", SMALL)


def test_every_sample_decodes_and_would_be_found_in_a_folder(shared_data):
    paths = [path for path in (shared_data / "formats").glob("*/*") if path.name != "LICENSE"]
    assert paths
    for path in paths:
        assert path.suffix in IMAGE_SUFFIXES
        if path.name == "ultrahdr.jpg":  # Headers only: the file ends where its pixels would begin.
            with pytest.raises(DamagedImageError, match="cut short"):
                decode_image(path.read_bytes(), SMALL)
        else:
            assert decode_image(path.read_bytes(), SMALL).shape == (32, 32, 3), path.name


def test_an_early_transparent_avif_keeps_its_alpha(shared_data):
    (path,) = (shared_data / "formats" / "avif").glob("plum-blossom*")
    picture = Image.fromarray(decode_image(path.read_bytes(), SMALL))
    assert picture.getpixel((0, 0)) == (255, 255, 255)
    red, green, _ = picture.getpixel((16, 5))
    assert red > green + 20
