"""Parquet files: of pictures, of names of pictures, or of `unicap dataset`'s captions for a shard."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from unicap.model.contract.errors import DataError
from unicap.model.shards.finding import Place, reaching
from unicap.model.shards.parquet import read_parquet
from unicap.model.shards.provenance import Provenance, read_provenance
from unicap.model.shards.reading import read_shard
from unicap.model.shards.record import Record
from unicap.train.sources.captions import clean_captions, why_no_caption
from unicap.train.sources.columns import caption_columns, fold
from unicap.train.sources.formats.shard_pictures import with_picture
from unicap.train.sources.rows import Row, read_rows
from unicap.train.sources.selection import HELD_OUT, RowFilter
from unicap.train.sources.source import Sample, Skipped, Source


def read_parquet_shards(source: Source, shards: Sequence[Place]) -> Iterator[Sample | Skipped]:
    source, shards = _of_splits(source, shards)
    selection, selected = RowFilter(source), False
    for shard in shards:
        faults: list[str] = []
        rows = read_parquet(shard, faults, source.image_column)
        if first := next(rows, None):
            rows, made = chain([first], rows), read_provenance(shard)
            if source.image_column == "" or first.pictures or made:
                selected = True
                pairs = (
                    zip(rows, _captioned(shard, made, source, faults), strict=False)
                    if made and source.image_column != ""
                    else ((row, row) for row in rows)
                )
                yield from _samples(shard, first, pairs, source, selection)
            else:
                table = source.model_copy(update={"path": Path(shard.path)})
                yield from read_rows(table, (Row(f"{shard}:{row.key}", row.cells) for row in rows))
        yield from (Skipped(str(shard), fault) for fault in faults)
    if selected:
        selection.check_matched(source.path)


def _of_splits(source: Source, shards: Sequence[Place]) -> tuple[Source, Sequence[Place]]:
    """Hugging Face keeps all splits in one folder, as train-00000-of-00002.parquet and so on."""
    splits = [re.split(r"-\d+-of-\d+", shard.stem.lower())[0] for shard in shards]
    wanted = {split.lower() for split in source.splits}
    if wanted and wanted <= set(splits):
        chosen = [shard for shard, split in zip(shards, splits, strict=True) if split in wanted]
        return source.model_copy(update={"split": None}), chosen
    if not wanted and "train" in splits and HELD_OUT.intersection(splits):
        listed = ", ".join(sorted(set(splits)))
        raise DataError(f'{source.path} has the splits {listed}. Choose, as in split = "train".')
    return source, shards


def _captioned(result: Place, made: Provenance, source: Source, faults: list[str]) -> Iterator[Record]:
    """The samples that a result's rows tell of, in the same order. Only this machine's files are read."""
    folder, named = Path(result.path).parent, Path(made.shard)
    places = [folder / named]
    if source.images:  # The shard's own folders count too, since two folders may each have a 00000.tar.
        places = [source.images.joinpath(*named.parts[start:]) for start in range(len(named.parts))]
    for shard in (Place.at(path.parent.resolve() / path.name) for path in places if path.is_file()):
        with reaching(shard):
            if shard.fingerprint() == made.fingerprint:
                return read_shard(shard, faults, made.run.get("image_column"))
    raise DataError(
        f"{result} holds captions of {made.shard}, which is not on this machine or has changed. "
        "Set `images` to a folder that holds those shards."
    )


def _samples(
    shard: Place, first: Record, pairs: Iterator[tuple[Record, Record]], source: Source, selection: RowFilter
) -> Iterator[Sample | Skipped]:
    """Each pair is a row, and the record that holds its picture."""
    names = {fold(name): name for name in first.fields()}
    columns = caption_columns(source, Path(shard.path), names)
    selection.check_columns(Path(shard.path), names)
    for row, pictured in pairs:
        key, cells = f"{shard}:{row.key}", {fold(name): value for name, value in row.fields().items()}
        if not selection.keeps(cells):
            continue
        values = [cells.get(name) for name in columns]
        if row is not pictured and cells["error"]:
            yield Skipped(key, cells["error"])
        elif not (captions := clean_captions(values)):
            yield Skipped(key, why_no_caption(values[0]))
        else:
            yield (
                Sample(key, captions, None)
                if source.image_column == ""
                else with_picture(key, captions, pictured)
            )
