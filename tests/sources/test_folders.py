import pytest

from tests.sources.reading import json_lines, read, read_clean, write
from unicap.model.contract.errors import DataError
from unicap.train.sources import Sample, Source, read_source


def test_sidecars_of_both_kinds_in_nested_folders(photos):
    write(photos / "a.txt", "One\r\nTwo\r\n".encode("utf-8-sig"))
    write(photos / "b.jpg.TXT", "Three")
    write(photos / "more/d.JPG", "d")
    write(photos / "more/d.txt", "Four")
    write(photos / "more/e.jpg", "e")
    write(photos / "more/e.txt", " \n")
    write(photos / "._a.jpg", "resource fork")
    (photos / "more/loop").symlink_to(photos)
    assert read(photos) == (
        [("a.jpg", "One", "Two"), ("b.jpg", "Three"), ("d", "Four")],
        [("c.png", "there is no c.txt or c.png.txt beside it"), ("e.txt", "the caption is empty")],
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("metadata.jsonl", json_lines({"file_name": "a.jpg", "text": "One"})),
        ("Metadata.csv", "file_name,text\na.jpg,One\n"),
    ],
)
def test_an_image_folder_with_metadata(photos, name, content):
    write(photos / name, content)
    assert read_clean(photos) == [("a.jpg", "One")]


def test_split_folders_must_be_chosen(tmp_path):
    for split in ("train", "test"):
        write(tmp_path / split / "a.jpg", split)
        write(tmp_path / split / "metadata.csv", "file_name,text\na.jpg,One\n")
    assert read_clean(tmp_path, split="train") == [("train", "One")]
    with pytest.raises(DataError, match="has the splits test, train"):
        read(tmp_path)
    with pytest.raises(DataError, match="has no folder val"):
        read(tmp_path, split="val")


def test_folders_that_cannot_be_understood_say_why(photos):
    with pytest.raises(DataError, match="does not exist"):
        read(photos / "gone")
    with pytest.raises(DataError, match="has no captioned images"):
        read(photos)
    write(photos / "metadata.csv", "")
    write(photos / "metadata.jsonl", "")
    with pytest.raises(DataError, match="has both"):
        read(photos)


def test_a_missing_image_is_not_replaced_by_a_namesake_in_another_folder(photos):
    write(photos / "cats/d.jpg", "d")
    write(photos / "metadata.csv", "file_name,text\ncats\\a.jpg,A cat.\nCats\\d.jpg,A kitten.\n")
    samples, skipped = read(photos)
    assert samples == [("d", "A kitten.")]
    assert [key for key, _ in skipped] == ["metadata.csv:2"]


def test_reading_an_image_that_is_not_there(photos):
    write(photos / "a.txt", "One")
    sample = next(read_source(Source(path=photos)))
    (photos / "a.jpg").unlink()
    with pytest.raises(DataError, match=r"Cannot read .*a\.jpg"):
        sample.read_image()
    with pytest.raises(DataError, match="without an image"):
        Sample("t.txt:1", ("One",), None).read_image()
