import gzip
import io
import json
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.sources.reading import read, read_clean, write
from unicap.model.contract.errors import DataError

MEMBER_BYTES = 1024  # a header and one block


def shard(numbers, suffixes=("jpg", "json", "txt")):
    """Members in the order that img2dataset writes them."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for number in numbers:
            record = {"caption": f"Alt {number}", "blip": f"Blip {number}", "even": number % 2 == 0}
            contents = {"jpg": f"image {number}", "json": json.dumps(record), "txt": f"Text {number}"}
            for suffix in suffixes:
                header = tarfile.TarInfo(f"{number:09d}.{suffix}")
                header.size = len(contents[suffix])
                archive.addfile(header, io.BytesIO(contents[suffix].encode()))
    return data.getvalue()


def expected(numbers, word="Text"):
    return [(f"image {number}", f"{word} {number}") for number in numbers]


@pytest.mark.parametrize("pattern", ["", "*.tar", "{00009..00010}.tar", "000{09,10}.tar"])
def test_shards_by_folder_or_pattern(tmp_path, pattern):
    write(tmp_path / "00010.tar", gzip.compress(shard([2])))
    write(tmp_path / "00009.tar", shard([0, 1]))
    write(tmp_path / "00009_stats.json", {})
    assert read_clean(tmp_path / pattern) == expected([0, 1, 2])


def test_the_json_member_can_filter_and_caption(tmp_path):
    file = write(tmp_path / "0.tar", shard(range(3)))
    assert read_clean(file, where={"even": "true"}, caption_column="blip") == expected([0, 2], "Blip")
    assert read_clean(write(file, shard([0], ("jpg", "json")))) == expected([0], "Alt")


def test_incomplete_samples_and_missing_shards_are_reported(tmp_path):
    write(tmp_path / "0.tar", shard([0], ["jpg"]) + shard([1], ["txt"]) + shard([2]))
    samples, skipped = read(tmp_path / "{0..1}.tar")
    assert samples == expected([2])
    assert [key for key, _ in skipped] == ["0.tar:000000000", "0.tar:000000001", "1.tar"]


def test_reading_goes_on_past_a_damaged_header(tmp_path):
    data = bytearray(shard(range(3)))
    data[3 * MEMBER_BYTES] ^= 0xFF
    samples, skipped = read(write(tmp_path / "0.tar", bytes(data)))
    assert samples == expected([0, 2])
    assert ("0.tar", "the member at byte 3072 is damaged") in skipped


@given(length=st.integers(0, 9 * MEMBER_BYTES) | st.integers(0, 18).map(lambda blocks: blocks * 512))
def test_a_shard_cut_off_anywhere_gives_whole_samples_and_a_report(tmp_path_factory, length):
    data = shard(range(4), ("jpg", "txt"))[: min(length, 8 * MEMBER_BYTES)]
    samples, skipped = read(write(tmp_path_factory.mktemp("shard") / "0.tar", data))
    assert samples == expected(range(len(samples)))
    assert len(samples) >= len(data) // (2 * MEMBER_BYTES)
    assert "cut off" in skipped[-1][1]


def test_patterns_that_name_no_shards(tmp_path):
    write(tmp_path / "a.jsonl", "")
    with pytest.raises(DataError, match="No tar shards"):
        read(tmp_path / "*.tar")
    with pytest.raises(DataError, match="can only name tar shards"):
        read(tmp_path / "*.jsonl")
