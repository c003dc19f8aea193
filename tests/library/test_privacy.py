"""Nothing that a run derives is more readable than its source, or holds more than is needed."""

import os
from pathlib import Path

import pytest

from tests.library.running import json_lines, library
from unicap.model.runtime.files import default_cache_dir

READ = {"text": [{"text": "hunter2", "box": [0, 0, 1, 1], "confidence": 1}], "reliability": 0.3}


@pytest.fixture(autouse=True)
def _usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode(path):
    return Path(path).stat().st_mode & 0o777


@pytest.mark.parametrize("photo_mode", [0o600, 0o640, 0o644])
def test_sidecars_and_outputs_are_as_readable_as_the_photo(caption, photo_mode):
    private, _ = library("a.png", "b.png")
    private.chmod(photo_mode)
    caption("photos", "--sidecar", "--xmp", "-o", "out.csv")
    assert {mode(name) for name in ("photos/a.txt", "photos/a.png.xmp", "out.csv")} == {photo_mode}
    assert mode("photos/b.txt") == 0o644
    (index,) = Path("cache/search").iterdir()
    assert (mode(".out.csv.unicap"), mode(index), mode("cache")) == (0o600, 0o600, 0o700)


def test_an_output_outside_a_closed_folder_is_closed_and_so_are_older_files(caption):
    library("a.png")
    caption("photos", "-o", "out.csv")
    assert mode("out.csv") == 0o644
    Path("photos").chmod(0o700)
    Path(".out.csv.unicap").chmod(0o644)
    caption("photos", "-o", "out.csv")
    assert mode("out.csv") == mode(".out.csv.unicap") == 0o600


@pytest.mark.parametrize(("other_file", "root_mode"), [(None, 0o700), ("notes", 0o755)])
def test_a_cache_that_exists_is_closed_but_not_a_folder_with_other_uses(other_file, root_mode):
    Path("cache/journals").mkdir(parents=True)
    if other_file:
        Path("cache", other_file).touch()
    assert mode(default_cache_dir()) == root_mode
    assert not other_file or mode("cache/journals") == mode("cache/features") == 0o700


@pytest.mark.parametrize("flags", [["--xmp"], ["--xmp", "--json"], ["-o", "out.txt"], ["-o", "out.json"]])
def test_a_journal_holds_no_text_that_its_output_does_not(replying, flags):
    library("a.png")
    assert replying([READ], "photos", *flags).exit_code == 0
    (journal,) = Path().rglob("*.unicap")
    assert b"hunter2" not in journal.read_bytes()


def test_a_row_that_was_held_for_review_still_gets_its_text(replying):
    library("a.png")
    replying([READ], "photos", "-o", "out.jsonl", "--min-reliability=0.5")
    replying([], "photos", "-o", "out.jsonl")
    assert json_lines(Path("out.jsonl").read_text())[0]["text"][0]["text"] == "hunter2"
