"""A shard's picture, as training takes it."""

from unicap.model.contract.errors import DataError
from unicap.model.shards.bars import without_bars
from unicap.model.shards.record import Record
from unicap.train.sources.source import Sample, Skipped


def with_picture(key: str, captions: tuple[str, ...], record: Record) -> Sample | Skipped:
    try:
        return Sample(key, captions, without_bars(record.picture(), record.fields(), "PNG"))
    except DataError as error:
        return Skipped(key, str(error))
