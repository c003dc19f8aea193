"""From delimited lines to cells, forgiving the quotes that people type."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

from unicap.train.sources.locating import is_image_name

# Tab is first so that a table of one column keeps its commas.
DELIMITERS = "\t,;|"
_MOST_LINES_IN_A_ROW = 50


def split_records(lines: Iterator[tuple[int, str]], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Quoted cells may span lines, but a stray quote must not swallow the rows below it."""
    ahead: deque[tuple[int, str]] = deque()
    while True:
        ahead.extend(islice(lines, _MOST_LINES_IN_A_ROW - len(ahead)))
        if not ahead:
            return
        number, line = ahead[0]
        cells, used = None, 1
        if '"' in line:
            cells, used = _parse_quoted((text + "\n" for _, text in ahead), delimiter)
        spanned = [text for _, text in islice(ahead, 1, used)]
        if cells is None or any(
            is_image_name(cell) for text in spanned for cell in _leading(text, delimiter)
        ):
            cells, used = split_line(line, delimiter), 1
        for _ in range(used):
            ahead.popleft()
        yield number, cells


def _leading(line: str, delimiter: str) -> list[str]:
    """The cells before a line's first quote. An image's name there shows that the line is a row itself."""
    return line.partition('"')[0].split(delimiter)[:-1]


def _parse_quoted(lines: Iterable[str], delimiter: str) -> tuple[list[str] | None, int]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return None, 1


def split_line(line: str, delimiter: str) -> list[str]:
    """One line's cells. Quotes that do not follow CSV's rules are part of the text."""
    if '"' not in line:
        return line.split(delimiter)
    unpadded = re.sub(f'" +(?={re.escape(delimiter)}|$)', '"', line)
    return _parse_quoted([unpadded], delimiter)[0] or line.split(delimiter)
