import json
import subprocess
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
from PIL import Image
from typer.testing import CliRunner

from benchmarks.everyday.__main__ import app
from benchmarks.everyday.parts import family, read_part
from benchmarks.everyday.records import read_records
from benchmarks.everyday.sources import SOURCES, Source
from tests.servers import toy_server
from tests.toys import picture
from unicap.model.contract.errors import UnicapError

NAMES = [f"{number}.png" for number in range(6)]


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def save(file, rows):
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file


def load(file):
    return [json.loads(line) for line in file.read_text("utf-8").splitlines()]


@pytest.fixture
def part(tmp_path):
    """Four photos and two charts, from two repositories."""
    (folder := tmp_path / "part").mkdir()
    rows = []
    for number, name in enumerate(NAMES):
        (folder / name).write_bytes(picture(number))
        group = "rough" if number < 4 else "chart"
        rows.append({"file_name": name, "group": group, "repo": f"o/{number % 2}", "path": f"é & #/{name}"})
    save(folder / "index.jsonl", rows)
    return folder


def test_the_list_keeps_each_owner_and_picture_to_one_part():
    sources = read_records(SOURCES, Source)
    sides = {(source.repo.partition("/")[0], source.part) for source in sources}
    assert len(sides) == len(dict(sides))
    names, _, blobs, _ = zip(*(one for source in sources for one in source.pictures), strict=True)
    assert len(set(names)) == len(set(blobs)) == len(names)
    held = Counter(family(one[1]) for source in sources if source.part == "held" for one in source.pictures)
    assert min(held["photos"], held["graphics"]) >= 100


@pytest.mark.parametrize("as_url", [False, True])
def test_the_set_is_made_from_the_listed_commit_and_blobs(tmp_path, as_url):
    def git(*arguments):
        command = ["git", "-C", site, "-c", "user.name=test", "-c", "user.email=test@example.org", *arguments]
        return subprocess.check_output(command, text=True).strip()

    (site := tmp_path / "hub/o/site").mkdir(parents=True)
    git("init")
    git("config", "uploadpack.allowFilter", "true")
    for seed in (0, 1):
        (site / "猫 1.png").write_bytes(picture(seed))
        git("add", ".")
        git("commit", "-m", "Add a picture")
    commit, blob = git("rev-parse", "HEAD~", "HEAD~:猫 1.png").split()
    rows = [
        {"repo": repo, "commit": commit, "part": "held", "pictures": [[name, "photo", listed, "猫 1.png"]]}
        for repo, name, listed in [("o/gone", "a", blob), ("o/site", "b", "0" * 40), ("o/site", "c", blob)]
    ]
    base = (tmp_path / "hub").as_uri() if as_url else tmp_path / "hub"
    with pytest.raises(UnicapError, match=f"o/gone: .*\no/site: 猫 1.png is blob {blob}"):
        run("make", tmp_path / "set", "--base", base, "--sources", save(tmp_path / "list", rows))
    held = tmp_path / "set/held"
    assert sorted(file.name for file in held.iterdir()) == ["c", "index.jsonl"]
    assert (held / "c").read_bytes() == picture(0)
    assert [(one.file_name, one.path) for one in read_part(held)] == [("c", "猫 1.png")]


def test_a_service_captions_a_part_and_a_refused_picture_has_no_caption(part, tmp_path):
    (part / "0.png").write_bytes(b"not a picture")
    with toy_server() as service:
        run("caption", part, tmp_path / "toy.jsonl", "--url", service.url)
        expected = service.http.post("/caption", content=picture(1)).json()["caption"]
        with pytest.raises(UnicapError, match="exists"):
            run("caption", part, tmp_path / "toy.jsonl", "--url", service.url)
        with pytest.raises(UnicapError, match="answered 404"):
            run("caption", part, tmp_path / "lost.jsonl", "--url", f"{service.url}/nowhere")
    captions = {row["file_name"]: row["caption"] for row in load(tmp_path / "toy.jsonl")}
    assert sorted(captions) == NAMES
    assert (captions["0.png"], captions["1.png"]) == ("", expected)


class EchoQuery(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        query = parse_qs(urlsplit(self.path).query, keep_blank_values=True)
        self.wfile.write(json.dumps({"caption": "A thing.", "query": query}).encode())


def test_context_is_sent_only_when_asked_for(part, tmp_path):
    def queries(context, *flags):
        out = tmp_path / f"{context}{len(flags)}.jsonl"
        run(
            "caption", part, out, f"--url=http://127.0.0.1:{server.server_port}", "--context", context, *flags
        )
        return {row["file_name"]: row["query"] for row in load(out)}

    with HTTPServer(("127.0.0.1", 0), EchoQuery) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        none, own, other = map(queries, ("none", "own", "other"))
        few = queries("other", "--only=photos", "--limit=2")
        server.shutdown()
    assert none == {name: {} for name in NAMES}
    assert own == {name: {"context": [f"é & #/{name}"]} for name in NAMES}
    assert len(few) == 2
    assert all(name in NAMES[:4] and query == other[name] for name, query in few.items())
    by_path = {one.path: one for one in read_part(part)}
    for one in by_path.values():
        lender = by_path[other[one.file_name]["context"][0]]
        assert (lender.repo != one.repo, lender.group) == (True, one.group)


@pytest.fixture
def reading(part, tmp_path):
    """Each caption starts with the grade that it is given."""
    old = ["P same", "T old", "T old", "E old", "T old", ""]
    new = ["P same", "P new", "P\nnew", "T new", "P new", "E new"]
    reviews = [False, False, True, False, True, True]
    first = [{"file_name": name, "caption": text} for name, text in zip(NAMES, old, strict=True)]
    second = [
        {"file_name": name, "caption": text, "review": review}
        for name, text, review in zip(NAMES, new, reviews, strict=True)
    ]
    files = save(tmp_path / "before.jsonl", first), save(tmp_path / "after.jsonl", second)
    run("sheets", part, tmp_path / "reading", *files)
    sheets = tmp_path / "reading/sheets"
    for text in sorted(sheets.glob("0*.txt")):
        lines = [line for line in text.read_text().splitlines() if line[:1].isdigit()]
        (sheets / f"grades-{text.name}").write_text("\r\n".join(lines), "utf-8-sig", newline="")
    return sheets.parent


def test_sheets_show_each_distinct_caption_once_and_hide_whose_it_is(reading):
    text = "".join(file.read_text() for file in (reading / "sheets").glob("0*.txt"))
    assert text.count("same") == 1
    assert not any(word in text for word in ("before", "after", ".png"))
    assert {line[1] for line in text.splitlines() if line.endswith("old")} == {"a", "b"}


def test_each_picture_is_drawn_under_its_captions_number(part, tmp_path):
    for shade, name in enumerate(NAMES):
        Image.new("RGB", (50, 50), (40 * shade, 0, 0)).save(part / name)
    captions = save(tmp_path / "one.jsonl", [{"file_name": name, "caption": "Red."} for name in NAMES])
    run("sheets", part, tmp_path / "reading", captions)
    key = load(tmp_path / "reading/key.jsonl")
    assert len(key) == len(NAMES)
    for entry in key:
        sheet, place = divmod(int(entry["label"][0]) - 1, 4)
        with Image.open(tmp_path / f"reading/sheets/00{sheet + 1}.png") as image:
            red, _, _ = image.getpixel((350 + place % 2 * 700, 350 + place // 2 * 700))
        assert red == 40 * NAMES.index(entry["file_name"])


def test_the_tally_counts_each_system_and_repeats_from_saved_verdicts(reading, tmp_path):
    table = run("tally", reading, "--save", tmp_path / "verdicts.jsonl")
    assert table.splitlines()[2:] == [
        "| photos | after | 4 | 75.0% (3) | 25.0% (1) | 0.0% (0) | 75.0% (3) | 66.7% (2) |",
        "| photos | before | 4 | 25.0% (1) | 50.0% (2) | 25.0% (1) | - | - |",
        "| graphics | after | 2 | 50.0% (1) | 0.0% (0) | 50.0% (1) | 0.0% (0) | - |",
        "| graphics | before | 2 | 0.0% (0) | 50.0% (1) | 50.0% (1) | - | - |",
        "| all | after | 6 | 66.7% (4) | 16.7% (1) | 16.7% (1) | 50.0% (3) | 66.7% (2) |",
        "| all | before | 6 | 16.7% (1) | 50.0% (3) | 33.3% (2) | - | - |",
    ]
    assert run("tally", tmp_path / "verdicts.jsonl") == table


@pytest.mark.parametrize(
    ("grades", "cause"),
    [
        (b"", "no grade yet: 5a"),
        (b"9a P", "on no sheet: 9a"),
        (b"5a P\n5a T", "line 2: 5a already has another grade"),
        (b"5a Terrible", "line 1: write a label"),
        ("5a P".encode("utf-16"), "not UTF-8"),
    ],
)
def test_grades_that_do_not_fit_the_sheets_are_refused(reading, grades, cause):
    (reading / "sheets/grades-002.txt").write_bytes(grades)
    with pytest.raises(UnicapError, match=cause):
        run("tally", reading)


def test_sheets_refuse_to_mix_readings_systems_or_parts(part, reading, tmp_path):
    after = tmp_path / "after.jsonl"
    stranger = save(tmp_path / "stranger.jsonl", [{"file_name": "9.png", "caption": "A cat."}])
    for arguments, cause in [
        ((reading, after), "not empty"),
        ((tmp_path / "new", after, after), "Two files are named after"),
        ((tmp_path / "new", stranger), "not in this part"),
        ((tmp_path / "new", part / "index.jsonl"), "line 1: caption"),
    ]:
        with pytest.raises(UnicapError, match=cause):
            run("sheets", part, *arguments)


def test_a_truth_file_serves_as_an_index(part):
    pictures = read_part(part)
    (part / "truth.json").write_text(json.dumps([row | {"shows": "?"} for row in load(part / "index.jsonl")]))
    (part / "index.jsonl").unlink()
    assert read_part(part) == pictures
