"""The record of finished work. A caption goes here before it goes anywhere else.

Outputs and sidecars can be brought up to date from it, so no moment is a bad one to be killed at.
"""

import hashlib
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from unicap.model.contract.errors import UnicapError
from unicap.model.contract.reply import CaptionReply
from unicap.model.runtime.files import default_cache_dir
from unicap.model.text.secrets import holds_secret, names_secret
from unicap.service.bulk.database import open_database
from unicap.service.bulk.finding.listing import ImageFile
from unicap.service.bulk.formats import COLUMNS, CSV_WIDTHS
from unicap.service.bulk.job import Format, Job, SidecarMode

# With an exclusive lock, a write-ahead log needs no shared memory, which network file systems lack.
_OPEN = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS job (format TEXT, wording TEXT);
CREATE TABLE IF NOT EXISTS writer (name TEXT);
CREATE TABLE IF NOT EXISTS outcomes (
    position INTEGER PRIMARY KEY, image BLOB UNIQUE, stamp TEXT, caption TEXT, text TEXT
);
"""
# Journals that lack these columns get them when they are opened.
_ADDED_COLUMNS = {"reply": "TEXT", "held": "INTEGER", "leaked": "INTEGER"}
_BUSY = "Another run is doing this job. Wait for it, or give each shard its own --output."


@dataclass(frozen=True)
class Entry:
    caption: str
    reply: CaptionReply | None
    held: bool = False  # For review, and so not written.

    @property
    def is_stand_in(self) -> bool:
        """A fast caption that stands only until the writer can be asked."""
        return self.reply is not None and self.reply.writer_outcome == "failed"


class Journal:
    """Changes are provisional until `commit`, so a run that cannot start leaves it as it was."""

    def __init__(self, db: sqlite3.Connection, folder: Path, keeps_rows: bool) -> None:
        """Rows are kept only for an output that can be continued."""
        self._db, self._folder, self._keeps_rows = db, folder, keeps_rows
        self._db.isolation_level = None
        self._db.executescript(_OPEN)
        columns = {name for _, name, *_ in self._db.execute("PRAGMA table_info(outcomes)")}
        for name in [name for name in _ADDED_COLUMNS if name not in columns]:
            self._db.execute(f"ALTER TABLE outcomes ADD COLUMN {name} {_ADDED_COLUMNS[name]}")
        if "leaked" not in columns and self.format:
            self._scrub()

    @property
    def missing_columns(self) -> int:
        """How many its CSV lacks, since an earlier version began it. `take_up` adds them."""
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        return len(COLUMNS) - CSV_WIDTHS[int(version)] if self.format is Format.CSV else 0

    @property
    def format(self) -> Format | None:
        found = self._db.execute("SELECT format FROM job").fetchone()
        return Format(found[0]) if found else None

    def conflicts_with(self, job: Job) -> bool:
        """Whether it holds captions that were asked for in another way."""
        same = self._db.execute("SELECT * FROM job").fetchone() == (job.format, job.wording)
        return not same and self._has_captions()

    def keep_to_writer(self, name: str | None) -> None:
        """A service's writer is known only once it has answered, and so is no part of the job's wording."""
        (earlier,) = self._db.execute("SELECT max(name) FROM writer").fetchone()
        if earlier != name and self._has_captions():
            raise UnicapError(
                f"This job was begun with {f'the writer {earlier}' if earlier else 'no writer'}, and now has "
                f"{name or 'none'}. Go back to that, or begin again with --restart."
            )
        self._db.execute("DELETE FROM writer")
        self._db.execute("INSERT INTO writer VALUES (?)", (name,))

    def _has_captions(self) -> bool:
        return bool(self._db.execute("SELECT 1 FROM outcomes WHERE caption NOT NULL").fetchone())

    def take_up(self, job: Job, afresh: bool) -> None:
        """Failures are always forgotten, so that they are tried again."""
        if missing := self.missing_columns:
            self._db.execute(
                "UPDATE outcomes SET text = rtrim(text, char(10)) || ?", (',""' * missing + "\n",)
            )
        self._db.execute(f"PRAGMA user_version = {len(CSV_WIDTHS) - 1}")
        self._db.execute("DELETE FROM outcomes WHERE ? OR caption IS NULL", (afresh,))
        self._db.execute("DELETE FROM job")
        self._db.execute("INSERT INTO job VALUES (?, ?)", (job.format.value, job.wording))

    def commit(self) -> None:
        """From here on, each change is permanent at once."""
        self._db.execute("COMMIT")

    def entry(self, item: ImageFile) -> Entry | None:
        query = "SELECT caption, reply, held FROM outcomes WHERE image = ? AND stamp = ? AND leaked IS NOT 1"
        caption, reply, held = self._db.execute(query, (self._key(item), item.stamp)).fetchone() or [None] * 3
        if caption is None:
            return None
        return Entry(caption, CaptionReply.model_validate_json(reply) if reply else None, bool(held))

    def leaked(self, item: ImageFile) -> str | None:
        """A caption that may quote a secret. It is taken out of the sidecars, and made again."""
        query = "SELECT max(caption) FROM outcomes WHERE image = ? AND leaked"
        caption: str | None = self._db.execute(query, (self._key(item),)).fetchone()[0]
        return caption

    def record(self, item: ImageFile, entry: Entry | None, row: str) -> None:
        """A failure has no entry."""
        reply = self._needed(entry.reply) if entry and entry.reply else None
        row = row if self._keeps_rows else ""
        values = self._key(item), item.stamp, entry and entry.caption, row, reply, entry and entry.held
        self._db.execute("INSERT OR REPLACE INTO outcomes VALUES (NULL, ?, ?, ?, ?, ?, ?, 0)", values)

    def forget(self, item: ImageFile) -> None:
        self._db.execute("DELETE FROM outcomes WHERE image = ?", (self._key(item),))

    def rows(self) -> Iterator[str]:
        for (row,) in self._db.execute("SELECT text FROM outcomes WHERE text != '' ORDER BY position"):
            yield row

    def _needed(self, reply: CaptionReply) -> str:
        """The text that was read from the picture is kept only if the output shows it."""
        shown = self._keeps_rows and self.format in (Format.JSONL, Format.CSV)
        return reply.model_dump_json(exclude=None if shown else {"text", "details"})

    def _scrub(self) -> None:
        """Version 0.1.0 kept all the text that it read, and its captions could quote any of it."""
        query = "SELECT position, caption, reply, text FROM outcomes WHERE caption NOT NULL"
        update = "UPDATE outcomes SET reply = ?, leaked = ?, text = ? WHERE position = ?"
        for position, caption, stored, row in self._db.execute(query):
            reply = CaptionReply.model_validate_json(stored) if stored else None
            others = [one.caption for one in reply.alternatives] if reply else []
            details = [one.caption for one in reply.details or ()] if reply else []
            # A password is known by the label beside it, which a caption may not have quoted.
            lines = [line.text for line in reply.text] if reply else []
            leaked = any(map(holds_secret, [caption, *others, *details, *lines])) or any(
                map(names_secret, lines)
            )
            kept = reply and self._needed(reply), leaked, row if self._keeps_rows else ""
            self._db.execute(update, (*kept, position))
        self.commit()
        self._db.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE); BEGIN EXCLUSIVE")

    def _key(self, item: ImageFile) -> bytes:
        """Relative, so that a library and its output can be moved together."""
        try:
            return os.fsencode(os.path.relpath(item.place, self._folder))
        except ValueError:  # On Windows, no relative path leads to another drive.
            return bytes(item.place)


def journal_beside(output: Path) -> Path:
    output = output.resolve()
    # The name is cut to fit the file system's limit, and the digest keeps two such names apart.
    name = output.name if len(bytes(Path(output.name))) < 200 else _digest(output.name)
    return output.with_name(f".{name}.unicap")


def journal_for_sidecars(job: Job) -> Path | None:
    """In skip mode the text sidecars themselves say what is done, unless some are held or are stand-ins."""
    is_plain = not (job.needs_replies or job.writer_model or job.options.writer in ("doubtful", "always"))
    if not job.xmp and (job.sidecar is None or (job.sidecar is SidecarMode.SKIP and is_plain)):
        return None
    places = sorted(str(path.resolve()) for path in job.selection.paths)
    identity = ascii((places, job.wording, job.sidecar, job.shard))
    return default_cache_dir() / "journals" / f"{_digest(identity)}.unicap"


@contextmanager
def open_journal(path: Path | None, keeps_rows: bool = True) -> Iterator[Journal]:
    """With no path, it lasts for this run only."""
    with open_database(path, "journal", 0, _BUSY) as db:
        yield Journal(db, path.parent if path else Path("/"), keeps_rows)


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:32]
