"""A shard's samples, whichever format it has."""

from collections.abc import Iterator

from unicap.model.shards.finding import Place
from unicap.model.shards.record import Record
from unicap.model.shards.tar import read_tar


def read_shard(
    shard: Place, faults: list[str], image_column: str | None = None, most_bytes: int = -1
) -> Iterator[Record]:
    """In the shard's order. If `faults` is still empty after the last, those were all of them."""
    if not shard.is_parquet:
        return read_tar(shard, faults, image_column, most_bytes)
    from unicap.model.shards.parquet import read_parquet  # pyarrow is an extra.

    return read_parquet(shard, faults, image_column)
