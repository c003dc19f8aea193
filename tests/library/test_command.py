import base64
import csv
import io
import json
import os
import shutil
from pathlib import Path

import pytest

from tests.library.running import json_lines, library, numbered
from unicap.model.contract.options import Options


def test_one_file_prints_its_caption_and_several_print_paths(caption, server):
    first, second = library("b.png", "a.png")
    reply = server.http.post("/caption?max_tokens=6", content=first.read_bytes()).json()
    alone = caption(first)
    assert (alone.exit_code, alone.stdout, alone.stderr) == (0, reply["caption"] + "\n", "")
    lines = caption(first, second).stdout.splitlines()
    assert lines[0] == f"{first}\t{reply['caption']}"
    assert lines[1].startswith(f"{second}\t")
    assert json_lines(caption(first, "--json").stdout) == [{"path": str(first), **reply}]


def test_every_option_is_a_flag_and_means_the_same_at_a_url(caption, server):
    (path,) = library("a.png")
    chosen = {"style": "web-collected", "beam_size": 2, "n": 2, "max_tokens": 9, "prefix": "a dog"}
    chosen |= {"keyword": "pizza,beach", "avoid": "cat", "temperature": 0.8, "top_p": 0.7, "seed": 0}
    chosen |= {"read_text": "never", "context": "A pier", "writer": "never", "language": "en-GB"}
    assert {*chosen, "neutral", "region", "ordered", "detailed", "instructions"} == set(Options.model_fields)
    flags = ["--neutral", *(f"--{name.replace('_', '-')}={value}" for name, value in chosen.items())]
    reply = server.http.post("/caption", params=chosen | {"neutral": True}, content=path.read_bytes()).json()
    for where in ([], ["--url", server.url]):
        assert json_lines(caption(path, "--json", *flags, *where).stdout) == [{"path": str(path), **reply}]


def test_a_detailed_description_is_a_flag(caption, server):
    (path,) = library("a.png")
    reply = server.http.post("/caption?max_tokens=6&detailed=true", content=path.read_bytes()).json()
    for where in ([], ["--url", server.url]):
        assert json_lines(caption(path, "--json", "--detailed", *where).stdout) == [
            {"path": str(path), **reply}
        ]


def test_folders_are_searched_in_order_without_hidden_files_or_repeats(caption):
    library("z.PNG", "sub/a.jpg", ".hidden.png", ".git/a.png", "notes.md")
    Path("photos/sub/loop").symlink_to("..")
    result = caption("photos", Path("photos/z.PNG").resolve(), "photos/notes.md", "--json")
    paths = [row["path"] for row in json_lines(result.stdout)]
    assert paths == ["photos/sub/a.jpg", "photos/z.PNG", "photos/notes.md"]


@pytest.mark.parametrize("remote", [False, True])
def test_bad_files_are_reported_and_the_run_goes_on(caption, server, remote):
    library("good.png")
    Path("photos/empty.png").touch()
    Path("photos/text.png").write_text("hello")
    Path("photos/dangling.png").symlink_to("nowhere")
    os.mkfifo("photos/pipe.png")
    with Path("photos/huge.png").open("wb") as file:
        file.truncate(2**26 + 1)
    result = caption("photos", "--json", *(["--url", server.url] if remote else []))
    rows = {Path(row["path"]).stem: row for row in json_lines(result.stdout)}
    assert {name: row.get("code") for name, row in rows.items()} == {
        "dangling": "unreadable",
        "empty": "empty_image",
        "good": None,
        "huge": "too_large",
        "pipe": "unreadable",
        "text": "unsupported_image",
    }
    assert result.exit_code == 1
    assert f"photos/text.png: {rows['text']['error']}" in result.stderr
    assert "1 captioned, 0 already done, 5 failed." in result.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["photos", "typo.png"], "no file or folder typo.png"),
        (["empty"], "no images"),
        (["photos", "--shard=0/2"], "from 1 to N"),
        (["photos", "--beam-size=0"], "beam_size"),
        (["photos", "--template=ohwx"], "takes {caption}"),
        (["photos", "--template={caption.__class__}"], "and no other"),
        (["photos", "--template={caption:>9}"], "and no other"),
        (["photos", "--template={caption"], "no partner"),
        (["photos", "--template=a\n{caption}"], "one line"),
        (["photos", "--min-reliability=nan"], "--min-reliability"),
        (["photos", "--threads=0"], "--threads"),
        (["photos", "--json", "--format=csv"], "disagree"),
        (["photos", "--url=ftp://"], "not an address"),
        (["photos", "--url=ftp://", "--device=cpu"], "--device"),
        (["photos", "--output=photos/a.png/out.csv"], "photos/a.png"),
    ],
)
def test_mistakes_are_explained_before_the_model_loads(caption, encoder, arguments, words):
    library("a.png")
    Path("empty").mkdir()
    result = caption(*arguments)
    assert (result.exit_code, result.stdout, encoder.loads) == (2, "", 0)
    assert words in result.stderr


def test_odd_names_stay_text_in_every_format(caption):
    names = [os.fsdecode(b"caf\xe9.png"), "two\nlines.png", "\x1b[31mred.png", "=1+1.png", "-x.png", "猫.png"]
    library(*names, "n" * 251 + ".png", folder=".")
    text = caption(".", "--sidecar").stdout
    assert len(text.splitlines()) == len(list(Path().glob("*.txt"))) == 7
    assert {r"caf\xe9.png", r"two\nlines.png", r"\x1b[31mred.png", "猫.png"} < {
        line.split("\t")[0] for line in text.splitlines()
    }

    rows = json_lines(caption(".", "--json").stdout)
    exact = [base64.b64decode(row.get("path_base64", "")) or row["path"].encode() for row in rows]
    assert sorted(exact) == sorted(bytes(path) for path in Path().glob("*.png"))

    cells = {row["path"] for row in csv.DictReader(io.StringIO(caption(".", "--format=csv").stdout))}
    assert {"'=1+1.png", "'-x.png", "two\nlines.png", r"\x1b[31mred.png"} < cells
    assert r"caf\xe9" in [row["image_id"] for row in json.loads(caption(".", "--format=coco").stdout)]


def test_coco_ids_come_from_names_and_never_repeat(caption):
    library("000000000139.jpg", "COCO_val2014_000000000042.jpg", "a/7.jpg", "b/7.jpg", "dog.jpg")
    ids = [row["image_id"] for row in json.loads(caption("photos", "--format=coco").stdout)]
    assert ids == [139, 42, "photos/a/7.jpg", "photos/b/7.jpg", "dog"]


def test_shards_split_a_library_wherever_it_is_mounted(caption):
    paths = numbered(12)
    shutil.copytree("photos", "mounted")
    parts = [
        [Path(row["path"]).name for row in json_lines(caption(root, "--json", "--shard", shard).stdout)]
        for root, shard in [("photos", "1/2"), ("mounted", "2/2")]
    ]
    assert all(parts)
    assert sorted(parts[0] + parts[1]) == [path.name for path in paths]


def test_a_terminal_gets_a_progress_bar_and_rows_still_go_to_standard_output(caption, monkeypatch):
    numbered(3)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    result = caption("photos", "--json")
    assert len(json_lines(result.stdout)) == 3
    assert "3/3" in result.stderr
    assert "left" in result.stderr
    assert caption("photos", "--quiet").stderr == ""
