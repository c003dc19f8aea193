"""A run's images, sorted and each once. They are kept in SQLite, so that millions take no more memory."""

import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from model.text.escaping import as_unicode
from service.bulk.job import Shard
from service.bulk.walk import walk

_COCO_STEM = re.compile(r"(?:COCO_[a-z]+[0-9]{4}_)?([0-9]{1,15})")  # A double holds 15 digits exactly.

_SCHEMA = """
CREATE TABLE images (
    place BLOB UNIQUE, argument INTEGER, path BLOB, size INTEGER, stamp TEXT, problem TEXT, id, wanted INTEGER
);
CREATE INDEX by_id ON images (id);
CREATE INDEX in_order ON images (argument, path);
CREATE TABLE finished (place BLOB PRIMARY KEY) WITHOUT ROWID;
"""

_LEFT = """
SELECT path, place, size, stamp, problem, id,
    EXISTS (SELECT 1 FROM images AS other WHERE other.id = images.id AND other.rowid != images.rowid)
FROM images WHERE wanted AND place NOT IN finished ORDER BY argument, path
"""


@dataclass(frozen=True)
class ImageFile:
    path: Path  # As the user would write it.
    place: Path  # The same for every way of writing it.
    size: int
    stamp: str  # Changes when the file does.
    problem: str | None
    image_id: int | str


class ImageList:
    def __init__(self, scratch: sqlite3.Connection, paths: Sequence[Path], shard: Shard) -> None:
        self._db = scratch
        self._db.executescript(_SCHEMA)
        real = lru_cache(maxsize=64)(Path.resolve)
        for argument, root in enumerate(paths):
            for found in walk(root):
                path = found.path
                # Shards go by the path below the argument, which is the same wherever a library is mounted.
                name = path.name if path == root else path.relative_to(root).as_posix()
                number = _COCO_STEM.fullmatch(path.stem)
                self._db.execute(
                    "INSERT OR IGNORE INTO images VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                    (
                        bytes(real(path.parent) / path.name),
                        argument,
                        bytes(path),
                        found.size,
                        f"{found.size} {found.modified}",
                        found.problem,
                        int(number[1]) if number else as_unicode(path.stem),
                        shard.holds(name),
                    ),
                )

    @property
    def empty(self) -> bool:
        """Whether no shard has an image."""
        return self._db.execute("SELECT 1 FROM images").fetchone() is None

    def left(self) -> Iterator[ImageFile]:
        """This shard's images, less the finished ones."""
        for raw, place, size, stamp, problem, image_id, shared in self._db.execute(_LEFT):
            path = os.fsdecode(raw)
            unique_id = as_unicode(path) if shared else image_id
            yield ImageFile(Path(path), Path(os.fsdecode(place)), size, stamp, problem, unique_id)

    def mark_finished(self, item: ImageFile) -> None:
        self._db.execute("INSERT INTO finished VALUES (?)", (bytes(item.place),))
