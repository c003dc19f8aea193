import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.toys import toy_bundle
from unicap.model.bundle.dictionary import Dictionary, Traits
from unicap.model.bundle.folder import FILES, STARTER, load_bundle, save_bundle
from unicap.model.bundle.hub import find_bundle
from unicap.model.contract.errors import BundleError
from unicap.model.contract.facts import Name
from unicap.model.contract.reply import Keyword
from unicap.model.perception.keywords import KeywordIndex
from unicap.model.runtime.cores import available_cores
from unicap.model.runtime.files import atomic_path


@pytest.fixture
def folder(tmp_path):
    save_bundle(toy_bundle(), tmp_path / "bundle")
    return tmp_path / "bundle"


def test_a_bundle_comes_back_as_it_was_saved(folder):
    saved, loaded = toy_bundle(), load_bundle(folder)
    torch.testing.assert_close(loaded.network.state_dict(), saved.network.state_dict(), atol=1e-3, rtol=1e-3)
    assert loaded.manifest.format_version == 2
    assert loaded.tokenizer.pieces == saved.tokenizer.pieces
    assert loaded.dictionary.words == saved.dictionary.words
    assert (loaded.dictionary.vectors * saved.dictionary.vectors).sum(1).min() > 0.9999


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("damage", ["missing", "cut", "empty"])
def test_a_damaged_bundle_is_refused_by_the_files_name(folder, name, damage):
    data = (folder / name).read_bytes()
    (folder / name).unlink()
    if damage != "missing":
        (folder / name).write_bytes(data[: len(data) // 2 if damage == "cut" else 0])
    with pytest.raises(BundleError, match=name):
        load_bundle(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": 3}, "Upgrade"), ({"styles": []}, "styles"), ({"styles": ["one"]}, "do not fit")],
)
def test_a_wrong_manifest_is_refused(folder, change, message):
    manifest = folder / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(BundleError, match=message):
        load_bundle(folder)


def test_saving_replaces_a_bundle_but_never_other_files(folder):
    save_bundle(toy_bundle().with_manifest(name="second"), folder)
    assert load_bundle(folder).manifest.name == "second"
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(BundleError, match="not part of a bundle"):
        save_bundle(toy_bundle(), folder)
    assert (folder / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["keywords.txt", "manifest.json"])
def test_a_users_file_with_a_bundles_file_name_is_not_replaced(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(BundleError, match="not part of a bundle"):
        save_bundle(toy_bundle(), tmp_path)


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path):
    def fail():
        with atomic_path(tmp_path / "file") as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    (tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        fail()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_starter_is_within_its_size():
    assert find_bundle(None) == STARTER
    assert sum((STARTER / name).stat().st_size for name in FILES) <= 48 * 2**20


def test_keywords_are_the_nearest_after_the_centre_is_taken_away():
    vectors, query = np.eye(3, dtype="f4"), np.array([[0.6, 0.5, 0.1]], "f4")
    for centre, expected in (([0, 0, 0], ["a", "b", "c"]), ([0.3, 0, 0], ["b", "a", "c"])):
        index = KeywordIndex(Dictionary(("a", "b", "c"), vectors, np.array(centre, "f4")))
        assert [keyword.word for keyword in index.search(query, 5)[0]] == expected


@pytest.mark.parametrize(
    ("files", "limited"),
    [
        ({"cpu.max": "50000 100000\n"}, True),
        ({"cpu.max": "max 100000\n"}, False),
        ({"cpu/cpu.cfs_quota_us": "100000\n", "cpu/cpu.cfs_period_us": "100000\n"}, True),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, False),
    ],
)
def test_a_containers_cpu_limit_is_honoured(tmp_path, files, limited):
    unlimited = available_cores(tmp_path)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert available_cores(tmp_path) == (1 if limited else unlimited)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ([0.9, 0.5, 0.0, 0.0], Name("toucan", 0.8)),  # Well ahead of "bird".
        ([0.9, 0.7, 0.0, 0.0], Keyword("toucan", 0.8)),
        ([0.9, 0.85, 0.0, 0.0], Name("bird", 0.85)),  # The prior decides.
        ([0.9, 0.0, 0.0, 0.75], Name("toucan", 0.8)),  # A rare word is no rival.
        ([0.0, 0.0, 0.9, 0.0], Keyword("sit", 0.9)),  # Not a thing.
    ],
)
def test_a_thing_that_is_well_ahead_of_every_everyday_word_is_to_be_named(tmp_path, query, expected):
    traits = Traits(
        np.array([-0.1, 0, 0, 0], "f4"), np.array([1, 1, 0, 1], bool), np.array([0, 1, 1, 0], bool)
    )
    words = Dictionary(
        ("toucan", "bird", "sit", "hornbill"), np.eye(4, dtype="f4"), np.zeros(4, "f4"), "{}", traits
    )
    save_bundle(replace(toy_bundle(), dictionary=words), tmp_path / "bundle")
    ((best,),) = KeywordIndex(load_bundle(tmp_path / "bundle").dictionary, margin=0.2).search(
        np.array([query], "f4"), 1
    )
    assert (type(best), best.word, best.score) == (
        type(expected),
        expected.word,
        pytest.approx(expected.score),
    )
