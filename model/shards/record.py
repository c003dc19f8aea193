"""One sample of a shard, in either format."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from unicap.model.contract.errors import DataError


@dataclass(frozen=True)
class Record:
    key: str
    files: Mapping[str, bytes] = field(repr=False)  # A tar's members by suffix, or a row's picture.
    pictures: tuple[str, ...]  # Those of `files` that could be its picture.
    cells: Mapping[str, Any] = field(default_factory=dict)  # A row's other columns.

    def picture(self) -> bytes:
        if len(self.pictures) > 1:
            choices = ", ".join(self.pictures)
            raise DataError(
                f"it has several images; set `image_column` (--image-column) to one of: {choices}"
            )
        if not (self.pictures and self.files.get(self.pictures[0])):
            raise DataError("its image is empty, or is not next to it in the shard")
        return self.files[self.pictures[0]]

    def fields(self) -> dict[str, Any]:
        """Its cells, and what its `json` member or column holds, if that can be read."""
        inner = self.cells.get("json")
        with suppress(KeyError, ValueError, RecursionError):
            inner = json.loads(self.files["json"])
        return {**(inner if isinstance(inner, dict) else {}), **self.cells}
