import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from tests.library.running import library, merged
from unicap.model.text.escaping import as_line
from unicap.service.bulk.sidecars.packet import Packet

SHAPES = {path.stem: path.read_bytes() for path in Path(__file__).with_name("xmp").iterdir()}
REPLY = {"caption": "A dog & a café.", "tags": [{"word": word, "score": 0.9} for word in ("dog", "animal")]}
ALT_TEXT = "Iptc4xmpCore:AltTextAccessibility"
TEXT = st.lists(st.sampled_from([*"aA <>&\"'|/\0\t\r\n\x85\xa0\udce9\ufffe\uffff猫🐕", "]]>"])).map("".join)

# The command, killed by SIGKILL at the moment that a finished draft would take a sidecar's place.
DYING = """
import os, signal, sys
from unicap.service.cli import main
sys.addaudithook(lambda event, _: event == "os.rename" and os.kill(os.getpid(), signal.SIGKILL))
sys.dont_write_bytecode = True
main()
"""


def values(path, name):
    return Packet(Path(path).read_bytes()).values(name)


def test_exiftool_reads_a_new_sidecar_and_the_photo_is_untouched(replying, exiftool):
    (photo,) = library("a.png")
    before = photo.read_bytes(), photo.stat().st_mtime_ns
    assert replying([REPLY], "photos", "--xmp").exit_code == 0
    (read,) = exiftool("photos/a.png.xmp")
    assert read["Description"] == read["AltTextAccessibility"] == REPLY["caption"]
    assert read["Subject"] == read["HierarchicalSubject"] == ["dog", "animal"]
    assert "Warning" not in read
    assert (photo.read_bytes(), photo.stat().st_mtime_ns) == before


def test_merging_loses_nothing_even_after_a_kill(replying, front, exiftool):
    library("a.png", "b.nef", "c.png")
    names = {"photos/a.png.xmp": "darktable", "photos/b.xmp": "lightroom", "photos/c.png.xmp": "immich"}
    for name, shape in names.items():
        Path(name).write_bytes(SHAPES[shape])
    files, before = set(Path("photos").iterdir()), exiftool(*names)

    front.changes = iter([REPLY])
    flags = ["caption", "photos", "--xmp", "--max-tokens=6", "--concurrency=1", "--url", front.url]
    source = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    assert subprocess.run([sys.executable, "-c", DYING, *flags], env=source).returncode == -signal.SIGKILL
    assert all(Path(name).read_bytes() == SHAPES[shape] for name, shape in names.items())
    assert len(set(Path("photos").iterdir()) - files) == 1  # The draft.

    assert "2 captioned, 1 already done, 0 failed." in replying([REPLY] * 2, "photos", "--xmp").stderr
    assert set(Path("photos").iterdir()) == files
    darktable, lightroom, immich = after = exiftool(*names)
    for old, new in zip(before, after, strict=True):
        for name, value in old.items():
            grows = name in ("Subject", "HierarchicalSubject", "TagsList")
            assert (new[name][: len(value)] if grows else new[name]) == value
        assert new["AltTextAccessibility"] == REPLY["caption"]
        assert "Warning" not in new
    assert darktable["Description"] == immich["Description"] == REPLY["caption"]
    assert darktable["HierarchicalSubject"] == ["pets|Dog", "places|Łódź", "animal"]
    assert lightroom["Subject"] == lightroom["HierarchicalSubject"] == ["Rex", "dog", "animal"]
    assert immich["TagsList"] == ["People/Ann", "dog", "animal"]


def test_a_second_run_loads_no_model_and_touches_no_file(caption, encoder):
    library("a.png")
    caption("photos", "--xmp")
    before = Path("photos/a.png.xmp").stat()
    assert "0 captioned, 1 already done" in caption("photos", "--xmp").stderr
    assert (encoder.loads, Path("photos/a.png.xmp").stat().st_ino) == (1, before.st_ino)


def test_a_text_sidecar_that_is_skipped_does_not_hold_back_the_xmp(caption):
    library("a.png")
    Path("photos/a.txt").write_text("mine")
    printed = caption("photos/a.png", "--sidecar", "--xmp").stdout
    assert values("photos/a.png.xmp", "dc:description") == printed.splitlines()
    assert Path("photos/a.txt").read_text() == "mine"


def test_our_caption_is_replaced_and_a_persons_changes_stay():
    packet = Packet(merged(b"", "A dog.", ["dog", "cat"]))
    assert Packet(merged(bytes(packet), "A pup.", [])).values("dc:description") == ["A pup."]
    packet.set("dc:description", "Rex.")
    for name in ("dc:subject", "lr:hierarchicalSubject"):
        packet.set(name, "dog")
    same = Packet(merged(bytes(packet), "A dog.", ["dog", "cat"]))
    assert [same.values(name) for name in ("dc:description", ALT_TEXT, "dc:subject")] == [
        ["Rex."],
        [],
        ["dog"],
    ]
    later = Packet(merged(bytes(packet), "A pup.", ["cat", "pup"]))
    assert (later.values("dc:description"), later.values(ALT_TEXT)) == (["Rex."], ["A pup."])
    assert later.values("dc:subject") == ["dog", "pup"]


def test_values_written_as_attributes_are_kept():
    old = SHAPES["immich"].replace(
        b"rdf:about=''",
        b"rdf:about='' xmlns:d='http://purl.org/dc/elements/1.1/' d:description='Mine' d:subject='Rex'",
        1,
    )
    packet = Packet(merged(old, "A dog.", ["dog"]))
    assert (packet.values("dc:description"), packet.values("dc:subject")) == (["Mine"], ["Rex", "dog"])


def test_a_new_sidecar_does_not_hide_what_the_photo_holds(replying):
    Path("photos").mkdir()
    Image.new("RGB", (16, 16)).save("photos/a.jpg", xmp=SHAPES["lightroom"])
    replying([REPLY], "photos", "--xmp")
    assert values("photos/a.jpg.xmp", "dc:description") == ["Rex on his birthday", "Urodziny Reksa"]
    assert values("photos/a.jpg.xmp", "dc:subject") == ["Rex", "dog", "animal"]
    assert values("photos/a.jpg.xmp", "xmp:Rating") == ["5"]
    assert b"Exposure" in Path("photos/a.jpg.xmp").read_bytes()


def test_a_long_caption_is_cut_for_the_alt_text_and_kept_whole_beside_it():
    caption = " ".join(f"This is sentence {number} of many." for number in range(10))
    packet = Packet(merged(b"", caption, []))
    assert packet.values(ALT_TEXT) == [caption[: caption.index(" This is sentence 8")]]
    assert packet.values("Iptc4xmpCore:ExtDescrAccessibility") == packet.values("dc:description") == [caption]
    assert Packet(merged(bytes(packet), "A dog.", [])).values("Iptc4xmpCore:ExtDescrAccessibility") == []


@pytest.mark.parametrize(
    ("flag", "photos", "existing", "written"),
    [
        ("--xmp-lightroom", ["a.png"], [], ["a.xmp"]),
        ("--xmp-lightroom", ["a.png"], ["a.png.xmp"], ["a.png.xmp"]),
        ("--xmp", ["a.png"], ["a.XMP"], ["a.XMP"]),
        ("--xmp", ["a.png"], ["a.xmp", "a.png.xmp"], ["a.png.xmp", "a.xmp"]),
        ("--xmp-lightroom", ["a.nef", "a.jpg"], [], ["a.jpg.xmp", "a.xmp"]),
        ("--xmp-lightroom", ["a.png", "a.jpg"], ["a.xmp"], ["a.jpg.xmp", "a.png.xmp"]),
    ],
)
def test_the_sidecar_that_exists_is_used_and_none_is_shared(caption, flag, photos, existing, written):
    library(*photos)
    for name in existing:
        Path("photos", name).touch()
    caption("photos", flag)
    sidecars = Path("photos").glob("*.[xX][mM][pP]")
    assert sorted(path.name for path in sidecars if values(path, ALT_TEXT)) == written


@pytest.mark.parametrize(
    "old", [SHAPES["darktable"][:-40], b"<html/>", b"<!DOCTYPE x [<!ENTITY a 'b'>]>" + SHAPES["lightroom"]]
)
def test_a_file_that_is_not_xmp_is_left_as_it_is(caption, old):
    library("a.png", "b.png")
    Path("photos/a.png.xmp").write_bytes(old)
    result = caption("photos", "--xmp")
    assert "a.png.xmp is not" in result.stderr
    assert "1 captioned, 0 already done, 1 failed." in result.stderr
    assert Path("photos/a.png.xmp").read_bytes() == old


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_sidecar_saved_by_a_text_editor_merges_the_same(encoding):
    saved = SHAPES["lightroom"].decode().replace("\n", "\r\n").encode(encoding)
    assert merged(saved, "A dog.", ["dog"]) == merged(SHAPES["lightroom"], "A dog.", ["dog"])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from([b"", *SHAPES.values()]), TEXT, st.lists(TEXT, max_size=4))
def test_any_text_reads_back_and_merging_twice_changes_nothing(old, text, tags):
    once = merged(old, f"A {text}.", tags)
    assert Packet(once).values("unicap:OfferedCaption") == [as_line(f"A {text}.")]
    assert merged(once, f"A {text}.", tags) == once
