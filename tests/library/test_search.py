import asyncio
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from tests.library.running import json_lines, library, numbered
from tests.toys import ToyEncoder, ToyTextEncoder, picture, toy_pixels
from unicap.service.bulk.finding.listing import ImageFile
from unicap.service.bulk.search.index import digest_of, index_path, open_index
from unicap.service.cli import app


def indexed_files():
    with closing(sqlite3.connect(index_path("toy"))) as db:
        return sorted(Path(place.decode()).name for (place,) in db.execute("SELECT place FROM files"))


@pytest.mark.parametrize("remote", [False, True])
def test_photos_are_ranked_by_their_cosine_with_the_query(search, server, remote):
    paths = numbered(12)
    vectors = np.stack([ToyEncoder().encode(toy_pixels(1, seed)).vector[0] for seed in range(12)])
    scores = vectors @ ToyTextEncoder().encode(["a dog"])[0]
    best, where = np.argsort(-scores), ["--url", server.url] if remote else []
    result = search("a dog", "photos", "--limit=3", *where)
    assert (result.exit_code, result.stdout.splitlines()) == (0, [str(paths[row]) for row in best[:3]])
    rows = json_lines(search("a dog", "photos", "--json", "--limit=99", *where).stdout)
    assert [row["score"] for row in rows] == pytest.approx(scores[best], abs=2e-3)


def test_only_new_and_changed_photos_are_encoded(search, encoder):
    changed, moved, deleted, kept = numbered(4)
    first = search("a dog", "photos")
    assert first.stderr == "4 indexed, 0 already done, 0 failed.\n"
    again = search("a dog", "photos")
    assert (again.stdout, again.stderr, sum(encoder.batches)) == (first.stdout, "", 4)

    changed.write_bytes(picture(7, "BMP"))
    moved.rename("photos/moved.png")
    deleted.unlink()
    Path("photos/new.png").write_bytes(picture(8))
    found = sorted(Path(line).name for line in search("a dog", "photos").stdout.splitlines())
    assert found == indexed_files() == [changed.name, kept.name, "moved.png", "new.png"]
    assert sum(encoder.batches) == 6


def test_captioning_fills_the_index_unless_told_not_to(caption, search, encoder):
    numbered(3)
    caption("photos", "--no-index")
    assert not index_path("toy").exists()
    caption("photos")
    from_captioning = json_lines(search("a dog", "photos", "--json").stdout)
    assert sum(encoder.batches) == 6
    index_path("toy").unlink()
    for one, other in zip(
        from_captioning, json_lines(search("a dog", "photos", "--json").stdout), strict=True
    ):
        assert one == pytest.approx(other, abs=2e-3)


def test_a_search_keeps_to_what_was_named_and_forgets_nothing_else(search, encoder):
    library("a/1.png", "a/2.png", "ab/3.png")
    search("a dog", "photos")
    assert search("a dog", "photos/a", "--exclude=2.*").stdout == "photos/a/1.png\n"
    Path("photos/a/2.png").rename("photos/ab/2.png")
    search("a dog", "photos/a")
    assert len(search("a dog", "photos/ab").stdout.splitlines()) == 2
    shutil.copytree("photos", "copy")
    assert len(search("a dog", "copy").stdout.splitlines()) == sum(encoder.batches) == 3


def test_a_shot_is_found_once_and_a_bad_file_does_not_stop_the_search(search, encoder):
    library("a.jpg", "a.nef", "b.nef", "\x1b[2J.png")
    Path("photos/empty.png").touch()
    result = search("a dog", "photos")
    assert sorted(result.stdout.splitlines()) == [r"photos/\x1b[2J.png", "photos/a.jpg", "photos/b.nef"]
    assert (result.exit_code, sum(encoder.batches)) == (1, 3)
    assert "photos/empty.png: " in result.stderr


def test_queries_can_come_from_standard_input(search, load):
    numbered(5)
    expected = "".join(search(query, "photos", "--limit=2").stdout + "\n" for query in ("a dog", "a cat"))
    result = CliRunner().invoke(app, ["search", "-", "photos", "--limit=2"], "a dog\n\na cat\n", obj=load)
    assert result.stdout == expected


@pytest.mark.parametrize(
    ("arguments", "words"),
    [([" ", "photos"], "query is empty"), (["a", "dog", "photos"], "no file or folder dog")],
)
def test_mistakes_are_explained_before_the_model_loads(search, encoder, arguments, words):
    library("a.png")
    result = search(*arguments)
    assert (result.exit_code, encoder.loads) == (2, 0)
    assert words in result.stderr


def test_vectors_of_different_encoders_never_mix(search, front, encoder):
    (path,) = library("a.png")
    item = ImageFile(path, path.resolve(), 0, f"{path.stat().st_size} {path.stat().st_mtime_ns}", None, 0)
    with open_index("another") as index:
        index.add(item, asyncio.run(digest_of(path.read_bytes())), np.ones(8, np.float32))
    front.changes = iter([{"encoder": "another"}])
    assert "encoder changed from toy to another" in search("a dog", "photos", "--url", front.url).stderr
    assert "1 indexed" in search("a dog", "photos").stderr


def test_the_vector_of_a_deleted_photo_goes_after_a_month():
    now = [0.0]
    gone, kept = (ImageFile(path, path.resolve(), 0, "", None, 0) for path in numbered(2))
    with open_index("toy", lambda: now[0]) as index:
        for item, digest in [(gone, b"gone"), (kept, b"kept"), (kept, b"kept")]:
            index.add(item, digest, np.ones(8, np.float32))
            index.save()
        gone.path.unlink()
        for days, known in [(0, True), (29, True), (31, False)]:
            now[0] = days * 24 * 3600
            index.forget_missing([Path("photos")])
            assert (index.knows(b"gone"), index.knows(b"kept")) == (known, True)


def test_a_damaged_index_stops_a_search_and_not_captioning(caption, search):
    numbered(2)
    index_path("toy").parent.mkdir(parents=True)
    index_path("toy").write_text("not a database, and long enough to be taken for one" * 9)
    result = caption("photos")
    assert (result.exit_code, result.stderr.count("without filling the search index")) == (0, 1)
    assert "Delete it to start again" in search("a dog", "photos").stderr
