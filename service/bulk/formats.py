"""How an image's outcome is written in each format."""

import base64
import csv
import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from unicap.model.api.client import Failure
from unicap.model.contract.reply import CaptionReply
from unicap.model.text.escaping import as_cell, as_line, as_unicode
from unicap.service.bulk.finding.listing import ImageFile
from unicap.service.bulk.job import Format

# A journal's version is its place in this list. New columns go at the end, so old rows only gain cells.
CSV_WIDTHS = (8, 13, 15)
COLUMNS = """path caption style confidence keywords alternatives model error kind text tags reliability
    details review written_by""".split()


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
            return Layout(partial(_text, bare))
        case Format.JSONL:
            return Layout(_json_line)
        case Format.CSV:
            return Layout(_csv_row, header=",".join(COLUMNS) + "\n")
        case Format.COCO:
            return Layout(_coco_entry, header="[\n", separator=",", footer="]\n")


def _text(bare: bool, item: ImageFile, outcome: CaptionReply | Failure) -> str:
    if isinstance(outcome, Failure):
        return ""
    start = "" if bare else f"{as_line(str(item.path))}\t"
    captions = [outcome.caption, *(one.caption for one in outcome.alternatives)]
    return "".join(f"{start}{as_line(caption)}\n" for caption in captions)


def json_path(path: Path) -> dict[str, str]:
    """With the exact bytes too, where they are not UTF-8."""
    names = {"path": as_unicode(str(path))}
    if names["path"] != str(path):
        names["path_base64"] = base64.b64encode(bytes(path)).decode()
    return names


def _json_line(item: ImageFile, outcome: CaptionReply | Failure) -> str:
    names = json_path(item.path)
    if isinstance(outcome, Failure):
        return json.dumps(names | {"error": outcome.detail, "code": outcome.code}) + "\n"
    return json.dumps(names | outcome.model_dump(mode="json")) + "\n"


def _csv_row(item: ImageFile, outcome: CaptionReply | Failure) -> str:
    cells = {"error": outcome.detail} if isinstance(outcome, Failure) else _cells(outcome)
    cells["path"], row = str(item.path), io.StringIO()
    values = (as_cell(cells.get(column, "")) for column in COLUMNS)
    csv.writer(row, quoting=csv.QUOTE_ALL, lineterminator="\n").writerow(values)
    return row.getvalue()


def _cells(reply: CaptionReply) -> dict[str, str]:
    return {
        "caption": reply.caption,
        "style": reply.style,
        "confidence": str(round(reply.confidence, 3)),
        "keywords": ", ".join(one.word for one in reply.keywords),
        "alternatives": " | ".join(one.caption for one in reply.alternatives),
        "model": reply.model,
        "kind": reply.kind or "",
        "text": " | ".join(line.text for line in reply.text),
        "tags": ", ".join(tag.word for tag in reply.tags),
        "reliability": "" if reply.reliability is None else str(round(reply.reliability, 3)),
        "details": " | ".join(part.caption for part in reply.details or ()),
        "review": str(reply.review).lower(),
        "written_by": reply.written_by,
    }


def _coco_entry(item: ImageFile, outcome: CaptionReply | Failure) -> str:
    if isinstance(outcome, Failure):
        return ""
    entry = {"image_id": item.image_id, "caption": outcome.caption, "file_name": as_unicode(str(item.path))}
    return json.dumps(entry) + "\n"
