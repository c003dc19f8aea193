"""Sources of shards, and the captions in those of WebDataset."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from unicap.model.contract.errors import DataError
from unicap.model.shards.finding import PARQUET, TAR_SUFFIXES, find_shards, is_hidden
from unicap.model.shards.record import Record
from unicap.model.shards.tar import read_tar
from unicap.train.sources.captions import clean_captions, why_no_caption
from unicap.train.sources.columns import fold, usual_caption_columns
from unicap.train.sources.decoding import decode
from unicap.train.sources.formats.shard_pictures import with_picture
from unicap.train.sources.selection import RowFilter
from unicap.train.sources.source import Sample, Skipped, Source


def read_shards(source: Source) -> Iterator[Sample | Skipped]:
    shards = find_shards(source.path)
    if all(shard.is_parquet for shard in shards):
        from unicap.train.sources.formats.parquet import read_parquet_shards  # pyarrow is an extra.

        yield from read_parquet_shards(source, shards)
        return
    if source.path.is_dir():
        shards = [shard for shard in shards if not shard.is_parquet]
    others = [shard for shard in shards if not shard.name.lower().endswith(TAR_SUFFIXES)]
    if others and source.format == "auto":
        raise DataError(
            f"{source.path} matches {others[0]}, but a pattern can only name tar shards, or only Parquet "
            f"files. End it in .tar or {PARQUET}, or give each caption file a source of its own."
        )
    selection = RowFilter(source)
    for shard in shards:
        faults: list[str] = []
        for record in read_tar(shard, faults, source.image_column):
            if result := _sample(f"{shard}:{record.key}", record, source, selection):
                yield result
        yield from (Skipped(str(shard), fault) for fault in faults)
    selection.check_matched(source.path)


def has_shards(folder: Path, suffixes: str | tuple[str, ...]) -> bool:
    return any(file.name.lower().endswith(suffixes) and not is_hidden(file.name) for file in folder.iterdir())


def holds_results(path: Path) -> bool:
    """Whether `unicap dataset` wrote any of its files. What cannot be read is reported by reading it."""
    with suppress(DataError):
        for shard in find_shards(path):
            with suppress(DataError):
                if shard.is_parquet:
                    from unicap.model.shards.provenance import read_provenance  # pyarrow is an extra.

                    if read_provenance(shard):
                        return True
    return False


def _sample(key: str, members: Record, source: Source, selection: RowFilter) -> Sample | Skipped | None:
    """None for a sample that `where` or `split` leaves out."""
    files = members.files

    def read(suffix: str) -> str:
        return decode(files[suffix], key, source.encoding)

    uses_record = "txt" not in files or source.caption_column or source.where or source.splits
    try:
        record = json.loads(read("json")) if uses_record and "json" in files else {}
        fields = {fold(name): value for name, value in record.items()} if isinstance(record, dict) else {}
        if not selection.keeps(fields):
            return None
        suffix = (source.caption_column or "txt").lower()
        names = [fold(source.caption_column)] if source.caption_column else usual_caption_columns(fields)
        text = read(suffix) if suffix in files else [fields[name] for name in names if name in fields] or None
    except json.JSONDecodeError as error:
        return Skipped(key, f"its .json member is not valid JSON: {error.msg}")
    except DataError as error:
        return Skipped(key, str(error))

    if text is None:
        wanted = source.caption_column or "caption"
        return Skipped(key, f"no {wanted} is next to it in the shard, as a member or in its .json")
    if not (captions := clean_captions(text)):
        return Skipped(key, why_no_caption(text))
    return Sample(key, captions, None) if source.image_column == "" else with_picture(key, captions, members)
