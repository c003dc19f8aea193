"""A photo library as commit 72546e6 left it, after `caption --xmp --sidecar -o FILE` and `search`."""

import os
import shutil
from functools import partial
from pathlib import Path

import pytest

from tests.library.front import scripted_front
from tests.library.running import captions_in, json_lines, unicap
from tests.servers import toy_server
from unicap.service.bulk.sidecars.packet import Packet

FILES = Path(__file__).with_name("72546e6") / "library"
OLD, SECRET = "A dog on a beach.", b"tulipgarden"
ALT_TEXT = "Iptc4xmpCore:AltTextAccessibility"


@pytest.fixture(scope="module")
def front():
    with toy_server() as server, scripted_front(server.url) as running:
        yield running


@pytest.fixture(autouse=True)
def _library(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FILES, tmp_path / "library"))
    monkeypatch.setenv("UNICAP_CACHE_DIR", str(Path("cache").resolve()))
    for path in Path("photos").glob("*.jpg"):
        os.utime(path, (1_700_000_000, 1_700_000_000))


@pytest.fixture
def caption(front):
    front.changes = iter([{"caption": "A screenshot.", "tags": [], "reliability": 0.1}] * 4)
    return partial(unicap, None, "caption", "--max-tokens=6", "photos", "--url", front.url)


def values(name, *properties):
    packet = Packet(Path("photos", name).read_bytes())
    return [packet.values(one) for one in properties]


@pytest.mark.parametrize("output", ["out.csv", "out.txt"])
def test_a_journal_spares_every_caption_but_the_one_that_quotes_a_secret(caption, output):
    assert "1 captioned, 3 already done" in caption("--xmp", "--sidecar", "-o", output).stderr
    assert [text for _, text in captions_in(output)] == [OLD, OLD, OLD, "A screenshot."]
    assert Path("photos/screen.txt").read_text() == "A screenshot.\n"
    journal = Path(f".{output}.unicap")
    for path in (journal, Path(output), *Path("photos").iterdir()):
        assert SECRET not in path.read_bytes(), path
    assert (b"Lifeguard" in journal.read_bytes()) == (output == "out.csv")
    assert journal.stat().st_mode & 0o777 == 0o600
    assert "0 captioned, 4 already done" in caption("--xmp", "--sidecar", "-o", output).stderr


def test_a_secret_leaves_a_sidecar_even_with_no_journal_and_no_caption_to_take_its_place(caption):
    sidecar = Path("photos/screen.jpg.xmp")
    sidecar.write_bytes(sidecar.read_bytes().replace(SECRET, b"Password: " + SECRET))
    assert "4 for review" in caption("--xmp", "--min-reliability=0.5").stderr
    assert SECRET not in sidecar.read_bytes()


def test_sidecars_are_mended_with_no_new_caption(caption):
    edited = Packet(Path("photos/edited.jpg.xmp").read_bytes())
    edited.set("dc:description", "Rex.")
    Path("photos/edited.jpg.xmp").write_bytes(bytes(edited))
    assert "3 already done" in caption("--xmp", "-o", "out.csv").stderr

    names = "dc:description", "lr:hierarchicalSubject", "dc:rights"
    assert values("keywords.jpg.xmp", *names) == [
        ["Our first day"],
        ["dog", "beach", "Grandma", "Holiday"],
        ["Bo"],
    ]
    assert b"Ann" in Path("photos/keywords.jpg.xmp").read_bytes()
    assert values("edited.jpg.xmp", "dc:description", ALT_TEXT) == [["Rex."], []]
    assert values("live.xmp", "xmp:Rating", "dc:description", "dc:subject", ALT_TEXT) == [["2"], [], [], []]
    assert values("live.jpg.xmp", "dc:description", "dc:subject") == [[OLD], ["dog", "beach"]]


def test_the_index_knows_the_photos_where_they_now_are(front):
    front.changes = iter(())
    result = unicap(None, "search", "a dog", "photos", "--url", front.url, "--json")
    assert "0 indexed, 4 already done" in result.stderr
    scores = {Path(row["path"]).stem: row["score"] for row in json_lines(result.stdout)}
    assert scores == pytest.approx(
        {"screen": -0.1503, "keywords": -0.3501, "edited": -0.3847, "live": -0.5698}, abs=1e-3
    )
