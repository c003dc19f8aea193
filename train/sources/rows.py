"""From rows with named columns, whatever file they came from, to samples."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from unicap.model.contract.errors import DataError
from unicap.train.sources.captions import clean_captions, why_no_caption
from unicap.train.sources.columns import caption_columns, fold, image_column
from unicap.train.sources.grouping import Pair, group_by_image
from unicap.train.sources.locating import is_url
from unicap.train.sources.selection import RowFilter, fold_value
from unicap.train.sources.source import Sample, Skipped, Source

_ROWS_TO_INSPECT = 200


@dataclass(frozen=True, slots=True)
class Row:
    place: str
    cells: Mapping[str, Any]


def read_rows(source: Source, rows: Iterable[Row | Skipped]) -> Iterator[Sample | Skipped]:
    file = source.path
    rows = iter(rows)
    head = list(islice(rows, _ROWS_TO_INSPECT))
    sound = [row for row in head if isinstance(row, Row)]
    if not head:
        return
    if not sound:
        fault = next(row for row in head if isinstance(row, Skipped))
        raise DataError(
            f"{file} does not start with any usable row ({fault.key}: {fault.reason}). "
            "Correct the file, or set `format`."
        )

    spellings = {name: fold(name) for row in sound for name in row.cells}
    names = {folded: name for name, folded in spellings.items()}

    def folded(row: Row) -> dict[str, object]:
        return {spellings.get(name) or fold(name): value for name, value in row.cells.items()}

    captions = caption_columns(source, file, names)
    others = {name: spelt for name, spelt in names.items() if source.image_column or name not in captions}
    image = image_column(source, file, others, [folded(row) for row in sound])
    selection = RowFilter(source)
    selection.check_columns(file, names)

    def pairs() -> Iterator[Pair | Skipped]:
        for row in chain(head, rows):
            if isinstance(row, Skipped):
                yield row
            elif selection.keeps(cells := folded(row)):
                yield _pair(row.place, cells, captions, image)
        selection.check_matched(file)

    if image is not None:
        yield from group_by_image(pairs(), file, source.images)
        return
    for pair in pairs():
        yield pair if isinstance(pair, Skipped) else Sample(pair.place, pair.captions, None)


def _pair(
    place: str, cells: Mapping[str, object], caption_names: Sequence[str], image: str | None
) -> Pair | Skipped:
    values = [cells.get(name) for name in caption_names]
    if not (captions := clean_captions(values)):
        return Skipped(place, why_no_caption(values[0]))
    if image is None:
        return Pair(place, "", captions)
    value = cells.get(image)
    if isinstance(value, dict):  # the datasets library exports an image as {"bytes": ..., "path": ...}
        value = value.get("path")
    if not isinstance(value, str | int) or not (name := str(value).strip()):
        return Skipped(place, "the row names no image")
    if is_url(name):
        return Skipped(place, f"the image {name} is a URL, and unicap downloads nothing")
    return Pair(place, name, captions, fold_value(cells.get("edited")) == "true")
