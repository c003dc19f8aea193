"""How an image's outcome is written in each format."""

import base64
import csv
import io
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from model.api.client import Failure
from model.api.reply import CaptionReply
from model.text.escaping import as_cell, as_line, as_unicode
from service.bulk.job import Format
from service.bulk.listing import ImageFile

_COLUMNS = ("path", "caption", "style", "confidence", "keywords", "alternatives", "model", "error")


@dataclass(frozen=True)
class Layout:
    """A whole output is the header, the rows with the separator between them, and the footer."""

    row: Callable[[ImageFile, CaptionReply | Failure], str]  # Empty if the format has no place for it.
    header: str = ""
    separator: str = ""
    footer: str = ""


def layout_of(kind: Format, bare: bool = False) -> Layout:
    """`bare` leaves the path out of plain text."""
    match kind:
        case Format.TEXT:
            return Layout(_bare_text if bare else _text)
        case Format.JSONL:
            return Layout(_json_line)
        case Format.CSV:
            return Layout(_csv_row, header=",".join(_COLUMNS) + "\n")
        case Format.COCO:
            return Layout(_coco_entry, header="[\n", separator=",", footer="]\n")


def _captions(outcome: CaptionReply | Failure) -> list[str]:
    if isinstance(outcome, Failure):
        return []
    return [outcome.caption, *(one.caption for one in outcome.alternatives)]


def _bare_text(item: ImageFile, outcome: CaptionReply | Failure) -> str:
    return "".join(f"{as_line(caption)}\n" for caption in _captions(outcome))


def _text(item: ImageFile, outcome: CaptionReply | Failure) -> str:
    return "".join(f"{as_line(str(item.path))}\t{as_line(caption)}\n" for caption in _captions(outcome))


def _json_line(item: ImageFile, outcome: CaptionReply | Failure) -> str:
    names = {"path": as_unicode(str(item.path))}
    if names["path"] != str(item.path):
        names["path_base64"] = base64.b64encode(bytes(item.path)).decode()
    if isinstance(outcome, Failure):
        return json.dumps(names | {"error": outcome.detail, "code": outcome.code}) + "\n"
    return json.dumps(names | outcome.model_dump(mode="json")) + "\n"


def _csv_row(item: ImageFile, outcome: CaptionReply | Failure) -> str:
    if isinstance(outcome, Failure):
        return _cells([str(item.path), *[""] * (len(_COLUMNS) - 2), outcome.detail])
    keywords = ", ".join(one.word for one in outcome.keywords)
    alternatives = " | ".join(one.caption for one in outcome.alternatives)
    described = [outcome.caption, outcome.style, str(round(outcome.confidence, 3)), keywords, alternatives]
    return _cells([str(item.path), *described, outcome.model, ""])


def _cells(values: Sequence[str]) -> str:
    row = io.StringIO()
    csv.writer(row, quoting=csv.QUOTE_ALL, lineterminator="\n").writerow(map(as_cell, values))
    return row.getvalue()


def _coco_entry(item: ImageFile, outcome: CaptionReply | Failure) -> str:
    if isinstance(outcome, Failure):
        return ""
    entry = {"image_id": item.image_id, "caption": outcome.caption, "file_name": as_unicode(str(item.path))}
    return json.dumps(entry) + "\n"
