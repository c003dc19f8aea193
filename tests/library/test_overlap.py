"""Sidecars that others have a hand in: other runs, other owners and other names."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from tests.library.running import library, numbered
from tests.servers import UNICAP, wait_until
from unicap.model.runtime.files import write_file
from unicap.service.bulk.sidecars.packet import Packet

RATED = Path(__file__).with_name("xmp").joinpath("lightroom.xmp").read_bytes()
KINDS = [("a.png.xmp", "--xmp"), ("a.txt", "--sidecar-mode=append")]
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def test_overlapping_runs_lose_nothing_though_one_is_killed(server):
    photos = numbered(60, "lib/2024")
    for photo in photos:
        Path(f"{photo}.xmp").write_bytes(RATED)
        photo.with_suffix(".txt").write_text("mine\n")
    files = set(Path("lib/2024").iterdir())

    def start(folder, word):
        flags = ["--xmp", "--sidecar-mode=append", f"--template={word} {{caption}}", "--max-tokens=4"]
        command = [UNICAP, "caption", folder, "--url", server.url, *flags]
        return subprocess.Popen(command, stdout=subprocess.DEVNULL)

    def check(words):
        for photo in photos:
            assert Packet(Path(f"{photo}.xmp").read_bytes()).values("xmp:Rating") == ["5"]
            assert words <= {line.split()[0] for line in photo.with_suffix(".txt").read_text().splitlines()}

    *others, killed = runs = [start("lib", "outer"), start("lib/2024", "inner"), start("lib", "killed")]
    try:
        wait_until(lambda: "killed" in photos[5].with_suffix(".txt").read_text() or killed.poll() is not None)
        killed.kill()
        assert [run.wait(120) for run in runs] == [0] * len(others) + [-signal.SIGKILL]
    finally:
        for run in runs:
            run.kill()
    check({"mine", "outer", "inner"})
    assert start("lib", "killed").wait(120) == 0
    check({"mine", "outer", "inner", "killed"})
    assert set(Path("lib/2024").iterdir()) == files


@pytest.mark.parametrize(("name", "flag"), KINDS)
@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_a_linked_sidecar_stays_linked(caption, name, flag, link):
    library("a.png")
    Path(name).write_bytes(RATED)
    link(Path("photos", name), Path(name).resolve())
    assert caption("photos", flag).exit_code == 0
    assert Path("photos", name).samefile(name)
    assert len(Path(name).read_bytes()) > len(RATED)


@pytest.mark.parametrize(("name", "flag"), KINDS)
def test_a_read_only_sidecar_is_left_as_it_is(caption, name, flag):
    library("a.png")
    Path("photos", name).write_bytes(RATED)
    Path("photos", name).chmod(0o444)
    assert "It is read-only" in caption("photos", flag).stderr
    assert Path("photos", name).read_bytes() == RATED


@as_root
@pytest.mark.parametrize(("name", "flag"), KINDS)
def test_root_keeps_a_sidecars_owner_and_gives_a_new_one_to_the_photos(caption, name, flag):
    _, photo = library("a.png", "b.png")
    old, new = Path("photos", name), Path("photos", "b" + name[1:])
    old.write_bytes(RATED)
    old.chmod(0o660)
    os.chown(old, 1001, 1002)
    os.chown(photo, 1003, 1004)
    assert caption("photos", flag).exit_code == 0
    assert (old.stat().st_uid, old.stat().st_gid, old.stat().st_mode & 0o777) == (1001, 1002, 0o660)
    assert (new.stat().st_uid, new.stat().st_gid) == (1003, 1004)


@as_root
def test_root_does_not_follow_a_users_link_to_anothers_file(caption):
    library("a.png")
    Path("roots.txt").write_text("mine")
    Path("photos/a.txt").symlink_to("../roots.txt")
    os.lchown("photos/a.txt", 1001, 1001)
    assert "link to another's file" in caption("photos", "--sidecar-mode=overwrite").stderr
    assert Path("roots.txt").read_text() == "mine"


@pytest.mark.parametrize("data", [b"", b"short", b"longer than it was before"])
def test_a_file_with_two_names_gets_exactly_the_new_bytes(data):
    Path("one").write_text("as it was")
    Path("two").hardlink_to("one")
    write_file(Path("one"), data)
    assert Path("two").read_bytes() == data
