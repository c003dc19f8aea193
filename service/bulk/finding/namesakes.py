"""Files of one folder that share a stem: they compete for a sidecar's name, or are one shot."""

import os
import sqlite3
import unicodedata
from pathlib import Path

from unicap.model.images import RAW_SUFFIXES
from unicap.service.bulk.finding.walk import named_as_image

_DEVELOPED_SUFFIXES = {".jpg", ".jpeg", ".heic", ".heif", ".hif"}  # What a camera saves beside a RAW file.
VIDEO_SUFFIXES = set(".3gp .avi .m2ts .m4v .mkv .mov .mp4 .mpg .mts .webm .wmv".split())

_SCHEMA = """
CREATE TABLE folders (folder BLOB PRIMARY KEY);
CREATE TABLE claims (folder INTEGER, stem BLOB, name BLOB);
CREATE INDEX by_stem ON claims (folder, stem);
"""


def is_raw(path: Path) -> bool:
    return path.suffix.lower() in RAW_SUFFIXES


class Namesakes:
    """Every neighbour counts, whether it is in this run or not, so that runs and shards agree."""

    def __init__(self, scratch: sqlite3.Connection) -> None:
        self._db = scratch
        self._db.executescript(_SCHEMA)

    def of(self, image: Path) -> list[Path]:
        """The other images with its stem, and any file whose whole name is that stem."""
        return [
            one
            for one in self._claimants(image)
            if not _is_video(one) or _fold(one.name) == _fold(image.stem)
        ]

    def has_video(self, image: Path) -> bool:
        """As a Live Photo does."""
        return any(map(_is_video, self._claimants(image)))

    def twin(self, image: Path) -> Path | None:
        """For a RAW file, the one JPEG or HEIC of the same shot."""
        twins = [
            other
            for other in (self.of(image) if is_raw(image) else ())
            if other.suffix.lower() in _DEVELOPED_SUFFIXES and other.stem == image.stem
        ]
        return twins[0] if len(twins) == 1 else None

    def _claimants(self, image: Path) -> list[Path]:
        query = "SELECT name FROM claims WHERE folder = ? AND stem = ?"
        rows = self._db.execute(query, (self._survey(image.parent), _fold(image.stem)))
        return [image.with_name(name) for (raw,) in rows if (name := os.fsdecode(raw)) != image.name]

    def _survey(self, folder: Path) -> int:
        """The folder's number in `claims`, which gets its files the first time."""
        known = self._db.execute("SELECT rowid FROM folders WHERE folder = ?", (bytes(folder),)).fetchone()
        if known:
            return int(known[0])
        with os.scandir(folder) as entries:
            number = self._db.execute("INSERT INTO folders VALUES (?)", (bytes(folder),)).lastrowid or 0
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    name = Path(entry.name)
                    stems = [name.name, name.stem] if named_as_image(name) or _is_video(name) else [name.name]
                    claims = [(number, _fold(stem), bytes(name)) for stem in stems]
                    self._db.executemany("INSERT INTO claims VALUES (?, ?, ?)", claims)
        return number


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def _fold(stem: str) -> bytes:
    """Some file systems take `A.txt` and `a.txt` for one file."""
    return os.fsencode(unicodedata.normalize("NFC", stem).casefold())
