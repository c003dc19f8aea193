import json
import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import SecretStr

from tests.datasets import toy_command
from tests.datasets.shards import images, numbered, rows, write_parquet, write_tar, write_tars
from tests.library.running import json_lines, unicap
from tests.servers import toy_engine
from tests.toys import SPEC, ToyEncoder, picture, toy_bundle, toy_pipeline, toy_pixels
from unicap.model.bundle.folder import save_bundle
from unicap.model.contract.options import Options
from unicap.model.contract.reply import CaptionReply, Detail, TextLine
from unicap.model.scoring.schema import Candidates
from unicap.model.shards.provenance import Provenance
from unicap.service.bulk.datasets.captioning import Part, load_model
from unicap.service.bulk.datasets.chunks import Chunk, Item, Position, decoded
from unicap.service.bulk.datasets.columns import result_schema
from unicap.service.bulk.datasets.job import Job, ModelFacts
from unicap.service.bulk.datasets.results import Draft
from unicap.service.settings import ModelSettings
from unicap.train.sources import Source, read_source

JOB = Job(ModelSettings(), ModelFacts("toy", SPEC.preprocessing), Options(max_tokens=4))


def never(settings):
    raise AssertionError("the model was loaded")


def written(folder="out"):
    return sorted(path.name for path in Path(folder).iterdir())


def test_rows_hold_what_the_caption_command_says_of_the_same_pictures(dataset, bundle):
    write_tars("data", 1, 40)
    write_parquet("data/00000.parquet", url=["https://example.com/a.png"])  # img2dataset's listing.
    Path("data/00000_stats.json").write_text("{}")
    write_parquet("hub/train.parquet", image=images([3, 4]))
    result = dataset("data/*", "hub", "--n=2")
    assert result.exit_code == 0
    assert "2 written" in result.stderr
    assert "42 captioned, 0 failed." in result.stderr
    assert written() == ["00000.parquet", "train.parquet"]

    found = rows("out")
    assert [row["key"] for row in found] == [*numbered(range(40)), "train/0", "train/1"]
    Path("3.png").write_bytes(picture(3))
    flags = "--json", "--n=2", "--max-tokens=4", "--no-index", "--model", bundle
    [alone] = json_lines(unicap(toy_command.load, "caption", "3.png", *flags).stdout)
    for row in (found[3], found[40]):
        assert row["error"] is None
        assert all(row[name] == alone[name] for name in ("caption", "keywords", "alternatives", "review"))


def test_every_field_of_a_reply_has_a_column_that_holds_it():
    box = (0.1, 0.2, 0.3, 0.4)
    fields = {"text": [TextLine("Stop", box, 0.9)], "details": [Detail("A sign.", box)], "regions": [box]}
    fields["writer_outcome"] = "kept"
    reply = CaptionReply(
        caption="A", style="s", confidence=1, keywords=(), alternatives=(), model="m", **fields
    )
    cells = reply.model_dump(mode="json")
    [row] = pa.Table.from_pylist([cells], result_schema(JOB)).to_pylist()
    assert row == cells | {"key": None, "error": None, "error_code": None}


def test_a_bad_sample_costs_one_row(dataset):
    bad = {
        "cut": {"png": picture(1)[:60]},
        "page": {"jpg": b"<html><body>Not found"},
        "bare": {"txt": b"No picture"},
        "two": {"png": picture(1), "jpg": picture(1)},
        "huge": {"png": picture(1) + bytes(5000)},
    }
    odd = {"caf\udce9": {"png": picture(2), "json": b"{broken"}}
    write_tar("a.tar", numbered([0]) | bad | odd)
    write_parquet("b.parquet", id=[7, 8, 9], image=[None, {"bytes": None, "path": "a.tar"}, *images([0])])
    result = dataset("a.tar", "b.parquet", "--max-image-bytes=4000")
    assert result.exit_code == 1
    assert (
        "3 captioned, 7 failed (4 no_image, 1 damaged_image, 1 unsupported_image, 1 too_large)"
        in result.stderr
    )
    assert [row["key"] for row in rows("out") if row["error"]] == [*bad, "7", "8"]
    assert [row["key"] for row in rows("out") if row["caption"]] == ["000000000", "caf\\xe9", "9"]


@pytest.mark.parametrize(
    "name", ["cut.tar", "between.tar", "header.tar", "zeros.tar", "empty.tar", "cut.parquet"]
)
def test_a_broken_shard_is_named_and_never_done(dataset, name):
    write_tar("data/whole.tar", numbered([0]))
    path = Path("data", name)
    write_parquet(path, image=images(range(9))) if "parquet" in name else write_tar(path, numbered(range(40)))
    whole = path.read_bytes()
    sample = 3584
    damaged = {
        "between.tar": whole[: 35 * sample],
        "header.tar": whole[: 35 * sample] + b"x" + whole[35 * sample + 1 :],
        "zeros.tar": whole[: 35 * sample] + bytes(2**21),
        "empty.tar": b"",
    }
    path.write_bytes(damaged.get(name, whole[: len(whole) * 4 // 5]))
    for _ in range(2):
        result = dataset("data")
        assert result.exit_code == 1
        assert f"{name} is not done" in result.stderr
        assert written() == ["whole.parquet"]
    path.write_bytes(whole)
    assert "1 written, 1 already done, 0 not done" in dataset("data").stderr


def test_shards_behind_links_are_found(dataset):
    [shard] = write_tars("disk", 1, 1)
    Path("data/b").mkdir(parents=True)
    Path("data/a").symlink_to(shard.parent.resolve())
    Path("data/b/linked.tar").symlink_to(shard.resolve())
    assert dataset("data/*/*.tar").exit_code == 0
    assert rows("out/00000.parquet") == rows("out/linked.parquet")
    assert [sample.image for sample in read_source(Source(path="out"))] == [picture(0)] * 2


def test_a_gap_in_a_range_is_named(dataset):
    write_tars("data", 1, 1)
    result = dataset("data/{00000..00001}.tar")
    assert result.exit_code == 1
    assert "00001.tar is not done" in result.stderr


def test_another_run_does_only_what_is_missing(dataset):
    write_tars("data", 3, 2)
    dataset("data")
    first, kept = rows("out"), Path("out/00000.parquet").stat()
    Path("out/00001.parquet").unlink()
    Path("data").rename("moved")
    assert "1 written, 2 already done" in dataset("moved", "--threads=1", "--max-batch-size=1").stderr
    assert rows("out") == first
    assert Path("out/00000.parquet").stat().st_ino == kept.st_ino
    assert dataset("moved", load=never).exit_code == 0


def test_other_options_models_and_shards_are_refused(dataset):
    write_tars("data", 2, 1)
    write_tar("other/00000.tar", numbered([5]))
    save_bundle(toy_bundle(seed=1), Path("retrained"))
    dataset("data/00000.tar")
    for arguments, cause in [
        (["data", "--style=web-collected"], '--style unset, and now it is "web-collected"'),
        (["data", "--embed"], "--embed"),
        (["data", "--score-column=txt"], "--score-column"),
        (["data", "--precision=exact"], "--precision"),
        (["data", "--model=retrained"], "--model"),
        (["data/00001.tar", "--embed"], "--embed"),
        (["data", "--shard=2/2", "--embed"], "--embed"),
        (["other"], "made from another file"),
        (["data", "other"], "has to be called data-00000.parquet"),
    ]:
        result = dataset(*arguments, load=never)
        assert (result.exit_code, written()) == (2, ["00000.parquet"])
        assert cause in result.stderr


def test_a_later_flag_of_the_model_makes_another_run_and_leaks_nothing():
    class Later(ModelSettings):
        helper_url: str | None = None
        helper_key: SecretStr | None = None

    def identity(**flags):
        return Job(Later(**flags), JOB.model, JOB.options).identity(["helper_url", "helper_key"])

    assert identity() == JOB.identity([]) == identity(helper_key="secret")
    assert identity(helper_url="http://a/v1") != identity(helper_url="http://b/v1") != identity()
    assert "secret" not in json.dumps(identity(helper_url="http://me:secret@a/v1"))


def test_files_that_are_not_results_are_never_replaced(dataset):
    before = write_parquet("data/train.parquet", image=images([0])).read_bytes()
    assert "was not written by this command" in dataset("data", out="data", load=never).stderr
    assert Path("data/train.parquet").read_bytes() == before


def test_the_parts_of_an_array_share_out_the_shards(dataset):
    write_tars("data/a", 2, 1)
    write_tars("data/b", 1, 1)
    assert "2 written" in dataset("data/*/*.tar", "--shard=1/2").stderr
    assert "1 written" in dataset("data/b", "data/a", "data/a/00000.tar", "--shard=2/2").stderr
    assert written() == ["a-00000.parquet", "a-00001.parquet", "b-00000.parquet"]


@pytest.mark.parametrize("column", ["txt", "alt"])
def test_vectors_and_scores(dataset, column):
    write_tar("a.tar", numbered([0]) | {"bare": {"png": picture(1)}})
    assert dataset("a.tar", "--embed", "--score-column", column).exit_code == 0
    both, bare = rows("out")
    assert np.allclose(both["vector"], ToyEncoder().encode(toy_pixels(1, 0)).vector[0], atol=1e-5)
    assert both["original_caption"] == {"txt": "Text 0", "alt": "Alt 0"}[column]
    scorer = toy_engine(toy_pipeline())._scorer

    texts = Candidates(caption=[both["caption"], both["original_caption"]])
    expected = [one.score for one in scorer.score(np.array(both["vector"], "f4"), texts).scores]
    assert [both["score"], both["original_score"]] == pytest.approx(expected, abs=1e-3)
    assert bare["score"] is not None
    assert bare["original_score"] is None


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a.tar", "--score-column=text"], "They have: png, json, txt, alt"),
        (["a.tar", "--image-column=jpg"], "has a jpg (--image-column)"),
        (["urls.parquet"], "fetch them with img2dataset"),
        (["pairs.parquet"], "one of: before, after"),
        (["photo.png"], "use `unicap caption`"),
        (["nothing/*.tar"], "No tar shards or Parquet files"),
        (["nosuch://a/b.tar"], "Protocol not known"),
        (["a.tar", "--shard=0/2"], "I from 1 to N"),
        (["a.tar", "--out=photo.png"], "Cannot use"),
        (["a.tar", "--ray=local"], "a running cluster's address"),
    ],
)
def test_mistakes_are_refused_before_the_model_loads(dataset, arguments, cause):
    write_tar("a.tar", numbered([0]))
    write_parquet("urls.parquet", url=["https://example.com/a.png"])
    write_parquet("pairs.parquet", before=images([0]), after=images([1]))
    Path("photo.png").write_bytes(picture())
    result = dataset(*arguments, load=never)
    assert result.exit_code == 2
    assert cause in result.stderr


@pytest.mark.parametrize("message", ["out of order", "CUDA error: an illegal memory access was encountered"])
def test_a_broken_model_marks_nothing_done(dataset, message):
    def fail(pixels):
        raise RuntimeError(message)

    write_tars("data", 2, 3)
    result = dataset("data", load=lambda settings: toy_engine(toy_pipeline(ToyEncoder(fail)), settings))
    assert (result.exit_code, written()) == (2, [])


def test_a_full_disk_leaves_no_file(dataset, monkeypatch):
    def copy_half(source, target):
        target.write(source.read(100))
        raise OSError(28, "No space left on device")

    write_tars("data", 1, 1)
    monkeypatch.setattr(shutil, "copyfileobj", copy_half)
    result = dataset("data")
    assert (result.exit_code, written()) == (2, [])
    assert "No space left" in result.stderr


def test_a_private_shard_has_a_private_result(dataset):
    write_tar("a.tar", numbered([0])).chmod(0o600)
    dataset("a.tar")
    assert Path("out/a.parquet").stat().st_mode & 0o077 == 0


class Trap:
    def __reduce__(self):
        return os.makedirs, ("unpickled", 0o700, True)


class Pickled(pa.ExtensionType):
    """As Ray's type for Python objects, which is registered in each of its workers."""

    def __init__(self):
        super().__init__(pa.binary(), "tests.pickled")

    def __arrow_ext_serialize__(self):
        return b""

    @classmethod
    def __arrow_ext_deserialize__(cls, storage, serialized):
        return cls()

    def __arrow_ext_scalar_class__(self):
        return type(
            "Scalar", (pa.ExtensionScalar,), {"as_py": lambda one, **_: pickle.loads(one.value.as_py())}
        )


def test_nothing_is_unpickled(dataset):
    trap = pickle.dumps(Trap())
    write_tar(
        "a.tar", {"0": {"png": picture(), **dict.fromkeys(["pkl", "pyd", "pickle", "pt", "npy"], trap)}}
    )
    column = pa.ExtensionArray.from_storage(Pickled(), pa.array([trap]))
    write_parquet(
        "b.parquet", image=images([0]), flat=column, inner=pa.StructArray.from_arrays([column], ["a"])
    )
    pa.register_extension_type(Pickled())
    try:
        assert dataset("a.tar", "b.parquet").exit_code == 0
        assert not Path("unpickled").exists()
        rows("b.parquet")
        assert Path("unpickled").exists()  # So the trap does work.
    finally:
        pa.unregister_extension_type("tests.pickled")


def test_a_picture_that_a_task_has_decoded_is_not_decoded_again():
    chunk = decoded(Chunk(Position("a", 0), [Item("a", picture(1), None)]), JOB)
    chunk.items[0].image.pixels[:] = 7
    seen = []
    with load_model(JOB, lambda settings: toy_engine(toy_pipeline(ToyEncoder(seen.append)))) as model:
        model.submit(pickle.loads(pickle.dumps(chunk))).result()
    assert (seen[0] == 7).all()


@given(st.lists(st.integers(0, 4)), st.permutations(range(5)))
def test_parts_may_come_in_any_order_and_twice(extra, order):
    schema = result_schema(JOB)
    draft = Draft(schema)
    for number in extra + order:
        position = Position("a", number, "whole" if number == 4 else None)
        if draft.add(Part(position, pa.Table.from_pylist([{"key": str(number)}], schema))):
            break
    file = draft.finish(Provenance(shard="a", fingerprint="whole", run={}))
    assert pq.ParquetFile(file).read()["key"].to_pylist() == list("01234")
    draft.close()
