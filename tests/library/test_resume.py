import csv
import os
import signal
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.library.running import captions_in, json_lines, library, numbered
from tests.servers import UNICAP, Gate, toy_server, wait_until
from tests.toys import ToyEncoder, picture
from unicap.model.contract.options import Options
from unicap.service.bulk.job import Job
from unicap.service.bulk.journal import journal_beside, open_journal

OUTPUTS = ["out.txt", "out.jsonl", "out.csv", "out.json"]


@pytest.mark.parametrize(
    ("output", "mode", "stop"),
    [
        ("out.jsonl", "skip", signal.SIGKILL),
        ("out.csv", "prepend", signal.SIGKILL),
        ("out.json", "overwrite", signal.SIGKILL),
        (None, "append", signal.SIGKILL),
        ("out.json", "append", signal.SIGINT),
    ],
)
def test_a_killed_run_repeats_nothing_and_loses_nothing(caption, engine_of, output, mode, stop):
    paths = numbered(12)
    old = "" if mode == "skip" else "tags\n"
    for path in paths if old else []:
        path.with_suffix(".txt").write_text(old)
    gate = Gate()
    encoder = ToyEncoder(lambda pixels: sum(encoder.batches) > 5 and gate(pixels))
    with toy_server(encoder, lambda: engine_of(encoder)) as server:
        # Sampling with no seed, so that a repeated image would get a second, different caption.
        flags = ["photos", "--url", server.url, "--sidecar-mode", mode, "--temperature=2"]
        flags += ["--output", output] if output else []
        # A background job ignores SIGINT, and so would its child. A handler is not inherited.
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        process = subprocess.Popen([UNICAP, "caption", "--max-tokens=6", "--concurrency=1", *flags])
        signal.signal(signal.SIGINT, before)
        try:
            wait_until(lambda: gate.entered.is_set() or process.poll() is not None)
            process.send_signal(stop)
            assert process.wait(60) in (-signal.SIGKILL, 130)
        finally:
            process.kill()
            gate.opened.set()
        if stop == signal.SIGINT:
            assert len(captions_in(output)) == 5
        finished = [path.with_suffix(".txt").read_text() for path in paths[:5]]
        assert "7 captioned, 5 already done, 0 failed." in caption(*flags).stderr
    assert sum(encoder.batches) == 13  # The sixth image was in flight.
    texts = [path.with_suffix(".txt").read_text() for path in paths]
    assert texts[:5] == finished
    assert {text.count("\n") for text in texts} == {2 if mode in ("append", "prepend") else 1}
    if output:
        assert captions_in(output) == [
            (str(path), text.replace("tags\n", "")[:-1]) for path, text in zip(paths, texts, strict=True)
        ]


@pytest.mark.parametrize("output", OUTPUTS)
def test_an_output_that_was_cut_anywhere_is_completed_without_the_model(caption, encoder, output):
    numbered(3)
    caption("photos", "-o", output)
    whole = Path(output).read_bytes()
    assert len(captions_in(output)) == 3
    for length in (0, 1, whole.index(b"\n") + 1, len(whole) // 2, len(whole) - 1, len(whole)):
        os.truncate(output, length)
        assert caption("photos", "-o", output).exit_code == 0
        assert Path(output).read_bytes() == whole
    assert encoder.loads == 1


@pytest.mark.parametrize("written", [False, True])
@pytest.mark.parametrize("mode", ["overwrite", "append", "prepend"])
def test_death_on_either_side_of_a_sidecar_leaves_one_caption(caption, encoder, written, mode):
    library("a.png")
    Path("photos/a.txt").write_text("tags\n")
    caption("photos", "--sidecar-mode", mode)
    if not written:  # The caption reached only the journal.
        Path("photos/a.txt").write_text("tags\n")
    assert caption("photos", "--sidecar-mode", mode).exit_code == 0
    assert encoder.loads == 1
    text = caption("photos/a.png").stdout
    expected = {"overwrite": text, "append": f"tags\n{text}", "prepend": f"{text}tags\n"}
    assert Path("photos/a.txt").read_text() == expected[mode]


@pytest.mark.parametrize("output", OUTPUTS)
def test_a_later_run_does_only_the_new_the_changed_and_the_failed(caption, output):
    broken, changed, _ = numbered(3)
    broken.write_bytes(b"")
    assert caption("photos", "-o", output).exit_code == 1
    broken.write_bytes(picture(7))
    changed.write_bytes(picture(8, "BMP"))
    library("new.png")
    assert "3 captioned, 1 already done, 0 failed." in caption("photos", "-o", output).stderr
    caption("photos", "-o", "fresh.jsonl")
    assert captions_in(output) == captions_in("fresh.jsonl")


def test_a_library_can_move_with_its_output(caption):
    numbered(2, "here/photos")
    caption("here/photos", "-o", "here/out.csv")
    Path("here").rename("there")
    assert "0 captioned, 2 already done" in caption("there/photos", "-o", "there/out.csv").stderr


@pytest.mark.parametrize("edited", [False, True])
def test_text_that_it_did_not_write_is_replaced_only_by_force(caption, edited):
    numbered(2)
    if edited:
        caption("photos", "-o", "out.jsonl")
    with Path("out.jsonl").open("a") as file:
        file.write("mine\n")
    before = Path("out.jsonl").read_text()
    for flags in ([], ["--restart"], ["--force", "--style=typo"]):
        assert caption("photos", "-o", "out.jsonl", *flags).exit_code == 2
        assert Path("out.jsonl").read_text() == before
    assert caption("photos", "-o", "out.jsonl", "--force").exit_code == 0
    assert len(captions_in("out.jsonl")) == 2
    assert "2 already done" in caption("photos", "-o", "out.jsonl", "--force").stderr


def test_other_wording_is_not_mixed_into_an_output(caption):
    numbered(2)
    caption("photos", "-o", "out.jsonl")
    other = ["photos", "-o", "out.jsonl", "--style=web-collected"]
    assert "another model, format or wording" in caption(*other).stderr
    assert "2 captioned" in caption(*other, "--restart").stderr
    assert [row["style"] for row in json_lines(Path("out.jsonl").read_text())] == ["web-collected"] * 2
    Path("out.jsonl").unlink()
    assert "2 captioned" in caption(*other).stderr


def test_a_csv_with_eight_columns_gets_the_others_once(caption):
    (old,) = library("a.png")
    header = "path,caption,style,confidence,keywords,alternatives,model,error\n"
    row = '"photos/a.png","A dog.","human-annotated","0.5","dog","","starter",""\n'
    Path("out.csv").write_text(header + row)
    with closing(sqlite3.connect(".out.csv.unicap")) as db, db:
        db.execute("CREATE TABLE job (format TEXT, wording TEXT)")
        db.execute("CREATE TABLE outcomes (position INTEGER PRIMARY KEY, image UNIQUE, stamp, caption, text)")
        db.execute("INSERT INTO job VALUES ('csv', ?)", ('{"max_tokens": 6, "model": null}',))
        stamp = f"{old.stat().st_size} {old.stat().st_mtime_ns}"
        db.execute("INSERT INTO outcomes VALUES (1, ?, ?, 'A dog.', ?)", (bytes(old), stamp, row))

    assert caption("photos", "-o", "out.csv", "--style=typo").exit_code == 2
    assert Path("out.csv").read_text() == header + row
    for done, name in enumerate(["b.png", "c.png"], 1):
        library(name)
        assert f"1 captioned, {done} already done" in caption("photos", "-o", "out.csv").stderr
    rows = list(csv.reader(Path("out.csv").read_text().splitlines()))
    assert [len(cells) for cells in rows] == [15] * 4
    assert rows[1] == next(csv.reader([row])) + [""] * 7
    assert "1 captioned, 2 already done" in caption("photos", "-o", "out.csv", "--xmp").stderr  # For tags.


def test_two_runs_cannot_share_an_output(caption):
    numbered(1)
    with open_journal(journal_beside(Path("out.csv"))) as journal:
        journal.commit()
        assert "Another run" in caption("photos", "-o", "out.csv").stderr


def test_another_region_network_is_other_wording():
    fields = dict.fromkeys(Job.__annotations__) | {"options": Options(region="0,0,1,1"), "context_from": ()}
    assert Job(**fields).wording != Job(**fields | {"regions_model": "mine"}).wording
