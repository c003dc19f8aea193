"""`unicap caption` with a writer."""

import csv
from pathlib import Path

import pytest

from tests.library.running import library, numbered, unicap
from tests.servers import toy_server
from tests.writer.stand_in import GERMAN, refused, stand_in
from unicap.model.perception.text.reader import TextReader

SHORT = "A heron wades."


@pytest.fixture
def big(monkeypatch):
    monkeypatch.setattr(TextReader, "read", lambda *_: ())
    with stand_in() as server:
        server.usual = SHORT
        server.flags += ("--writer=always", "--concurrency=1")
        yield server


@pytest.mark.parametrize("mode", ["skip", "append"])
def test_a_second_run_pays_only_for_what_the_writer_missed(caption, big, mode):
    photos = numbered(3)
    flags = ("photos", "-o", "out.csv", f"--sidecar-mode={mode}", *big.flags)

    def authors():
        with Path("out.csv").open() as file:
            return sorted(row["written_by"] for row in csv.DictReader(file))

    big.script += [SHORT, refused(500)]
    assert "3 sent to the writer: 2 kept, 1 failed. Run again" in caption(*flags).stderr
    assert authors() == ["fast", "writer", "writer"]
    assert "1 sent to the writer: 1 kept." in caption(*flags).stderr
    assert "3 already done" in caption(*flags).stderr
    assert (authors(), len(big.bodies)) == (["writer"] * 3, 4)
    assert {photo.with_suffix(".txt").read_text() for photo in photos} == {f"{SHORT}\n"}


def test_a_run_is_not_continued_with_another_writer(caption, big):
    numbered(1)
    assert caption("photos", "-o", "here.csv", *big.flags).exit_code == 0
    assert "another model" in caption("photos", "-o", "here.csv", *big.flags, "--writer-model=other").stderr
    for name, status in (("big", 0), ("other", 2)):
        library(f"{name}.png")
        with toy_server(**big.settings | {"writer_model": name}) as running:
            result = caption("photos", "-o", "there.csv", "--url", running.url)
        assert result.exit_code == status
    assert "begun with the writer big, and now has other" in result.stderr


def test_a_language_that_cannot_be_had_stops_the_run(caption, big):
    numbered(2)
    assert "--writer-url" in caption("photos", "--language=de").stderr
    big.usual = refused(401)
    result = caption("photos", "--language=de", *big.flags)
    assert (result.exit_code, result.stdout, len(big.bodies)) == (2, "", 1)
    assert "UNICAP_WRITER_API_KEY" in result.stderr


def test_xmp_has_the_caption_under_its_language_until_a_person_corrects_it(replying, exiftool):
    library("a.png")
    sidecar, reply = Path("photos/a.png.xmp"), {"caption": GERMAN, "language": "de"}
    replying([reply], "photos", "--xmp")
    (read,) = exiftool(sidecar)
    assert read["Description"] == read["Description-de"] == read["AltTextAccessibility-de"] == GERMAN
    written = sidecar.read_bytes()
    replying([], "photos", "--xmp")
    assert sidecar.read_bytes() == written
    replying([{"caption": "Un héron.", "language": "fr"}], "photos", "--xmp", "--restart")
    (read,) = exiftool(sidecar)
    assert (read["Description"], read["Description-fr"], "Description-de" in read) == ("Un héron.",) * 2 + (
        False,
    )
    sidecar.write_bytes(sidecar.read_bytes().replace("Un héron.".encode(), b"Une grue.", 1))
    replying([], "photos", "--xmp")
    (read,) = exiftool(sidecar)
    assert [name for name in read if name.startswith(("Description", "AltText"))] == ["Description"]
    assert read["Description"] == "Une grue."


def test_alt_text_follows_a_documents_language(load, big):
    library("a.png")
    (page := Path("photos/a.html")).write_text('<html lang="de"><img src="a.png">')
    big.usual = GERMAN
    assert unicap(load, "alt", "photos", "--output=alt.csv", *big.flags[:4]).exit_code == 0
    assert unicap(load, "alt", "photos", "--apply=alt.csv").exit_code == 0
    assert f'alt="{GERMAN}"' in page.read_text("utf-8")
    assert "German" in big.prompts[0]
