"""Formats with one record a line: JSON Lines, Flickr token files, Flickr30k Entities and plain captions."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from unicap.model.contract.boxes import union
from unicap.train.sources.captions import clean_captions, why_no_caption
from unicap.train.sources.decoding import read_lines
from unicap.train.sources.formats.cells import DELIMITERS, split_line
from unicap.train.sources.rows import Row
from unicap.train.sources.source import Sample, Skipped, Source

_MENTION = re.compile(r"\[/EN#(\d+)\S* ([^\]]*)\]")
_FLICKR_TOKEN = re.compile(r"([^\t,;|]+\.\w+)#\d+")
_FLICKR_WITH_SPACES = re.compile(r"([^\s,;|]+\.\w+)(?:#\d+)?:? +([^\t]+)")


def read_plain_text(source: Source) -> Iterator[Sample | Skipped]:
    for place, line in _filled_lines(source):
        captions = clean_captions(line)
        yield Sample(place, captions, None) if captions else Skipped(place, why_no_caption(line))


def json_rows(source: Source) -> Iterator[Row | Skipped]:
    for place, line in _filled_lines(source):
        try:
            record = json.loads(line.strip().removesuffix(","), strict=False)
        except json.JSONDecodeError as error:
            yield Skipped(place, f"not valid JSON: {error.msg} (column {error.colno})")
            continue
        yield Row(place, record) if isinstance(record, dict) else Skipped(place, "not a JSON object")


def flickr_rows(source: Source) -> Iterator[Row | Skipped]:
    for place, line in _filled_lines(source):
        if not line.strip(DELIMITERS + ' "'):
            continue
        if pair := _parse_flickr_line(line):
            yield Row(place, {"image": pair[0], "caption": pair[1]})
        else:
            yield Skipped(place, "the line is not of the form name.jpg#0<tab>caption")


def _parse_flickr_line(line: str) -> tuple[str, str] | None:
    """The image's name and its caption. A spreadsheet may have added quotes or changed the delimiter."""
    if match := _FLICKR_WITH_SPACES.fullmatch(line.strip()):
        return match[1], match[2]
    for delimiter in DELIMITERS:
        cells = [cell.strip() for cell in split_line(line, delimiter) if cell.strip()]
        images = [match[1] for cell in cells if (match := _FLICKR_TOKEN.fullmatch(cell))]
        texts = [cell for cell in cells if not _FLICKR_TOKEN.fullmatch(cell)]
        if len(images) == 1 and len(texts) <= 1:
            return images[0], "".join(texts)
    return None


def _filled_lines(source: Source) -> Iterator[tuple[str, str]]:
    # Old Windows programs end a file with Ctrl-Z.
    lines = read_lines(source.path, source.encoding)
    return ((f"{source.path}:{number}", line) for number, line in lines if line.strip().strip("\x1a"))


def entity_rows(source: Source) -> Iterator[Row | Skipped]:
    """Flickr30k Entities as JSON Lines, turned into captions whose phrases carry their boxes."""
    return (row if isinstance(row, Skipped) else _boxed(row) for row in json_rows(source))


def _boxed(row: Row) -> Row | Skipped:
    cells = row.cells
    try:
        captions = [_sentence(sentence, cells) for sentence in cells["sentences"]]
    except (KeyError, TypeError, ValueError, ZeroDivisionError):
        return Skipped(row.place, "the row needs sentences, boxes of four numbers, a width and a height")
    others = {name: value for name, value in cells.items() if name not in ("sentences", "boxes")}
    return Row(row.place, others | {"caption": captions})


def _sentence(sentence: str, cells: Mapping[str, Any]) -> str:
    """An entity has one box, around all of its own, at its first mention."""
    unmentioned, size = dict(cells["boxes"]), (cells["width"], cells["height"]) * 2

    def phrase(mention: re.Match[str]) -> str:
        if not (boxes := unmentioned.pop(mention[1], None)):
            return mention[2]
        edges = (f"{min(1, max(0, edge / side)):.3f}" for edge, side in zip(union(boxes), size, strict=True))
        return f"[{','.join(edges)} {mention[2]}]"

    return _MENTION.sub(phrase, sentence)
