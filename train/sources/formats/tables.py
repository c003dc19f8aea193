"""CSV, TSV and their relatives, as spreadsheets and people write them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

from unicap.model.contract.errors import DataError
from unicap.train.sources.columns import IMAGE_NAMES, fold, usual_caption_columns
from unicap.train.sources.decoding import first_lines, read_lines
from unicap.train.sources.formats.cells import DELIMITERS, split_line, split_records
from unicap.train.sources.locating import is_image_name, is_url
from unicap.train.sources.rows import Row, read_rows
from unicap.train.sources.source import Sample, Skipped, Source

# The page and `unicap caption` put ' before a cell that a spreadsheet would take for a formula.
_GUARD = re.compile(r"""^'(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")


@dataclass(frozen=True, slots=True)
class Header:
    line: int
    delimiter: str
    names: Sequence[str]


def read_table(source: Source) -> Iterator[Sample | Skipped]:
    head = first_lines(source.path, source.encoding)
    if not head:
        return
    if not (header := _find_header(source, head)):
        header, source = _number_columns(source, head)
    if not any(header.names):
        return
    folded = [fold(name) for name in header.names]
    for name in chain(usual_caption_columns(folded), *IMAGE_NAMES, _named_columns(source)):
        if folded.count(name) > 1:
            raise DataError(f"{source.path}:{header.line} has two columns named {name}. Rename one of them.")
    yield from read_rows(source, _rows(source, header))


def looks_like_table(source: Source, head: Sequence[tuple[int, str]]) -> bool:
    """Whether a file whose name does not tell has columns, rather than one caption a line."""
    header = _find_header(source, head)
    if header and header.line == head[0][0] and all(len(name.split()) <= 2 for name in header.names):
        return True
    naming_images = sum(
        any(is_image_name(cell) or is_url(cell) for each in DELIMITERS for cell in split_line(line, each))
        for _, line in head
    )
    return 2 * naming_images >= len(head)


def _find_header(source: Source, lines: Iterable[tuple[int, str]]) -> Header | None:
    """The line that reads most like a header. It need not be the first: titles and notes may precede it."""
    image_names = {*chain(*IMAGE_NAMES), fold(source.image_column or "image")}
    best, best_rank = None, (False, False)
    for number, line in lines:
        readings = [(delimiter, split_line(line, delimiter)) for delimiter in DELIMITERS]
        readings.sort(key=lambda reading: -len(reading[1]))
        if any(is_image_name(cell) for _, cells in readings for cell in cells):
            # The data has begun. A lone word above several columns was their title.
            return best if best and (len(best.names) > 1 or len(readings[0][1]) == 1) else None
        for delimiter, cells in readings:
            names = [fold(cell) for cell in cells if cell.strip()]
            named = fold(source.caption_column) in names if source.caption_column else False
            if named or usual_caption_columns(names):
                rank = (not image_names.isdisjoint(names), len(names) > 1)
                # A caption such as "a poster, text, logo" must not unseat the header of one column.
                if best is None or (rank > best_rank and (rank[0] or f"{delimiter} " not in line)):
                    best, best_rank = Header(number, delimiter, [cell.strip() for cell in cells]), rank
                break
    return best


def _number_columns(source: Source, head: Sequence[tuple[int, str]]) -> tuple[Header, Source]:
    """For a table with no usual header: its first line names the columns, unless it is already data."""
    delimiter = max(DELIMITERS, key=lambda each: sum(len(split_line(line, each)) > 1 for _, line in head))
    rows = [(number, split_line(line, delimiter)) for number, line in head]
    number, cells = next((row for row in rows if sum(map(bool, row[1])) > 1), rows[0])
    if not any(is_image_name(cell) or is_url(cell) for cell in cells):
        return Header(number, delimiter, [cell.strip() for cell in cells]), source
    header = Header(number - 1, delimiter, [str(column) for column in range(1, len(cells) + 1)])
    rest = [
        name
        for name, cell in zip(header.names, cells, strict=True)
        if cell.strip() and not is_image_name(cell) and not is_url(cell) and not cell.strip().isdigit()
    ]
    if source.caption_column:
        return header, source
    if len(rest) != 1:
        raise DataError(
            f"{source.path} has no header, and it is not clear which column holds the captions. "
            'Add a header such as "image,caption", or give the column\'s number, as in caption_column = "2".'
        )
    return header, source.model_copy(update={"caption_column": rest[0]})


def _named_columns(source: Source) -> list[str]:
    return [fold(name) for name in (source.caption_column, source.image_column, *source.where) if name]


def _rows(source: Source, header: Header) -> Iterator[Row | Skipped]:
    names = [name or str(column) for column, name in enumerate(header.names, 1)]
    width = max(column for column, name in enumerate(header.names, 1) if name)
    lines = (line for line in read_lines(source.path, source.encoding) if line[0] > header.line)
    for number, cells in split_records(lines, header.delimiter):
        place = f"{source.path}:{number}"
        cells = [_GUARD.sub("", cell.strip()).strip() for cell in cells]
        if not any(cells) or cells == header.names:  # files that were joined repeat their header
            continue
        if any(cells[width:]):
            yield Skipped(
                place,
                f"the row has more cells than the header; put quotes around text with {header.delimiter!r}",
            )
        else:
            yield Row(place, dict(zip_longest(names, cells[: len(names)], fillvalue="")))
