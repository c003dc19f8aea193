"""The record of finished work. A caption goes here before it goes anywhere else.

Outputs and sidecars can be brought up to date from it, so no moment is a bad one to be killed at.
"""

import hashlib
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from model.errors import UnicapError
from model.files import default_cache_dir
from service.bulk.job import Format, Job, SidecarMode
from service.bulk.listing import ImageFile

# With an exclusive lock, a write-ahead log needs no shared memory, which network file systems lack.
_OPEN = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS job (format TEXT, wording TEXT);
CREATE TABLE IF NOT EXISTS outcomes (
    position INTEGER PRIMARY KEY, image BLOB UNIQUE, stamp TEXT, caption TEXT, text TEXT
);
"""


class Journal:
    """Changes are provisional until `commit`, so a run that cannot start leaves it as it was."""

    def __init__(self, db: sqlite3.Connection, folder: Path) -> None:
        self._db, self._folder = db, folder
        self._db.executescript(_OPEN)

    @property
    def format(self) -> Format | None:
        found = self._db.execute("SELECT format FROM job").fetchone()
        return Format(found[0]) if found else None

    def conflicts_with(self, job: Job) -> bool:
        """Whether it holds captions that were asked for in another way."""
        same = self._db.execute("SELECT * FROM job").fetchone() == (job.format, job.wording)
        return not same and bool(self._db.execute("SELECT 1 FROM outcomes WHERE caption NOT NULL").fetchone())

    def take_up(self, job: Job, afresh: bool) -> None:
        """Failures are always forgotten, so that they are tried again."""
        self._db.execute("DELETE FROM outcomes WHERE ? OR caption IS NULL", (afresh,))
        self._db.execute("DELETE FROM job")
        self._db.execute("INSERT INTO job VALUES (?, ?)", (job.format.value, job.wording))

    def commit(self) -> None:
        """From here on, each change is permanent at once."""
        self._db.execute("COMMIT")

    def caption(self, item: ImageFile) -> str | None:
        query = "SELECT caption FROM outcomes WHERE image = ? AND stamp = ?"
        found = self._db.execute(query, (self._key(item), item.stamp)).fetchone()
        return found[0] if found else None

    def record(self, item: ImageFile, caption: str | None, row: str) -> None:
        values = self._key(item), item.stamp, caption, row
        self._db.execute("INSERT OR REPLACE INTO outcomes VALUES (NULL, ?, ?, ?, ?)", values)

    def forget(self, item: ImageFile) -> None:
        self._db.execute("DELETE FROM outcomes WHERE image = ?", (self._key(item),))

    def rows(self) -> Iterator[str]:
        for (row,) in self._db.execute("SELECT text FROM outcomes WHERE text != '' ORDER BY position"):
            yield row

    def _key(self, item: ImageFile) -> bytes:
        """Relative, so that a library and its output can be moved together."""
        return os.fsencode(os.path.relpath(item.place, self._folder))


def journal_beside(output: Path) -> Path:
    output = output.resolve()
    # The name is cut to fit the file system's limit, and the digest keeps two such names apart.
    name = output.name if len(bytes(Path(output.name))) < 200 else _digest(output.name)
    return output.with_name(f".{name}.unicap")


def journal_for_sidecars(job: Job) -> Path | None:
    """In skip mode the sidecars themselves say what is done."""
    if job.sidecar in (None, SidecarMode.SKIP):
        return None
    places = sorted(str(path.resolve()) for path in job.paths)
    identity = ascii((places, job.wording, job.sidecar, job.shard))
    return default_cache_dir() / "journals" / f"{_digest(identity)}.unicap"


@contextmanager
def open_journal(path: Path | None) -> Iterator[Journal]:
    """With no path, it lasts for this run only."""
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
    try:
        db = sqlite3.connect(path or "", timeout=0, isolation_level=None)
    except sqlite3.Error as error:
        raise UnicapError(f"The journal {path} cannot be made. Check that its folder is writable.") from error
    with closing(db):
        try:
            journal = Journal(db, path.parent if path else Path("/"))
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                detail = "Another run is doing this job. Wait for it, or give each shard its own --output."
            else:
                detail = f"The journal {path} cannot be used: {error}. Delete it to start again."
            raise UnicapError(detail) from error
        yield journal


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:32]
