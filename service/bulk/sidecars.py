"""A `.txt` file beside each image. Writing the same caption again changes nothing, in any mode."""

import codecs
import errno
import hashlib
import os
import shutil
import sqlite3
import unicodedata
from pathlib import Path

from service.bulk.job import SidecarMode
from service.bulk.walk import named_as_image


class Sidecars:
    def __init__(self, mode: SidecarMode, scratch: sqlite3.Connection) -> None:
        self._mode, self._db = mode, scratch
        self._db.execute("CREATE TABLE folders (folder BLOB PRIMARY KEY)")
        self._db.execute("CREATE TABLE claims (folder INTEGER, stem BLOB)")
        self._db.execute("CREATE INDEX by_stem ON claims (folder, stem)")

    def skips(self, image: Path) -> bool:
        return self._mode is SidecarMode.SKIP and os.path.lexists(self.path(image))

    def path(self, image: Path) -> Path:
        """`a.txt`, or `a.jpg.txt` where a neighbour could claim that name.

        Every neighbour counts, whether it is in this run or not, so that runs and shards agree.
        """
        if named_as_image(image):
            query = "SELECT count(*) FROM claims WHERE folder = ? AND stem = ?"
            (claims,) = self._db.execute(query, (self._survey(image.parent), _fold(image.stem))).fetchone()
            if claims == 1:
                return image.with_suffix(".txt")
        return image.with_name(f"{image.name}.txt")

    def write(self, image: Path, caption: str) -> None:
        if self.skips(image):
            return
        path = self.path(image)
        if path.exists() and not path.is_file():
            raise OSError(errno.EINVAL, "It is not a regular file")
        old = path.read_bytes() if path.exists() else b""
        if (new := self._merged(old, caption.encode())) != old:
            _replace(path, new)

    def _merged(self, old: bytes, caption: bytes) -> bytes:
        if self._mode is SidecarMode.OVERWRITE or not old:
            return caption + b"\n"
        if old.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise OSError(errno.EILSEQ, "It is UTF-16; save it as UTF-8")
        mark = codecs.BOM_UTF8 if old.startswith(codecs.BOM_UTF8) else b""
        text = old.removeprefix(mark)
        if b"\n%b\n" % caption in b"\n%b\n" % text.replace(b"\r\n", b"\n"):
            return old
        newline = b"\r\n" if b"\r\n" in text else b"\n"
        if self._mode is SidecarMode.PREPEND:
            return mark + caption + newline + text
        return old + (newline if text and not text.endswith(b"\n") else b"") + caption + newline

    def _survey(self, folder: Path) -> int:
        """The folder's number in `claims`, which gets its files the first time."""
        known = self._db.execute("SELECT rowid FROM folders WHERE folder = ?", (bytes(folder),)).fetchone()
        if known:
            return int(known[0])
        number = self._db.execute("INSERT INTO folders VALUES (?)", (bytes(folder),)).lastrowid or 0
        with os.scandir(folder) as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    name = Path(entry.name)
                    stems = [name.name, name.stem] if named_as_image(name) else [name.name]
                    self._db.executemany(
                        "INSERT INTO claims VALUES (?, ?)", [(number, _fold(stem)) for stem in stems]
                    )
        return number


def _fold(stem: str) -> bytes:
    """Some file systems take `A.txt` and `a.txt` for one file."""
    return os.fsencode(unicodedata.normalize("NFC", stem).casefold())


def _replace(path: Path, content: bytes) -> None:
    # The draft's name is short, to fit wherever the sidecar's does, and fixed, so that the next run
    # takes away a draft that a kill left behind.
    draft = path.with_name(f".unicap-{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]}")
    draft.unlink(missing_ok=True)
    try:
        with draft.open("xb") as file:
            file.write(content)
            if path.exists():
                shutil.copymode(path, draft)
                file.flush()
                os.fsync(file.fileno())  # A power cut must not cost the user's own text.
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
