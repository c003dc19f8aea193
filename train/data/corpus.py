"""An on-disk index of a run's examples, so that memory does not grow with the data."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from unicap.model.bundle.folder import SourceRecord
from unicap.model.contract.errors import DataError
from unicap.model.text.escaping import as_unicode
from unicap.train.sources import Sample, Skipped

_SCHEMA = """
    CREATE TABLE IF NOT EXISTS sources (
        id INTEGER PRIMARY KEY, name TEXT, style TEXT, images INTEGER, captions INTEGER);
    CREATE TABLE IF NOT EXISTS examples (
        source INTEGER, row INTEGER, image BLOB, caption TEXT, PRIMARY KEY (source, row)) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS by_image ON examples (source, image) WHERE image IS NOT NULL;
    CREATE TABLE IF NOT EXISTS pictures (image BLOB PRIMARY KEY, path BLOB, data BLOB);
    CREATE TABLE IF NOT EXISTS objects (source INTEGER, image BLOB, names TEXT, PRIMARY KEY (source, image));
    CREATE TABLE IF NOT EXISTS skipped (source INTEGER, key BLOB, reason BLOB);
"""


@dataclass(frozen=True)
class Example:
    image: bytes | None  # The digest of the image's bytes; None for a caption alone.
    caption: str
    style: str


@dataclass(frozen=True)
class Checked:
    """A sample whose image, if it has one, is known to be usable."""

    sample: Sample
    digest: bytes | None
    objects: list[str] | None = None  # What the image holds, if that is known.


class Corpus:
    """Sources are numbered by the caller. Each is added in one transaction."""

    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(path, timeout=600)
        self._db.executescript(_SCHEMA)

    def has(self, source: int) -> bool:
        return self._db.execute("SELECT 1 FROM sources WHERE id = ?", (source,)).fetchone() is not None

    def add(
        self, source: int, name: str, style: str, items: Iterable[Checked | Skipped], keep_pictures: bool
    ) -> None:
        images = captions = 0
        problem = "it is empty"
        with self._db:
            for item in items:
                if isinstance(item, Skipped):
                    problem = f"{item.key}: {item.reason}"
                    row = (source, as_unicode(item.key).encode(), as_unicode(item.reason).encode())
                    self._db.execute("INSERT INTO skipped VALUES (?, ?, ?)", row)
                    continue
                rows = [(source, captions + at, item.digest, t) for at, t in enumerate(item.sample.captions)]
                self._db.executemany("INSERT INTO examples VALUES (?, ?, ?, ?)", rows)
                captions += len(rows)
                if item.digest is not None:
                    images += 1
                    if item.objects is not None:
                        labels = (source, item.digest, json.dumps(item.objects))
                        self._db.execute("INSERT OR IGNORE INTO objects VALUES (?, ?, ?)", labels)
                    if keep_pictures:
                        self._keep(item.digest, item.sample)
            if not captions:
                raise DataError(f"The source {name} has no usable sample ({problem}).")
            totals = (source, name, style, images, captions)
            self._db.execute("INSERT INTO sources VALUES (?, ?, ?, ?, ?)", totals)

    def record(self, source: int) -> SourceRecord:
        query = "SELECT name, style, images, captions FROM sources WHERE id = ?"
        name, style, images, captions = self._db.execute(query, (source,)).fetchone()
        return SourceRecord(name=name, style=style, images=images, captions=captions)

    def example(self, source: int, row: int) -> Example:
        query = """SELECT image, caption, style FROM examples JOIN sources ON id = source
                   WHERE source = ? AND row = ?"""
        return Example(*self._db.execute(query, (source, row)).fetchone())

    def all(self, source: int) -> Iterator[Example]:
        return (self.example(source, row) for row in range(self.record(source).captions))

    def spread(self, sources: Sequence[int], count: int) -> Iterator[Example]:
        return (self.example(*pick) for pick in self.spread_rows(sources, count))

    def spread_rows(self, sources: Sequence[int], count: int) -> Iterator[tuple[int, int]]:
        """About `count` (source, row) pairs at most, evenly spaced through the sources."""
        sizes = {source: self.record(source).captions for source in sources}
        stride = -(-sum(sizes.values()) // count)
        return ((source, row) for source, size in sizes.items() for row in range(0, size, stride))

    def images(self, source: int) -> Iterator[tuple[bytes, list[str]]]:
        """Each image of a source with all its captions."""
        query = "SELECT DISTINCT image FROM examples WHERE source = ? AND image IS NOT NULL"
        for (digest,) in self._db.execute(query, (source,)):
            yield digest, self.references(source, digest)

    def references(self, source: int, digest: bytes) -> list[str]:
        query = "SELECT caption FROM examples INDEXED BY by_image WHERE source = ? AND image = ?"
        return [caption for (caption,) in self._db.execute(query, (source, digest))]

    def objects(self, source: int, digest: bytes | None) -> list[str] | None:
        query = "SELECT names FROM objects WHERE source = ? AND image = ?"
        found = self._db.execute(query, (source, digest)).fetchone()
        return json.loads(found[0]) if found else None

    def picture(self, digest: bytes) -> bytes:
        path, data = self._db.execute("SELECT path, data FROM pictures WHERE image = ?", (digest,)).fetchone()
        return Sample(digest.hex(), (), data if path is None else Path(os.fsdecode(path))).read_image()

    def skipped(self, source: int) -> Iterator[Skipped]:
        for key, reason in self._db.execute("SELECT key, reason FROM skipped WHERE source = ?", (source,)):
            yield Skipped(key.decode(errors="backslashreplace"), reason.decode(errors="backslashreplace"))

    def close(self) -> None:
        self._db.close()

    def _keep(self, digest: bytes, sample: Sample) -> None:
        image = sample.image
        place = (os.fsencode(image.resolve()), None) if isinstance(image, Path) else (None, image)
        self._db.execute("INSERT OR IGNORE INTO pictures VALUES (?, ?, ?)", (digest, *place))
