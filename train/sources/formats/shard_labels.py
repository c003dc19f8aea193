"""What `unicap-train label` writes for shards: rows that name a shard, and a sample by its place and key."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from unicap.model.shards.finding import Place
from unicap.model.shards.reading import read_shard
from unicap.train.sources.captions import clean_captions, why_no_caption
from unicap.train.sources.formats.shard_pictures import with_picture
from unicap.train.sources.rows import Row
from unicap.train.sources.selection import RowFilter
from unicap.train.sources.source import MODEL_LABELLED, Sample, Skipped, Source


def labels_shards(first: Row | Skipped | None) -> bool:
    return isinstance(first, Row) and first.cells.get("origin") == MODEL_LABELLED and "shard" in first.cells


def read_shard_labels(source: Source, rows: Iterable[Row | Skipped]) -> Iterator[Sample | Skipped]:
    selection = RowFilter(source)
    kept = (row for row in rows if isinstance(row, Skipped) or selection.keeps(row.cells))
    for name, group in groupby(kept, lambda row: isinstance(row, Row) and str(row.cells.get("shard"))):
        wanted = {}
        for row in group:
            if isinstance(row, Skipped):
                yield row
            else:
                wanted[str(row.cells.get("row")), str(row.cells.get("key"))] = row
        if not name:
            continue
        path = source.path.resolve().parent / name
        shard, faults = Place.at(source.images / path.name if source.images else path), list[str]()
        for number, record in enumerate(read_shard(shard, faults)):
            if found := wanted.pop((str(number), record.key), None):
                captions = clean_captions(text := found.cells.get("captions"))
                yield (
                    with_picture(found.place, captions, record)
                    if captions
                    else Skipped(found.place, why_no_caption(text))
                )
        reason = faults[0] if faults else "the sample is no longer in its place"
        yield from (Skipped(row.place, f"{shard}: {reason}") for row in wanted.values())
    selection.check_matched(source.path)
