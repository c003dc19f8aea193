"""What the journal and the index share: an SQLite file for one user, whose errors name a cause and a cure."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from unicap.model.contract.errors import UnicapError
from unicap.model.runtime.files import make_private


@contextmanager
def open_database(path: Path | None, role: str, wait: float, busy: str) -> Iterator[sqlite3.Connection]:
    """With no path, it is temporary. `busy` is said if another run holds it for `wait` seconds."""
    name = f"The {role} {path or 'in the temporary folder'}"
    if path:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists():  # Closing it would end this process's locks on it.
                path.touch(0o600)  # SQLite gives its own files the same mode.
        except OSError as error:
            raise UnicapError(f"{name} cannot be made: {error.strerror}.") from error
        for suffix in ("", "-wal", "-journal"):
            make_private(Path(f"{path}{suffix}"))
    try:
        with closing(sqlite3.connect(path or "", timeout=wait)) as db:
            yield db
    except sqlite3.Error as error:
        match getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF:  # Python's own have none.
            case sqlite3.SQLITE_BUSY:
                detail = busy
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                place = path.parent if path else "the temporary folder"
                cure = f"Make room in {place} and run the command again: finished work is kept."
                detail = f"The disk is full or failing ({error}). {cure}"
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                detail = f"{name} is damaged ({error}). Delete it to start again."
            case _:
                detail = f"{name} cannot be used ({error}). Check that you may write to it and to its folder."
        raise UnicapError(detail) from error
