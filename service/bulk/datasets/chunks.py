"""The first step, which needs no model: from a shard to chunks of pictures."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from unicap.model.api.client import Failure
from unicap.model.contract.errors import DataError, ImageError
from unicap.model.images import decode_image
from unicap.model.shards.bars import without_bars
from unicap.model.shards.finding import Place, reaching
from unicap.model.shards.reading import read_shard
from unicap.model.shards.record import Record
from unicap.model.text.escaping import as_unicode
from unicap.service.bulk.datasets.job import Job
from unicap.service.core.decoding import Decoded
from unicap.service.core.errors import Fault, as_service_error

_MOST_CHUNK_BYTES = 32 * 2**20


@dataclass(frozen=True)
class Item:
    key: str
    image: bytes | Failure
    original: str | None  # Its caption in --score-column.


@dataclass(frozen=True)
class Position:
    """Where a chunk belongs. Only a shard's last has a `fingerprint`, or else a `fault`."""

    shard: str  # The name of its result.
    number: int
    fingerprint: str | None = None
    fault: str | None = None


@dataclass(frozen=True)
class Chunk:
    position: Position
    items: list[Item]


def read_chunks(name: str, shard: Place, job: Job, size: int) -> Iterator[Chunk]:
    """Always at least one, and the same ones every time, which Ray relies on to repeat a task."""
    faults, items, held, position = list[str](), list[Item](), 0, Position(name, 0)
    try:
        with reaching(shard):
            fingerprint = shard.fingerprint()
        for record in _records(shard, job, faults):
            if faults:
                break
            if len(items) == size or held > _MOST_CHUNK_BYTES:
                yield Chunk(position, items)
                items, held, position = [], 0, Position(name, position.number + 1)
            items.append(item := _item(record, job))
            held += len(item.image) if isinstance(item.image, bytes) else 0
    except DataError as error:
        faults.append(str(error))
    if faults:
        yield Chunk(replace(position, fault=faults[0]), [])
    else:
        yield Chunk(replace(position, fingerprint=fingerprint), items)


def decoded(chunk: Chunk, job: Job) -> Chunk:
    def decode(image: bytes) -> Decoded | Failure:
        try:
            ready = Decoded(image)
            ready.pixels = decode_image(image, job.model.preprocessing, job.limits)
        except ImageError as error:
            failure = as_service_error(error)
            return Failure(failure.fault.code, failure.detail)
        return ready

    items = (
        replace(one, image=decode(one.image)) if isinstance(one.image, bytes) else one for one in chunk.items
    )
    return Chunk(chunk.position, list(items))


def check_columns(shard: Place, job: Job) -> None:
    """Refuses, before the model loads, a name that is misspelt: it would spoil every row."""
    faults, seen = list[str](), dict[str, None]()
    no_picture, no_caption = True, bool(job.score_column)
    for record in _records(shard, job, faults):
        no_picture &= not any(name in record.files for name in record.pictures)
        no_caption &= job.score_column not in (names := [*record.files, *record.fields()])
        if not (no_picture or no_caption):
            return
        seen |= dict.fromkeys(names if len(seen) < 30 else ())
    if seen and not faults:
        lacks = job.image_column or "picture" if no_picture else job.score_column
        flag = "--image-column" if no_picture else "--score-column"
        raise DataError(f"No sample of {shard} has a {lacks} ({flag}). They have: {', '.join(seen)}.")


def _records(shard: Place, job: Job, faults: list[str]) -> Iterator[Record]:
    for record in read_shard(shard, faults, job.image_column, job.limits.max_bytes + 1):
        if shard.is_parquet and not record.pictures:
            raise DataError(
                f"{shard} has no column of pictures. If it lists URLs, fetch them with img2dataset."
            )
        yield record


def _item(record: Record, job: Job) -> Item:
    fields, original = record.fields(), None
    if name := job.score_column:
        text = record.files[name].decode("utf-8-sig", "replace") if name in record.files else fields.get(name)
        text = text[0] if isinstance(text, list) and text else text
        original = as_unicode(text.strip()) or None if isinstance(text, str) else None
    return Item(as_unicode(record.key), _picture(record, fields, job), original)


def _picture(record: Record, fields: dict[str, object], job: Job) -> bytes | Failure:
    try:
        image = record.picture()
    except DataError as error:
        return Failure("no_image", f"The sample cannot be used: {error}.")
    if len(image) > job.limits.max_bytes:
        detail = f"The file has more than {job.limits.max_bytes:,} bytes (--max-image-bytes)."
        return Failure(Fault.TOO_LARGE.code, detail)
    return without_bars(image, fields, "BMP")
