"""A run's images, sorted and each once. They are kept in SQLite, so that millions take no more memory."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from pathlib import Path

from unicap.model.contract.errors import UnicapError
from unicap.model.text.escaping import as_unicode
from unicap.service.bulk.finding.namesakes import Namesakes
from unicap.service.bulk.finding.walk import Found, Selection, Walker
from unicap.service.bulk.job import Shard

_COCO_STEM = re.compile(r"(?:COCO_[a-z]+[0-9]{4}_)?([0-9]{1,15})")  # A double holds 15 digits exactly.

_SCHEMA = """
CREATE TABLE images (
    place BLOB UNIQUE, argument INTEGER, path BLOB, size INTEGER, stamp TEXT, problem TEXT, id,
    wanted INTEGER, twin BLOB
);
CREATE INDEX by_id ON images (id);
CREATE TABLE finished (place BLOB PRIMARY KEY) WITHOUT ROWID;
"""

# A RAW file is listed right after its twin, and does not cost the twin its id.
_LEFT = """
SELECT coalesce(twin.place, one.place), one.path, one.place, one.size, one.stamp, one.problem, one.id,
    EXISTS (
        SELECT 1 FROM images AS other
        WHERE other.id = one.id AND other.rowid != one.rowid AND other.twin IS NOT one.place
    )
FROM images AS one LEFT JOIN images AS twin ON twin.place = one.twin
WHERE one.wanted AND one.place NOT IN finished
ORDER BY coalesce(twin.argument, one.argument), coalesce(twin.path, one.path), twin.place, one.path
"""


@dataclass(frozen=True)
class ImageFile:
    path: Path  # As the user would write it.
    place: Path  # The same for every way of writing it.
    size: int
    stamp: str  # Changes when the file does.
    problem: str | None
    image_id: int | str


Shot = tuple[ImageFile, ...]  # One file, or a JPEG and then the RAW files of the same picture.


class ImageList:
    def __init__(self, scratch: sqlite3.Connection, selection: Selection, shard: Shard) -> None:
        self._db, self._shard = scratch, shard
        self._db.executescript(_SCHEMA)
        self._real = lru_cache(maxsize=64)(Path.resolve)
        self.namesakes = Namesakes(scratch)
        walker = Walker(selection)
        for argument, root in enumerate(selection.paths):
            for found in walker.walk(root):
                self._add(argument, root, found)
        self.passed_over = walker.passed_over
        if self._db.execute("SELECT 1 FROM images").fetchone() is None:
            raise UnicapError(
                f"There are no images there. {self.passed_over or 'Hidden files are left out.'}"
            )

    def left(self) -> Iterator[Shot]:
        """This shard's images, less the finished ones."""
        for _, rows in groupby(self._db.execute(_LEFT), lambda row: row[0]):
            yield tuple(_image_file(*row[1:]) for row in rows)

    def places(self) -> Iterator[Path]:
        """Of all this shard's images that can be read."""
        for (place,) in self._db.execute("SELECT place FROM images WHERE wanted AND problem IS NULL"):
            yield Path(os.fsdecode(place))

    def mark_finished(self, *items: ImageFile) -> None:
        self._db.executemany("INSERT INTO finished VALUES (?)", [(bytes(item.place),) for item in items])

    def _add(self, argument: int, root: Path, found: Found) -> None:
        path, twin = found.path, None
        place = self._real(path.parent) / path.name
        with suppress(OSError):  # A file may be readable in a folder that is not.
            twin = self.namesakes.twin(place)
        number = _COCO_STEM.fullmatch(path.stem)
        self._db.execute(
            "INSERT OR IGNORE INTO images VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                bytes(place),
                argument,
                bytes(path),
                found.size,
                f"{found.size} {found.modified}",
                found.problem,
                int(number[1]) if number else as_unicode(path.stem),
                self._shard.count == 1 or self._shard.holds(_shard_name(root, path, twin)),
                bytes(twin) if twin else None,
            ),
        )


@contextmanager
def list_images(selection: Selection, shard: Shard) -> Iterator[ImageList]:
    """A failure of the disk, in here or in the block, becomes a message."""
    try:
        if missing := [str(path) for path in selection.paths if not (path.exists() or path.is_symlink())]:
            more = f" (and {len(missing) - 1:,} more)" if len(missing) > 1 else ""
            raise UnicapError(f"There is no file or folder {missing[0]}{more}.")
        # SQLite keeps a database with no name in a temporary file, which not even a kill leaves behind.
        with closing(sqlite3.connect("")) as scratch:
            yield ImageList(scratch, selection, shard)
    except BrokenPipeError:
        raise  # The reader has had enough; the command line ends quietly.
    except (OSError, sqlite3.Error) as error:
        raise UnicapError(f"The run cannot go on: {error}.") from error


def _shard_name(root: Path, path: Path, twin: Path | None) -> str:
    """The path below the argument, which is the same wherever a library is mounted. Twins share one."""
    below = Path(path.name) if path == root else path.relative_to(root)
    return (below.with_name(twin.name) if twin else below).as_posix()


def _image_file(
    raw: bytes, place: bytes, size: int, stamp: str, problem: str | None, image_id: int | str, shared: bool
) -> ImageFile:
    path = os.fsdecode(raw)
    unique_id = as_unicode(path) if shared else image_id
    return ImageFile(Path(path), Path(os.fsdecode(place)), size, stamp, problem, unique_id)
