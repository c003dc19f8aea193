import faulthandler
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.images.pictures import FORMATS, SMALL, SQUASH, difference, encode, photo, plain, png
from tests.images.test_raw import dng
from unicap.model.contract.errors import DamagedImageError, ImageError
from unicap.model.images import ImageLimits, MemoryBudget, decode_image
from unicap.model.images.formats import Format

# Pillow warns about the broken metadata that these files are meant to have.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

VARIANTS = {name: lambda name=name: encode(photo(), name) for name in FORMATS} | {
    "progressive JPEG": lambda: encode(photo(), "JPEG", progressive=True),
    "CMYK JPEG": lambda: encode(photo().convert("CMYK"), "JPEG"),
    "MPO": lambda: encode(photo(), "MPO", save_all=True, append_images=[photo(seed=1)]),
    "animated PNG": lambda: encode(photo(), "PNG", save_all=True, append_images=[photo(seed=1)]),
    "animated WebP": lambda: encode(photo(), "WEBP", save_all=True, append_images=[photo(seed=1)]),
    "16-bit PNG": lambda: png(8, 8, 16, 2, np.arange(192, dtype=">u2").reshape(8, 24)),
    "LZW TIFF": lambda: encode(photo(), "TIFF", compression="tiff_lzw"),
    "ICO": lambda: encode(photo(), "ICO", bitmap_format="bmp"),
    "DNG": lambda: dng(photo()),
    "float TIFF": lambda: encode(photo().convert("F"), "TIFF"),
}
# Headers lie at the start of a file, and a TIFF's can lie at the end.
POSITIONS = st.integers(0, 64) | st.integers(-200, 600) | st.integers(0, 2**16)
PATCHES = st.binary(min_size=1, max_size=4) | st.sampled_from([b"\0" * 4, b"\xff" * 4, b"\x7f\xff"])
EDITS = st.lists(
    st.tuples(st.sampled_from(["overwrite"] * 3 + ["insert", "delete", "cut"]), POSITIONS, PATCHES)
)


@pytest.fixture(scope="module", params=VARIANTS)
def sound_file(request):
    # A loop inside a C decoder never returns to Python, so only a watchdog thread can end it.
    faulthandler.dump_traceback_later(300, exit=True, file=sys.__stderr__)
    yield VARIANTS[request.param]()
    faulthandler.cancel_dump_traceback_later()


def damage(data, edits):
    for action, position, patch in edits:
        at = position % (len(data) + 1)
        head, tail, after = data[:at], data[at:], data[at + len(patch) :]
        data = (
            head + {"overwrite": patch + after, "insert": patch + tail, "delete": after, "cut": b""}[action]
        )
    return data


@settings(max_examples=60)
@given(edits=EDITS.filter(lambda edits: 0 < len(edits) <= 6))
def test_a_damaged_file_gives_pixels_or_an_image_error(sound_file, edits):
    budget = MemoryBudget(10**8)
    try:
        pixels = decode_image(damage(sound_file, edits), SMALL, ImageLimits(max_pixels=10**6), budget)
    except ImageError:
        pass
    else:
        assert (pixels.shape, pixels.dtype) == ((32, 32, 3), np.uint8)
    assert budget.reserved_bytes == 0


@pytest.mark.parametrize("image_format", FORMATS)
def test_the_first_third_of_a_file_is_damaged(image_format):
    data = encode(photo(), image_format)
    with pytest.raises(DamagedImageError, match=f"(?i){Format[image_format]}.*cut short.*again"):
        decode_image(data[: len(data) // 3], SMALL)


@pytest.mark.parametrize(("missing", "tolerance"), [(1, 0.01), (2, 0.01), (3, 0.1), (100, 5)])
@pytest.mark.parametrize(
    ("mode", "progressive"), [("RGB", False), ("RGB", True), ("L", False), ("CMYK", False)]
)
def test_a_jpeg_that_lacks_its_last_bytes_decodes(mode, progressive, missing, tolerance):
    data = encode(photo(640, 480).convert(mode), "JPEG", progressive=progressive)
    assert difference(decode_image(data[:-missing], SQUASH), plain(data)).mean() < tolerance


def test_the_missing_rows_of_a_jpeg_are_cropped_away():
    data = encode(photo(640, 480).point(lambda level: level // 4), "JPEG")
    assert decode_image(data[: len(data) * 3 // 4], SQUASH).max() < 80


def test_a_progressive_jpeg_survives_a_cut_anywhere_after_its_first_scan():
    data = encode(photo(), "JPEG", progressive=True)
    second_scan = data.index(b"\xff\xc4", data.index(b"\xff\xda"))
    for end in range(second_scan, len(data), 3):
        assert difference(decode_image(data[:end], SMALL), plain(data, 32)).mean() < 15, end


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize(("kept", "ending"), [(0, b""), (0, b"\xff\xd9"), (1500, b"")])
def test_a_jpeg_with_little_or_no_picture_is_damaged(mode, kept, ending):
    data = encode(photo(640, 480).convert(mode), "JPEG")
    with pytest.raises(DamagedImageError, match="most of its picture is missing"):
        decode_image(data[: data.index(b"\xff\xda") + 16 + kept] + ending, SQUASH)


def test_a_jpeg_with_endless_scans_is_refused():
    data = encode(photo(), "JPEG", progressive=True)
    last_scan = data[data.rindex(b"\xff\xda") : -2]
    with pytest.raises(DamagedImageError, match="scans"):
        decode_image(data[:-2] + last_scan * 1000 + data[-2:], SMALL)


def test_a_video_appended_to_a_jpeg_is_not_read():
    data = encode(photo(), "JPEG", progressive=True)
    assert np.array_equal(decode_image(data + b"\xff\xda\0\x02" * 1000, SQUASH), plain(data))
