"""Files of one JSON record a line."""

from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from unicap.model.contract.errors import UnicapError

Record = TypeVar("Record", bound=BaseModel)


def numbered_lines(file: Path) -> list[tuple[int, str]]:
    """Those that are not blank."""
    try:
        lines = file.read_text("utf-8-sig").split("\n")
    except UnicodeError as error:
        raise UnicapError(f"{file} is not UTF-8 text. Save it as that.") from error
    return [(number, line) for number, line in enumerate(lines, 1) if line.strip()]


def read_records(file: Path, kind: type[Record]) -> list[Record]:
    records = []
    for number, line in numbered_lines(file):
        try:
            records.append(kind.model_validate_json(line))
        except ValidationError as error:
            first = error.errors()[0]
            cause = ": ".join([*map(str, first["loc"]), first["msg"]])
            raise UnicapError(f"{file}, line {number}: {cause}.") from error
    return records


def write_records(file: Path, records: Iterable[BaseModel]) -> None:
    """Each is written as it comes, so a run that stops keeps what it had."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("w", buffering=1, encoding="utf-8", newline="\n") as out:
        for record in records:
            out.write(record.model_dump_json(exclude_none=True) + "\n")
