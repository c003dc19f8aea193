"""The pictures to label: loose files, or the samples of shards."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from unicap.model.contract.errors import DataError
from unicap.model.shards.bars import without_bars
from unicap.model.shards.finding import SHARD_SUFFIXES, find_shards
from unicap.model.shards.reading import read_shard
from unicap.model.shards.record import Record
from unicap.train.sources.folder_index import open_index
from unicap.train.sources.formats.shards import has_shards
from unicap.train.sources.formats.sidecars import find_images


@dataclass(frozen=True)
class Picture:
    path: Path  # Its own, or its shard's.
    read: Callable[[], bytes]
    row: int | None = None  # Its place in the shard.
    key: str = ""

    def __str__(self) -> str:
        return str(self.path) if self.row is None else f"{self.path}:{self.key}"


def find_pictures(source: Path, on_fault: Callable[[str], None]) -> list[Picture] | Iterator[Picture]:
    """Shards are streamed, so their number of pictures is not known."""
    if source.is_dir():
        with open_index() as index:
            if found := [Picture(path, path.read_bytes) for path in find_images(source, index)]:
                return found
        if not has_shards(source, SHARD_SUFFIXES):
            raise DataError(f"{source} holds no pictures.")
    return _in_shards(source, on_fault)


def _in_shards(source: Path, on_fault: Callable[[str], None]) -> Iterator[Picture]:
    for shard in find_shards(source):
        faults: list[str] = []
        for row, record in enumerate(read_shard(shard, faults)):
            yield Picture(Path(shard.path), partial(_picture, record), row, record.key)
        for fault in faults:
            on_fault(f"{shard}: {fault}")


def _picture(record: Record) -> bytes:
    return without_bars(record.picture(), record.fields(), "BMP")
