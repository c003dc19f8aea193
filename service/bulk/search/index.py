"""The search index: a file in the cache folder for each encoder, with the vector of every photo it has seen.

Vectors are keyed by a photo's bytes, so one that is moved or copied is not encoded again.
"""

import asyncio
import hashlib
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from unicap.model.contract.arrays import Floats
from unicap.model.contract.errors import UnicapError
from unicap.model.runtime.files import default_cache_dir
from unicap.service.bulk.database import open_database
from unicap.service.bulk.finding.listing import ImageFile
from unicap.service.bulk.report import say

_FORMAT = 1
# No write-ahead log: shards on several machines may share the cache folder.
_SCHEMA = f"""
PRAGMA page_size = 16384;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS vectors (digest BLOB PRIMARY KEY, vector BLOB);
CREATE TABLE IF NOT EXISTS files (place BLOB PRIMARY KEY, stamp TEXT, digest BLOB) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS departed (digest BLOB PRIMARY KEY, since REAL) WITHOUT ROWID;
PRAGMA user_version = {_FORMAT};
COMMIT;
"""
_SAVE_EVERY_SECONDS = 5
_KEEP_DEPARTED_SECONDS = 30 * 24 * 3600  # A photo that left one folder may turn up in another.


def index_path(encoder: str) -> Path:
    return default_cache_dir() / "search" / f"{hashlib.sha256(encoder.encode()).hexdigest()[:16]}.sqlite"


async def digest_of(image: bytes) -> bytes:
    return (await asyncio.to_thread(hashlib.sha256, image)).digest()[:16]


class PhotoIndex:
    """Additions are saved every few seconds, so that other runs seldom wait and a kill costs little."""

    def __init__(self, db: sqlite3.Connection, clock: Callable[[], float]) -> None:
        self._db, self._clock = db, clock
        self._files: list[tuple[bytes, str, bytes]] = []
        self._vectors: dict[bytes, bytes] = {}
        self._saved = clock()

    def vector(self, item: ImageFile) -> bytes | None:
        """In float16, if the file is as it was when it was indexed."""
        query = "SELECT vector FROM files JOIN vectors USING (digest) WHERE place = ? AND stamp = ?"
        found = self._db.execute(query, (bytes(item.place), item.stamp)).fetchone()
        return found[0] if found else None

    def knows(self, digest: bytes) -> bool:
        query = "SELECT 1 FROM vectors WHERE digest = ?"
        return digest in self._vectors or self._db.execute(query, (digest,)).fetchone() is not None

    def add(self, item: ImageFile, digest: bytes, vector: Floats | None) -> None:
        """A digest that it `knows` needs no vector."""
        self._files.append((bytes(item.place), item.stamp, digest))
        if vector is not None:
            self._vectors[digest] = vector.astype("<f2").tobytes()
        if self._clock() - self._saved > _SAVE_EVERY_SECONDS:
            self.save()

    def save(self) -> None:
        files, vectors, self._files, self._vectors = self._files, self._vectors, [], {}
        with self._db:
            self._forget(place for place, _, _ in files)
            self._db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", vectors.items())
            self._db.executemany("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", files)
        self._saved = self._clock()

    def forget_missing(self, folders: Iterable[Path]) -> None:
        """Drops the files under these folders that are gone, and the vectors that have long had no file."""
        query, gone = "SELECT place FROM files WHERE place > ? AND place < ?", []
        for folder in folders:
            below = os.fsencode(os.path.join(folder.resolve(), ""))  # noqa: PTH118 (it ends in a separator)
            places = self._db.execute(query, (below, below[:-1] + bytes([below[-1] + 1]))).fetchall()
            gone += [place for (place,) in places if not os.path.lexists(place)]
        with self._db:
            self._forget(gone)
            self._db.execute("DELETE FROM departed WHERE digest IN (SELECT digest FROM files)")
            expired, long_ago = "FROM departed WHERE since < ?", (self._clock() - _KEEP_DEPARTED_SECONDS,)
            self._db.execute(f"DELETE FROM vectors WHERE digest IN (SELECT digest {expired})", long_ago)
            self._db.execute(f"DELETE {expired}", long_ago)

    def _forget(self, places: Iterable[bytes]) -> None:
        depart = "INSERT OR REPLACE INTO departed SELECT digest, ? FROM files WHERE place = ?"
        for place in places:
            self._db.execute(depart, (self._clock(), place))
            self._db.execute("DELETE FROM files WHERE place = ?", (place,))


@contextmanager
def open_index(encoder: str, clock: Callable[[], float] = time.time) -> Iterator[PhotoIndex]:
    path = index_path(encoder)
    with open_database(path, "index", 60, f"Another run holds the index {path}. Try again later.") as db:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version > _FORMAT:
            raise UnicapError(f"The index {path} is from a newer unicap. Delete it to start again.")
        if version == 0:
            db.executescript(_SCHEMA)
        index = PhotoIndex(db, clock)
        try:
            yield index
        finally:
            index.save()


class IndexFiller:
    """The index as captioning uses it: never a reason to stop, so it is opened only to save."""

    def __init__(self, encoder: str) -> None:
        self._encoder, self._broken, self._saved = encoder, False, time.monotonic()
        self._waiting: list[tuple[ImageFile, bytes, Floats]] = []

    async def add(self, item: ImageFile, image: bytes, vector: Floats) -> None:
        digest = await digest_of(image)
        self._waiting.append((item, digest, vector))
        if time.monotonic() - self._saved > _SAVE_EVERY_SECONDS:
            self.close()

    def close(self) -> None:
        waiting, self._waiting, self._saved = self._waiting, [], time.monotonic()
        try:
            if waiting and not self._broken:
                with open_index(self._encoder) as index:
                    for one in waiting:
                        index.add(*one)
        except UnicapError as error:
            self._broken = True
            say(f"Captioning goes on without filling the search index (--no-index): {error}")
