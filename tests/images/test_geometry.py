import io

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageCms, ImageOps

from tests.images.pictures import CROP, FORMATS, SMALL, SQUASH, difference, encode, photo, plain
from unicap.model.images import Preprocessing, decode_image


def noise(width, height):
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (height, width, 3), dtype=np.uint8))


def tagged(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return exif.tobytes()


def upright(image, orientation):
    image = image.copy()
    image.info["exif"] = tagged(orientation)
    return ImageOps.exif_transpose(image)


def resize_then_crop(image, size):
    width, height = (int(size * side / min(image.size)) for side in image.size)
    left, top = round((width - size) / 2), round((height - size) / 2)
    return image.resize((width, height), Image.Resampling.BICUBIC).crop((left, top, left + size, top + size))


@pytest.mark.parametrize("size", [(640, 447), (333, 500), (224, 224), (100, 37)])
@pytest.mark.parametrize("progressive", [False, True])
def test_a_small_jpeg_is_bit_equal_to_the_plain_path(size, progressive):
    data = encode(noise(*size), "JPEG", progressive=progressive)
    assert np.array_equal(decode_image(data, SQUASH), plain(data))


@pytest.mark.parametrize("size", [(640, 480), (449, 895)])
@pytest.mark.parametrize("interpolation", ["bicubic", "bilinear"])
@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"subsampling": 0}, {"keep_rgb": True}])
def test_an_ordinary_jpeg_differs_from_the_plain_path_only_by_rounding(size, interpolation, options):
    data = encode(noise(*size), "JPEG", **options)
    expected = Image.open(io.BytesIO(data)).resize((224, 224), Image.Resampling[interpolation.upper()])
    errors = difference(decode_image(data, Preprocessing(224, "squash", interpolation)), expected)
    assert errors.mean() < 0.3
    assert errors.max() <= 5


def test_an_srgb_profile_changes_no_bit():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    data = encode(noise(320, 240), "JPEG", icc_profile=profile)
    assert np.array_equal(decode_image(data, SQUASH), plain(data))


def test_bilinear_is_honoured():
    image = noise(100, 80)
    pixels = decode_image(encode(image, "PNG"), Preprocessing(32, "squash", "bilinear"))
    assert np.array_equal(pixels, image.resize((32, 32), Image.Resampling.BILINEAR))


@pytest.mark.parametrize("size", [(640, 427), (333, 500), (225, 224), (50, 131)])
def test_crop_keeps_what_resizing_and_then_cropping_keeps(size):
    image = noise(*size)
    assert np.array_equal(decode_image(encode(image, "BMP"), CROP), resize_then_crop(image, 224))


@pytest.mark.parametrize("size", [(499, 20), (20, 499)])
def test_crop_keeps_the_centre_of_a_sliver(size):
    image = noise(*size)
    assert difference(decode_image(encode(image, "BMP"), CROP), resize_then_crop(image, 224)).mean() < 0.5


@pytest.mark.parametrize("size", [(1, 1), (499, 1), (1, 499), (100_000, 2)])
@pytest.mark.parametrize("preprocessing", [SQUASH, CROP])
def test_specks_and_slivers_keep_their_colour(size, preprocessing):
    pixels = decode_image(encode(Image.new("RGB", size, (200, 30, 90)), "PNG"), preprocessing)
    assert pixels.shape == (224, 224, 3)
    assert difference(pixels, (200, 30, 90)).max() <= 1


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("image_format", [name for name in FORMATS if name not in ("GIF", "BMP")])
def test_orientation_is_applied_once(image_format, orientation):
    if image_format == "JXL":  # Its header holds the turn, which recompressing a JPEG takes from the EXIF.
        data = pytest.importorskip("pylibjxl").jpeg_to_jxl(encode(photo(), "JPEG", exif=tagged(orientation)))
    else:
        data = encode(photo(), image_format, exif=tagged(orientation))
    if image_format == "HEIC":
        assert pillow_heif.open_heif(io.BytesIO(data)).size == upright(photo(), orientation).size
    assert difference(decode_image(data, SMALL), plain(upright(photo(), orientation), 32)).mean() < 5


@pytest.mark.parametrize("exif", [tagged(0), tagged(9), b"Exif\0\0nonsense"])
def test_a_meaningless_orientation_is_ignored(exif):
    data = encode(photo(), "JPEG", exif=exif)
    assert np.array_equal(decode_image(data, SQUASH), plain(encode(photo(), "JPEG")))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("image_format", ["JPEG", "PNG"])
def test_shortcuts_stay_aligned_when_sides_do_not_divide(image_format, orientation):
    data = encode(photo(401, 273), image_format, exif=tagged(orientation), quality=95, compress_level=1)
    whole = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    assert difference(decode_image(data, SMALL), plain(whole, 32)).mean() < 0.5
    cropped = decode_image(data, Preprocessing(32, "crop", "bicubic"))
    assert difference(cropped, resize_then_crop(whole, 32)).mean() < 0.5


def test_reducing_in_bands_leaves_no_seams():
    data = encode(photo(1501, 1403).convert("P"), "BMP")
    assert difference(decode_image(data, SMALL), plain(data, 32)).max() <= 3


@pytest.mark.parametrize("name", ["exif-orientation/Landscape_1.jpg", "mpo/sugarshack.mpo"])
@pytest.mark.parametrize("size", [56, 224])
def test_shortcuts_stay_close_to_the_plain_path_on_real_photos(shared_data, name, size):
    data = (shared_data / "formats" / name).read_bytes()
    error = difference(decode_image(data, Preprocessing(size, "squash", "bicubic")), plain(data, size))
    assert error.mean() < 1
    assert np.percentile(error, 99) <= 4


def test_turned_samples_come_out_alike(shared_data):
    folder = shared_data / "formats"
    for pattern in ("exif-orientation/*.jpg", "avif/kimono*"):
        first, *others = (decode_image(path.read_bytes(), SMALL) for path in folder.glob(pattern))
        assert max(difference(first, other).mean() for other in others) < 2
