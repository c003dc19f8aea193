"""Proposed alt texts, and the CSV file in which a person corrects them."""

import csv
import hashlib
import io
import json
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from unicap.model.contract.errors import UnicapError
from unicap.model.runtime.files import keep_as_private, write_file
from unicap.model.text.escaping import as_cell, as_line
from unicap.service.bulk.documents.image import Image

_COLUMNS = "document place file_name caption review note old_alt kind reliability id".split()
_NEEDED = ("document", "place", "caption", "id")
_SPREADSHEET_ERROR = re.compile(r"#(NAME\?|VALUE!|REF!|N/A|ERROR!)|Err:\d+")


@dataclass(frozen=True)
class Proposal:
    """A row. The columns that the web page's CSV has too mean the same here."""

    document: str
    place: str
    file_name: str = ""
    caption: str = ""
    note: str = ""  # Why a person should look, or nothing.
    old_alt: str = ""
    kind: str = ""
    reliability: str = ""
    id: str = ""  # The image's key, and after a dash the picture's digest, if it was read.

    @property
    def review(self) -> str:
        return "true" if self.note else "false"


def keys(images: list[Image]) -> list[str]:
    """They tell apart the images of one place. The first letter keeps a spreadsheet from seeing a number."""
    seen: Counter[tuple[str, str]] = Counter()
    found = []
    # Many images may refer to one long data URL.
    sources = {source: digest(ascii(source).encode()) for source in {image.source for image in images}}
    for image in images:
        seen[image.place, image.source] += 1
        found.append("i" + digest(f"{sources[image.source]} {seen[image.place, image.source]}".encode()))
    return found


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


def one_line(caption: str) -> str:
    return as_line(re.sub(r"[ \t-\r]+", " ", caption).strip())


def as_old_alt(alt: str) -> str:
    return one_line(alt)[:500].strip()


def write_proposals(path: Path, proposals: list[Proposal]) -> None:
    writer = csv.writer(text := io.StringIO())
    writer.writerow(_COLUMNS)
    writer.writerows((as_cell(getattr(row, name)) for name in _COLUMNS) for row in proposals)
    try:
        path.touch()
        keep_as_private(
            path,
            {Path(name) for row in proposals for name in (row.document, row.file_name) if "\0" not in name},
        )
        write_file(path, text.getvalue().encode("utf-8-sig"))  # Without the mark, Excel takes it for ANSI.
    except OSError as error:
        raise UnicapError(f"Cannot write {path}: {error.strerror}.") from error


def read_proposals(path: Path) -> list[Proposal]:
    """Columns may come in any order and among others, with a title above them."""
    lines = io.StringIO(_text(path), newline=None).readlines()
    for start, line in enumerate(lines):
        for delimiter in ",;\t|":
            header = [name.strip(" \"'\n\xa0\ufeff").lower() for name in line.split(delimiter)]
            if set(_NEEDED) <= set(header):
                return _rows(path, lines, start, delimiter)
    raise UnicapError(f"{path} has no row with the column names {', '.join(_NEEDED)}, as --output writes.")


def _rows(path: Path, lines: list[str], start: int, delimiter: str) -> list[Proposal]:
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    proposals = []
    try:
        header = [name.strip().lower() for name in next(reader)]
        if any(header.count(name) != 1 for name in _NEEDED):
            raise csv.Error(f"it needs one column each of {', '.join(_NEEDED)}")
        for cells in reader:
            row = dict(zip(header, map(_unguarded, cells), strict=False))
            document, place, caption, key = (row.get(name, "") for name in _NEEDED)
            if not (place or key or caption) or key.lower() == "id":  # A note, or the header again.
                continue
            if not re.fullmatch(r"i[0-9a-f]{12}(-[0-9a-f]{12})?", key):
                raise csv.Error(f"its id is {key!r}. Is a caption with a {delimiter!r} not in quotes?")
            if _SPREADSHEET_ERROR.fullmatch(caption):
                raise csv.Error(f"the spreadsheet took its caption for a formula, and saved {caption}")
            if "\0" in document:
                raise csv.Error("its document has a null character")
            old_alt = row.get("old_alt", "")
            proposals.append(Proposal(document, place, caption=one_line(caption), old_alt=old_alt, id=key))
    except csv.Error as error:
        raise UnicapError(f"{path}:{start + reader.line_num} cannot be used: {error}") from error
    return proposals


def _text(path: Path) -> str:
    try:
        data = path.read_bytes()
        return data.decode(json.detect_encoding(data))
    except OSError as error:
        raise UnicapError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise UnicapError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from error


def _unguarded(cell: str) -> str:
    """Less the apostrophe that kept it from being a formula."""
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and as_cell(cell[1:]) == cell else cell
