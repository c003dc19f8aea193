import json
import os
from pathlib import Path

import pytest

from tests.library.running import json_lines, library


def taken(result):
    return [row["path"].removeprefix("photos/") for row in json_lines(result.stdout)]


def test_what_is_passed_over_is_counted_and_system_folders_are_left_out(caption):
    library("a.png", "a.txt", "a.png.xmp", "b.MOV", "c.mov", "d.psd", "README")
    library("@eaDir/a.png/SYNOPHOTO_THUMB_M.jpg", "#recycle/a.png", "$RECYCLE.BIN/a.png", "old/a.png")
    library("z.png", folder="elsewhere")
    Path("photos/linked.png").symlink_to("../elsewhere")
    result = caption("photos", "--json", "--exclude=old")
    assert taken(result) == ["a.png"]
    assert result.stderr.splitlines()[-1] == (
        "Passed over: 2 .mov, 1 with no suffix, 1 .psd, 1 linked folder (add --follow-links), 1 by --exclude."
    )


def test_a_folder_with_no_images_says_what_it_holds(caption):
    library("a.psd", "b.\x1b[2J")
    result = caption("photos")
    assert result.exit_code == 2
    assert r"no images there. Passed over: 1 .\x1b[2j, 1 .psd." in result.stderr


@pytest.mark.parametrize(
    ("patterns", "left"),
    [
        (["*.jpg"], ["a.png", "old [2]/d.png", "trip/old/c.png"]),
        (["old/", "a.*"], ["old [2]/d.png", "trip/b.JPG"]),
        (["trip/old", "old [2]"], ["a.png", "trip/b.JPG"]),
        (["./photos/trip"], ["a.png", "old [2]/d.png"]),
    ],
)
def test_exclude_takes_names_paths_and_wildcards(caption, patterns, left):
    library("a.png", "trip/b.JPG", "trip/old/c.png", "old [2]/d.png")
    assert taken(caption("photos", "--json", *(f"--exclude={one}" for one in patterns))) == left


def test_followed_links_give_each_image_once_and_loops_end(caption):
    library("real/a.png")
    library("b.png", folder="elsewhere")
    links = {"alias": "real", "real/up": "..", "out": "../elsewhere", "out2": "../elsewhere", "self": "self"}
    for name, target in links.items():
        Path("photos", name).symlink_to(target)
    assert taken(caption("photos", "--json", "--follow-links")) == ["out/b.png", "real/a.png"]


def test_a_raw_file_and_its_jpeg_take_one_pass_in_one_shard(caption, encoder):
    library(*(f"{number}.{suffix}" for number in range(6) for suffix in ("CR2", "JPG")))
    parts = [json_lines(caption("photos", "--json", f"--shard={part}/2").stdout) for part in (1, 2)]
    rows = parts[0] + parts[1]
    assert all(parts)
    assert (len(rows), sum(encoder.batches)) == (12, 6)
    for jpeg, raw in zip(rows[::2], rows[1::2], strict=True):
        assert raw == jpeg | {"path": jpeg["path"].replace("JPG", "CR2")}
    ids = [row["image_id"] for row in json.loads(caption("photos", "--format=coco").stdout)]
    assert ids[:2] == [0, "photos/0.CR2"]


def test_a_twin_that_is_no_file_fails(caption):
    library("a.jpg")
    os.mkfifo("photos/a.nef")
    rows = json_lines(caption("photos", "--json", "--xmp").stdout)
    assert [row.get("code") for row in rows] == [None, "unreadable"]


def test_a_raw_file_is_read_itself_when_its_jpeg_is_damaged_or_left_out(caption):
    raw, jpeg = library("a.nef", "a.jpg")
    own = json_lines(caption(raw, "--json").stdout)
    assert json_lines(caption("photos", "--json", "--exclude=*.jpg").stdout) == own
    jpeg.write_bytes(b"")
    failed, *rest = json_lines(caption("photos", "--json").stdout)
    assert (failed["code"], rest) == ("empty_image", own)
