"""Folder listings that are sorted and searchable in any letter case, however large the folder."""

import os
import sqlite3
import unicodedata
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from unicap.model.contract.errors import DataError

_SCHEMA = """
CREATE TABLE folders (id INTEGER PRIMARY KEY, path BLOB UNIQUE);
CREATE TABLE entries (folder INTEGER, folded BLOB, name BLOB, PRIMARY KEY (folder, folded, name))
    WITHOUT ROWID;
"""


class FolderIndex:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def entries(self, folder: Path) -> Iterator[Path]:
        query = "SELECT name FROM entries WHERE folder = ? ORDER BY folded, name"
        for (name,) in self._database.execute(query, (self._scan(folder),)):
            yield folder / os.fsdecode(name)

    def find(self, folder: Path, name: str) -> Path | None:
        """The entry with this name, or else the only one that differs just in letter case or Unicode form."""
        query = "SELECT name FROM entries WHERE folder = ? AND folded = ?"
        rows = self._database.execute(query, (self._scan(folder), _fold(name)))
        names = [os.fsdecode(found) for (found,) in rows]
        if name in names:
            return folder / name
        return folder / names[0] if len(names) == 1 else None

    def _scan(self, folder: Path) -> int:
        path = os.fsencode(folder)
        if known := self._database.execute("SELECT id FROM folders WHERE path = ?", (path,)).fetchone():
            return int(known[0])
        (number,) = self._database.execute("SELECT coalesce(max(id), 0) + 1 FROM folders").fetchone()
        try:
            with os.scandir(folder) as entries:
                rows = ((number, _fold(entry.name), os.fsencode(entry.name)) for entry in entries)
                self._database.executemany("INSERT INTO entries VALUES (?, ?, ?)", rows)
        except OSError as error:
            raise DataError(f"Cannot list {folder}: {error.strerror}. Check its permissions.") from error
        self._database.execute("INSERT INTO folders VALUES (?, ?)", (number, path))
        return int(number)


@contextmanager
def open_index() -> Iterator[FolderIndex]:
    with scratch_database(_SCHEMA) as database:
        yield FolderIndex(database)


def _fold(name: str) -> bytes:
    return unicodedata.normalize("NFKC", name).casefold().encode("utf-8", "surrogatepass")


@contextmanager
def scratch_database(schema: str) -> Iterator[sqlite3.Connection]:
    """Keeps what grows with the data set on disk rather than in memory."""
    # An empty name gives a private file that SQLite removes even if the process is killed.
    # A reader is a generator, which its caller may hand from one thread to another.
    with closing(sqlite3.connect("", check_same_thread=False)) as database:
        try:
            database.executescript(f"PRAGMA journal_mode = OFF; {schema}")
            yield database
        except sqlite3.OperationalError as error:
            raise DataError(
                f"Cannot write a temporary file ({error}). Set TMPDIR to a folder with free space."
            ) from error
