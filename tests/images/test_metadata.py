"""A fault outside the pixels is no reason to refuse a picture."""

import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.images.pictures import SMALL, difference, encode, photo, plain, png_chunk
from unicap.model.images import decode_image, decode_whole

PNG, JPEG = encode(photo(), "PNG"), encode(photo(), "JPEG")
AFTER_HEADER, BEFORE_END = 33, len(PNG) - 12
OPTIONAL_CHUNKS = b"iCCP tEXt zTXt iTXt gAMA cHRM sRGB pHYs tIME bKGD sBIT eXIf acTL fcTL fdAT prVt".split()
SEGMENTS = [
    (0xE0, b"JFIF\0"),
    (0xE1, b"Exif\0\0"),
    (0xE2, b"ICC_PROFILE\0"),
    (0xE2, b"MPF\0"),
    (0xED, b"Photoshop 3.0\x008BIM"),
    (0xEE, b"Adobe"),
]


@given(
    kind=st.sampled_from(OPTIONAL_CHUNKS),
    body=st.binary(max_size=40),
    checksum=st.none() | st.binary(min_size=4, max_size=4),
    at=st.sampled_from([AFTER_HEADER, BEFORE_END]),
)
def test_a_bad_optional_png_chunk_is_passed_over(kind, body, checksum, at):
    chunk = png_chunk(kind, body)
    chunk = chunk[:-4] + (checksum or chunk[-4:])
    assert np.array_equal(decode_image(PNG[:at] + chunk + PNG[at:], SMALL), plain(PNG, 32))


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(PNG[:AFTER_HEADER] + png_chunk(b"tRNS", b"\0") + PNG[AFTER_HEADER:], id="short tRNS"),
        pytest.param(PNG[:BEFORE_END], id="no end chunk"),
        pytest.param(PNG[:BEFORE_END] + b"<html>appended by a proxy</html>", id="text for an end chunk"),
    ],
)
def test_a_png_with_all_its_pixels_decodes(data):
    assert np.array_equal(decode_image(data, SMALL), plain(PNG, 32))


def test_a_colour_profile_of_megabytes_is_applied(shared_data):
    data = (shared_data / "formats" / "wide-gamut" / "prophoto.png").read_bytes()
    start = data.index(b"iCCP") - 4
    end = start + 12 + int.from_bytes(data[start : start + 4])
    profile = zlib.decompress(data[start + 8 : end].partition(b"\0")[2][1:-4]) + bytes(3 * 2**20)
    padded = data[:start] + png_chunk(b"iCCP", b"big\0\0" + zlib.compress(profile)) + data[end:]
    assert np.array_equal(decode_image(padded, SMALL), decode_image(data, SMALL))
    assert not np.array_equal(decode_image(padded, SMALL), plain(data, 32))


@pytest.mark.filterwarnings("ignore::UserWarning")  # Pillow's, about broken EXIF.
@pytest.mark.parametrize(("marker", "name"), SEGMENTS)
def test_a_bad_jpeg_metadata_segment_is_passed_over(marker, name):
    for body in (b"", b"\1", b"\4\4", b"\1\1junk", b"II*\0\xff\xff\xff\xff", b"MM\0*\0\0\0\x08\xff\xff"):
        segment = struct.pack(">BBH", 0xFF, marker, len(name + body) + 2) + name + body
        assert difference(decode_image(JPEG[:2] + segment + JPEG[2:], SMALL), plain(JPEG, 32)).mean() < 0.5


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_with_no_end_marker_may_be_followed_by_anything(options):
    data = encode(photo(), "JPEG", **options)
    videos = [b"\0\0\0\x18ftypmp42" + np.random.default_rng(seed).bytes(50_000) for seed in range(40)]
    for trailer in [*videos, JPEG, bytes(999)]:
        assert difference(decode_image(data[:-2] + trailer, SMALL), plain(data, 32)).mean() < 0.1


@pytest.mark.parametrize("name", ["big_icc.png", "icc_bad_crc.png", "no_eoi_trailer.jpg"])
def test_the_reported_files_decode_whole(shared_data, name):
    pixels = decode_whole((shared_data / "cases" / name).read_bytes(), 2000)
    assert min(pixels.shape[:2]) >= 100
    assert pixels[-8:].std() > 5


SHORT_OF_MEMORY = """
import pathlib, resource, sys, psutil
from unicap.model.contract.errors import ImageError
from unicap.model.images import decode_whole

files = [pathlib.Path(name).read_bytes() for name in sys.argv[1:]]
for spare in (4, 14, 24):
    limit = psutil.Process().memory_info().vms + spare * 2**20
    resource.setrlimit(resource.RLIMIT_AS, (limit, resource.RLIM_INFINITY))
    for data in files:
        try:
            decode_whole(data, 32)
        except ImageError as error:
            print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
def test_a_sound_file_that_runs_out_of_memory_is_not_called_damaged(tmp_path):
    options = {"HEIC": {}, "AVIF": {"speed": 10}, "WEBP": {"method": 0}, "JPEG": {"progressive": True}}
    picture = photo().convert("L").resize((2400, 1600), 0).convert("RGB")
    for name, settings in options.items():
        (tmp_path / name).write_bytes(encode(picture, name, **settings))
    run = subprocess.run(
        [sys.executable, "-c", SHORT_OF_MEMORY, *tmp_path.iterdir()], capture_output=True, text=True
    )
    refusals = run.stdout.splitlines()
    assert len(refusals) >= len(options), run.stderr
    assert all("not enough memory" in refusal for refusal in refusals), refusals
