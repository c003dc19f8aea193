import codecs
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.library.running import json_lines, library
from unicap.service.bulk.finding.namesakes import Namesakes
from unicap.service.bulk.job import SidecarMode
from unicap.service.bulk.sidecars.text import TextSidecars


@pytest.mark.parametrize(
    ("mode", "old", "new"),
    [
        ("skip", b"tags", b"tags"),
        ("skip", b"", b"A dog.\n"),
        ("skip", codecs.BOM_UTF8 + b" \r\n", b"A dog.\n"),
        ("overwrite", b"tags", b"A dog.\n"),
        ("append", b"tags", b"tags\nA dog.\n"),
        ("append", b"caf\xe9\r\n", b"caf\xe9\r\nA dog.\r\n"),
        ("append", b"A dog. And a cat.\n", b"A dog. And a cat.\nA dog.\n"),
        ("prepend", codecs.BOM_UTF8 + b"tags", codecs.BOM_UTF8 + b"A dog.\ntags"),
    ],
)
def test_modes_keep_the_old_text_and_its_permissions_and_never_double_up(mode, old, new):
    (image,) = library("a.png")
    sidecar = Path("photos/a.txt")
    sidecar.write_bytes(old)
    sidecar.chmod(0o640)
    with closing(sqlite3.connect("")) as scratch:
        sidecars = TextSidecars(SidecarMode(mode), Namesakes(scratch))
        for _ in range(2):
            sidecars.write(image, "A dog.")
            assert sidecar.read_bytes() == new
    assert sidecar.stat().st_mode & 0o777 == 0o640
    assert sorted(Path("photos").iterdir()) == [image, sidecar]


def test_no_two_images_share_a_sidecar_even_in_separate_runs(caption):
    expected = {
        "a.jpg": "a.jpg.txt",
        "a.png": "a.png.txt",
        "a.jpg.png": "a.jpg.png.txt",
        "b": "b.txt",
        "B.png": "B.png.txt",
        "c.v2.png": "c.v2.txt",
        "d.jpg": "d.txt",
        "d.nef": "d.nef.txt",
        "d.svg": "d.svg.txt",
        "d.svg.png": "d.svg.png.txt",
        "e.nef": "e.txt",
    }
    for path in library(*expected):
        printed = caption(path, "--sidecar").stdout
        assert path.with_name(expected[path.name]).read_text() == printed
    assert len(list(Path("photos").glob("*.txt"))) == len(expected)


def test_the_default_skips_without_loading_the_model(caption, encoder):
    library("a.png")
    Path("photos/a.txt").write_text("mine")
    result = caption("photos", "--sidecar")
    assert (result.exit_code, encoder.loads, Path("photos/a.txt").read_text()) == (0, 0, "mine")


def test_an_empty_sidecar_is_not_already_done(caption):
    library("a.png")
    Path("photos/a.txt").touch()
    assert caption("photos/a.png", "--sidecar").stdout == Path("photos/a.txt").read_text() != ""


def test_a_sidecar_that_cannot_be_written_fails_alone(caption):
    library("folder.png", "good.png", "link.png", "lost.png", "wide.png")
    Path("photos/folder.txt").mkdir()
    Path("profile").write_text("mine")
    Path("photos/link.txt").symlink_to("../profile")
    Path("photos/lost.txt").symlink_to("../unmounted.txt")
    Path("photos/wide.txt").write_text("mine", "utf-16")
    result = caption("photos", "--sidecar-mode=append", "--json")
    assert [row.get("code") for row in json_lines(result.stdout)] == ["unwritable", None, *["unwritable"] * 3]
    assert Path("profile").read_text() == Path("photos/wide.txt").read_text("utf-16") == "mine"
    assert Path("photos/link.txt").is_symlink()
    assert not Path("unmounted.txt").exists()
