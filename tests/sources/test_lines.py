import gzip

import pytest

from tests.sources.reading import json_lines, read, read_clean, write
from unicap.model.contract.errors import DataError


def test_plain_text_is_one_sample_a_line(tmp_path):
    lines = "A dog\u2019s  ball, red.\n\n\x1b[32mA cat.\x1b[0m\nA \ufffd.\n"
    samples, skipped = read(write(tmp_path / "t.txt.gz", gzip.compress(lines.encode())))
    assert samples == [(None, "A dog's ball, red."), (None, "A cat.")]
    assert skipped == [("t.txt.gz:4", "the caption has characters that could not be decoded")]


def test_plain_text_refuses_a_filter_that_it_cannot_apply(tmp_path):
    with pytest.raises(DataError, match="`where` has no meaning"):
        read(write(tmp_path / "t.txt", "A dog.\n"), where={"style": "dry"})


@pytest.mark.parametrize(
    "line",
    [
        'a.jpg#0\tA "big", red bus .',
        'a.jpg#0  A "big", red bus .',
        'a.jpg#0\t"A ""big"", red bus ."',
        '"a.jpg#0";"A ""big"", red bus ."',
        '"A ""big"", red bus .",a.jpg#0',
    ],
)
def test_flickr_tokens_survive_a_spreadsheet(photos, line):
    file = write(photos / "f.token.txt", f"{line}\nb.jpg#0\tA dog .\nstray\na.jpg#1\tA bus .\n")
    samples, skipped = read(file)
    assert samples == [("a.jpg", 'A "big", red bus .', "A bus ."), ("b.jpg", "A dog .")]
    assert [key for key, _ in skipped] == ["f.token.txt:3"]


def test_names_followed_by_a_space_are_not_taken_for_text(photos):
    file = write(photos / "t.txt", "a.jpg A bus.\nb.jpg: A dog.\n")
    assert read_clean(file) == [("a.jpg", "A bus."), ("b.jpg", "A dog.")]


@pytest.mark.parametrize("name", ["t.jsonl", "t.json", "t.txt"])
def test_json_lines_skip_broken_records(photos, name):
    records = json_lines(
        {"file_name": "a.jpg", "captions": ["One", "Two"]},
        {"FileName": {"path": "b.jpg"}, "captions": "Three"},
        {"file_name": "c.png", "captions": 7},
        [1],
        {"file_name": "https://example.com/c.png", "captions": "Four"},
    )
    samples, skipped = read(write(photos / name, records + '{"file_name": "c.p'))
    assert samples == [("a.jpg", "One", "Two"), ("b.jpg", "Three")]
    for line, (key, reason), cause in zip(
        (3, 4, 5, 6), skipped, ("not text", "not a JSON object", "is a URL", "not valid JSON"), strict=True
    ):
        assert key == f"{name}:{line}"
        assert cause in reason
