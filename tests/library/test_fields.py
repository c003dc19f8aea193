"""Templates, review, and the reply's fields in each output."""

import csv
import io
from pathlib import Path

import pytest

from tests.library.running import json_lines, library, numbered
from unicap.service.bulk.sidecars.packet import Packet

BOX = [0, 0, 1, 1]
TAGS = [{"word": "dog", "score": 0.9}, {"word": "animal", "score": 0.9}]


def test_csv_has_the_later_fields_after_the_error(replying):
    library("a.png", "b.png")
    Path("photos/b.png").write_bytes(b"")
    reply = {
        "kind": "chart",
        "tags": TAGS,
        "reliability": 0.25,
        "details": [{"caption": "A bar.", "box": BOX}],
    }
    reply["text"] = [{"text": text, "box": BOX, "confidence": 1} for text in ("Sales", "2020")]
    header, good, bad = csv.reader(io.StringIO(replying([reply], "photos", "--format=csv").stdout))
    assert header[7:] == ["error", "kind", "text", "tags", "reliability", "details", "review", "written_by"]
    assert good[7:] == ["", "chart", "Sales | 2020", "dog, animal", "0.25", "A bar.", "true", "fast"]
    assert [bool(cell) for cell in bad] == [name in ("path", "error") for name in header]


def test_text_from_a_picture_stays_text_everywhere(replying):
    library("a.png")
    text = "=1+1 {tags} </rdf:li>&amp;\x1b[2J\x00\uffff\nnext"
    shown = r"=1+1 {tags} </rdf:li>&amp;\x1b[2J\x00\uffff\nnext"
    reply = {"caption": text, "text": [{"text": text, "box": BOX, "confidence": 1}], "reliability": 0.1}
    result = replying([reply], "photos/a.png", "--template=ohwx, {caption}", "--sidecar", "--xmp")
    assert result.stdout == Path("photos/a.txt").read_text() == f"ohwx, {shown}\n"
    assert Packet(Path("photos/a.png.xmp").read_bytes()).values("dc:description") == [f"ohwx, {shown}"]
    (row,) = csv.DictReader(io.StringIO(replying([reply], "photos", "--format=csv").stdout))
    assert row["caption"] == row["text"] == "'" + shown.replace(r"\n", "\n")
    assert shown in replying([reply], "photos", "--min-reliability=0.5").stderr
    assert json_lines(replying([reply], "photos", "--json").stdout)[0]["text"][0]["text"] == text


@pytest.mark.parametrize(
    ("template", "tags", "line"),
    [
        ("ohwx, {caption}, {tags}", TAGS, "ohwx, A dog., dog, animal"),
        ("ohwx, {caption}, {tags}", [], "ohwx, A dog."),
        ("{tags}, {caption}", [], "A dog."),
        ("{{ohwx}} {tags}", TAGS, "{ohwx} dog, animal"),
    ],
)
def test_a_template_is_literal_text_around_the_result(replying, template, tags, line):
    library("a.png")
    replying([{"caption": "A dog.", "tags": tags}], "photos", "--sidecar", "--template", template)
    assert Path("photos/a.txt").read_text() == f"{line}\n"


def test_a_template_leaves_the_captions_as_they_were_and_counts_as_wording(caption):
    library("a.png")
    plain = caption("photos/a.png", "--n=2").stdout.splitlines()
    assert caption("photos/a.png", "--n=2", "--template=x {caption}").stdout.splitlines() == [
        f"x {line}" for line in plain
    ]
    caption("photos", "-o", "out.csv")
    assert (
        "another model, format or wording" in caption("photos", "-o", "out.csv", "--template={tags}").stderr
    )


@pytest.mark.parametrize("output", [[], ["-o", "out.jsonl"]])
def test_unreliable_captions_are_listed_and_not_written_until_the_bar_is_lowered(replying, output):
    numbered(3)
    replies = [{"caption": f"Photo {n}.", "reliability": value} for n, value in enumerate([0.5, 0.3, 0.1])]

    def run(replies, bar):
        return replying(replies, "photos", "--sidecar", f"--min-reliability={bar}", *output)

    first = run(replies, 0.5)
    assert first.exit_code == 0
    assert "photos/001.png: For review, with reliability 0.300: Photo 1." in first.stderr
    assert "1 captioned, 0 already done, 0 failed, 2 for review." in first.stderr
    assert [path.name for path in Path("photos").glob("*.txt")] == ["000.txt"]
    if output:
        codes = [row.get("code") for row in json_lines(Path("out.jsonl").read_text())]
        assert codes == [None, "for_review", "for_review"]

    assert "0 captioned, 2 already done, 0 failed, 1 for review." in run([], 0.2).stderr
    assert Path("photos/001.txt").read_text() == "Photo 1.\n"
    Path("photos/002.txt").write_text("Reviewed.")
    assert run([], 0.2).stderr == "0 captioned, 3 already done, 0 failed.\n"
    if output:
        assert [row["caption"] for row in json_lines(Path("out.jsonl").read_text())] == [
            "Photo 0.",
            "Photo 1.",
        ]


def test_a_model_with_no_reliability_cannot_be_held_to_one(replying):
    library("a.png")
    result = replying([{"reliability": None}], "photos", "--min-reliability=0.5")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "gives no reliability" in result.stderr
