"""CLIP features on disk, so that each image and each text is encoded once.

Images are keyed by their bytes, so files may move and sources may overlap. Every write is a
transaction: a run that is killed loses at most the items that it was working on.
"""

import hashlib
import sqlite3
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from unicap.model.contract.arrays import Precision
from unicap.model.contract.errors import DataError
from unicap.model.encoders.features import ImageFeatures
from unicap.model.encoders.spec import ClipSpec
from unicap.model.encoders.store import graph_id

_FORMAT = 1
_SCHEMA = """
    PRAGMA synchronous=NORMAL;
    CREATE TABLE IF NOT EXISTS about (format INTEGER, encoder TEXT, label TEXT);
    CREATE TABLE IF NOT EXISTS images (digest BLOB PRIMARY KEY, vector BLOB, grid BLOB);
    CREATE TABLE IF NOT EXISTS texts (text TEXT PRIMARY KEY, vector BLOB);
    CREATE TABLE IF NOT EXISTS crops (key BLOB PRIMARY KEY, vector BLOB);
"""


def image_digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]


def cache_name(spec: ClipSpec, precision: Precision, grid_side: int | None) -> str:
    return f"{graph_id(spec, spec.available(precision))}-grid{grid_side or spec.grid_side}"


class FeatureCache:
    """Use it from one thread. Several processes may share the file."""

    def __init__(
        self, path: Path, spec: ClipSpec, precision: Precision, grid_side: int | None, shared: bool = False
    ) -> None:
        """A `shared` cache may be open on several machines, where SQLite's faster journal does not work."""
        self._path, self._grid_width, journal = path, spec.grid_width, "DELETE" if shared else "WAL"
        encoder = cache_name(spec, precision, grid_side)
        label = f"{spec.label}, {spec.available(precision)}, grid side {grid_side or spec.grid_side}"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(path, timeout=600, isolation_level=None)
            self._db.executescript(f"PRAGMA page_size=16384; PRAGMA journal_mode={journal}; {_SCHEMA}")
            first = "INSERT INTO about SELECT ?, ?, ? WHERE NOT EXISTS (SELECT 1 FROM about)"
            self._db.execute(first, (_FORMAT, encoder, label))
            version, made_with, made_label = self._db.execute("SELECT * FROM about").fetchone()
        except (OSError, sqlite3.Error) as error:
            raise DataError(f"Cannot open the feature cache {path}: {error}. Name another file.") from error
        if version > _FORMAT:
            raise DataError(
                f"The feature cache {path} is from a newer unicap. Upgrade, or name another file."
            )
        if made_with != encoder:
            raise DataError(
                f"The feature cache {path} was made with another encoder ({made_label}); "
                f"this run needs {label}. Name another file for the cache."
            )

    def has_image(self, digest: bytes) -> bool:
        return self._db.execute("SELECT 1 FROM images WHERE digest = ?", (digest,)).fetchone() is not None

    def put_images(self, digests: Sequence[bytes], features: ImageFeatures) -> None:
        self._put("images", digests, features.vector, features.grid)

    def images(self, digests: Sequence[bytes], device: torch.device) -> ImageFeatures:
        grid = self._get("SELECT grid FROM images WHERE digest = ?", digests, device)
        return ImageFeatures(grid.unflatten(1, (-1, self._grid_width)), self.vectors(digests, device))

    def vectors(self, digests: Sequence[bytes], device: torch.device) -> Tensor:
        return self._get("SELECT vector FROM images WHERE digest = ?", digests, device)

    def has_text(self, text: str) -> bool:
        return self._db.execute("SELECT 1 FROM texts WHERE text = ?", (text,)).fetchone() is not None

    def put_texts(self, texts: Sequence[str], vectors: Tensor) -> None:
        self._put("texts", texts, vectors)

    def texts(self, texts: Sequence[str], device: torch.device) -> Tensor:
        return self._get("SELECT vector FROM texts WHERE text = ?", texts, device)

    def has_crop(self, key: bytes) -> bool:
        return self._db.execute("SELECT 1 FROM crops WHERE key = ?", (key,)).fetchone() is not None

    def put_crops(self, keys: Sequence[bytes], vectors: Tensor) -> None:
        self._put("crops", keys, vectors)

    def crops(self, keys: Sequence[bytes], device: torch.device) -> Tensor:
        return self._get("SELECT vector FROM crops WHERE key = ?", keys, device)

    def close(self) -> None:
        self._db.close()

    def _put(self, table: str, keys: Sequence[bytes | str], *columns: Tensor) -> None:
        packed = ([row.tobytes() for row in column.half().cpu().numpy()] for column in columns)
        rows = list(zip(keys, *packed, strict=True))
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            self._db.executemany(f"INSERT OR IGNORE INTO {table} VALUES (?{', ?' * len(columns)})", rows)

    def _get(self, query: str, keys: Sequence[bytes | str], device: torch.device) -> Tensor:
        rows = [self._db.execute(query, (key,)).fetchone() for key in keys]
        if None in rows:
            raise DataError(
                f"The feature cache {self._path} lacks images that this run has read. Delete corpus.sqlite "
                "in the run's folder and run again: they are encoded anew, and the checkpoints are kept."
            )
        values = torch.frombuffer(bytearray().join(row[0] for row in rows), dtype=torch.float16)
        return values.to(device).view(len(rows), -1).float()
