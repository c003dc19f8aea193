"""The CSV and JSON Lines files of the web page and of `unicap caption`, lying in the photos' folder."""

import re
from collections.abc import Iterable
from pathlib import Path

from unicap.model.shards.finding import is_hidden

_HEAD_BYTES = 1 << 16
# Known by their columns, since a browser numbers a second download and --output takes any name.
PAGE_COLUMNS = re.compile(rb"(?im)^(?=.*file.?name)(?=.*\bcaption\b).*\bedited\b")
ANY_COLUMNS = re.compile(rb"(?im)^(?=.*(file.?name|\bpath\b)).*\bcaption\b")


def find_exports(entries: Iterable[Path], columns: re.Pattern[bytes]) -> list[Path]:
    return [
        file
        for file in entries
        if file.suffix.lower() in (".csv", ".tsv", ".jsonl")
        and not is_hidden(file.name)
        and file.is_file()
        and columns.search(_head(file))
    ]


def _head(file: Path) -> bytes:
    """Not decoded, so that a file in another encoding is found, and its reader can say what is wrong."""
    with file.open("rb") as stream:
        return stream.read(_HEAD_BYTES).replace(b"\0", b"")
