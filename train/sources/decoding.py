"""The one place where a file's bytes become text."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from unicap.model.contract.errors import DataError

_OTHER_FILES = (
    (b"PK\x03\x04", "a spreadsheet or a zip archive. Save it as CSV, or unpack it"),
    (b"\xd0\xcf\x11\xe0", "an Excel or Word file. Save it as CSV"),
    (b"PAR1", "a Parquet file. End its name in .parquet, and leave out `format`"),
    (b"version https://git-lfs", "a Git LFS pointer, not the data. Run `git lfs pull`"),
    ((b"\xff\xd8\xff", b"\x89PNG", b"%PDF"), "not a text file. Name a caption file, a folder or tar shards"),
)
_NOT_UTF8 = re.compile("[\udc80-\udcff]|\0.\0")  # Undecoded bytes, or the zeros of UTF-16.


class EncodingError(DataError):
    """It stops a run, since to skip such files would drop just the captions with accents."""


def read_lines(path: Path, encoding: str | None = None) -> Iterator[tuple[int, str]]:
    """Each line with its number, without its line end."""
    try:
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
            yield from _lines(stream, str(path), encoding)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise DataError(f"{path} is a damaged or cut-off gzip file ({error}). Copy it again.") from error
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}. Check the path and permissions.") from error


def read_text(path: Path, encoding: str | None = None) -> str:
    return "\n".join(line for _, line in read_lines(path, encoding))


def read_json(path: Path, encoding: str | None = None, advice: str = "or copy it again") -> Any:
    try:
        return json.loads(read_text(path, encoding), strict=False)
    except json.JSONDecodeError as error:
        cause = f"{error.msg} (column {error.colno})"
        raise DataError(f"{path}:{error.lineno} is not valid JSON: {cause}. Correct it, {advice}.") from error


def first_lines(path: Path, encoding: str | None) -> list[tuple[int, str]]:
    """Enough of the lines that are not blank to tell the file's layout."""
    return list(islice(((number, line) for number, line in read_lines(path, encoding) if line.strip()), 30))


def decode(data: bytes, name: str, encoding: str | None) -> str:
    return "\n".join(line for _, line in _lines(io.BufferedReader(io.BytesIO(data)), name, encoding))


def _lines(stream: Any, name: str, encoding: str | None) -> Iterator[tuple[int, str]]:
    for magic, advice in _OTHER_FILES:
        if stream.peek(32).startswith(magic):
            raise DataError(f"{name} is {advice}.")
    try:
        with io.TextIOWrapper(
            stream, encoding or "utf-8", "replace" if encoding else "surrogateescape"
        ) as text:
            for number, line in enumerate(text, 1):
                if not encoding and _NOT_UTF8.search(line):
                    raise EncodingError(
                        f"{name}:{number} is not UTF-8. Save it as UTF-8, or for captions set `encoding` "
                        "(--encoding), such as cp1252 or utf-16."
                    )
                yield number, line.rstrip("\n").lstrip("\ufeff")
    except (LookupError, UnicodeError) as error:
        raise EncodingError(
            f"Cannot read {name} as {encoding}: {error}. Correct `encoding` (--encoding)."
        ) from error
