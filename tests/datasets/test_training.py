"""Parquet files, and the command's results, as sources."""

import shutil
from pathlib import Path

import pytest

from tests.datasets.shards import captions, images, numbered, write_parquet, write_tar, write_tars
from tests.toys import picture
from unicap.model.contract.errors import DataError
from unicap.train.sources import Sample, Skipped, Source, read_source
from unicap.train.sources.captions import clean_captions
from unicap.train.sources.reader import is_model_labelled


def read(path, **settings):
    items = read_source(Source(path=path, **settings))
    return [(one.image and one.read_image(), *one.captions) for one in items if isinstance(one, Sample)]


def test_a_result_gives_each_picture_its_new_caption(dataset):
    write_tar("set/data/a.tar", numbered([0]) | {"bad": {"png": b"?"}} | numbered([1]))
    write_parquet("set/data/b.parquet", image=images([2, 3]), text=["Old", "Old"])
    dataset("set/data", out="set/out")
    new = [clean_captions(text) for _, text in captions("set/out") if text]
    expected = [(picture(seed), *texts) for seed, texts in enumerate(new)]
    Path("set").rename("moved")
    for path in ("moved/out", "moved/out/*.parquet"):
        assert read(path) == expected
        assert is_model_labelled(Source(path=path))
    assert not is_model_labelled(Source(path="moved/data/b.parquet"))
    [bad] = (one for one in read_source(Source(path="moved/out")) if isinstance(one, Skipped))
    assert bad.key.endswith("a.parquet:bad")
    assert read("moved/out", where={"key": "b/1"}) == expected[3:]

    shutil.move("moved/data", "elsewhere")
    assert read("moved/out", image_column="") == [(None, *texts) for texts in new]
    assert read("moved/out", images="elsewhere") == expected
    write_tar("moved/data/a.tar", numbered([7, 8, 9]))
    with pytest.raises(DataError, match="has changed. Set `images`"):  # noqa: RUF043
        read("moved/out")


def test_a_hub_folder_needs_its_split_chosen():
    write_parquet("data/train-00000-of-00001.parquet", image=images([0]), captions=[["A dog.", "A pup."]])
    write_parquet("data/test-00000-of-00001.parquet", image=images([1]), captions=[["A cat."]])
    assert read("data", split="train") == [(picture(0), "A dog.", "A pup.")]
    with pytest.raises(DataError, match="has the splits test, train"):
        read("data")


def test_parquet_may_name_pictures_or_have_none():
    Path("a.png").write_bytes(picture())
    assert read(write_parquet("names.parquet", file_name=["a.png"], text=["A dog."])) == [
        (picture(), "A dog.")
    ]
    assert read(write_parquet("text.parquet", caption=["A dog."])) == [(None, "A dog.")]
    with pytest.raises(DataError, match="img2dataset"):
        read(write_parquet("urls.parquet", url=["https://example.com/a.png"], caption=["A dog."]))


def test_a_cut_off_file_is_reported_and_the_rest_are_read():
    write_parquet("data/b.parquet", image=images([0]), text=["A dog."])
    Path("data/a.parquet").write_bytes(Path("data/b.parquet").read_bytes()[:-20])
    skipped, sample = read_source(Source(path="data"))
    assert "cut off" in skipped.reason
    assert sample.captions == ("A dog.",)


def test_listings_beside_tar_shards_are_passed_over():
    write_tars("data", 1, 1)
    write_parquet("data/00000.parquet", url=["https://example.com/a.png"], caption=["Old"])
    assert read("data") == [(picture(0), "Text 0")]
