import subprocess
from pathlib import Path

import pytest

from tests.library.running import captions_in, numbered
from tests.servers import UNICAP
from unicap.service.bulk.search.index import index_path


@pytest.mark.parametrize("blocks", [0, 100])
def test_a_disk_with_no_room_is_named_and_the_run_resumes(caption, server, blocks):
    numbered(12)
    flags = ["photos", "--url", server.url, "-o", "out.csv"]
    command = [
        "sh",
        "-c",
        f'ulimit -f {blocks}; exec "$@"',
        "sh",
        UNICAP,
        "caption",
        "--max-tokens=6",
        *flags,
    ]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, "The disk is full" in result.stderr, "Delete" in result.stderr) == (
        2,
        True,
        False,
    )
    assert caption(*flags).exit_code == 0
    assert len(captions_in("out.csv")) == 12


def test_a_damaged_journal_is_named(caption):
    numbered(1)
    Path(".out.csv.unicap").write_text("not a database" * 20)
    assert ".out.csv.unicap is damaged" in caption("photos", "-o", "out.csv").stderr


@pytest.mark.parametrize(
    "damage", [lambda data: data[:16384] + b"x" * (len(data) - 16384), lambda data: data[:20000]]
)
def test_an_index_that_is_damaged_past_its_header_is_named_with_the_cure(caption, search, damage):
    numbered(2)
    search("a dog", "photos")
    path = index_path("toy")
    path.write_bytes(damage(path.read_bytes()))
    for result, status in [(search("a dog", "photos"), 2), (caption("photos"), 0)]:
        assert result.exit_code == status
        assert f"{path} is damaged" in result.stderr
        assert "Delete it" in result.stderr
