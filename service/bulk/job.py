"""What one run of `unicap caption` is asked to do."""

import hashlib
import json
import os
import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Self

from model.errors import UnicapError
from model.options import Options


class Format(StrEnum):
    TEXT = "text"
    JSONL = "jsonl"
    CSV = "csv"
    COCO = "coco"

    @classmethod
    def suited_to(cls, output: Path | None) -> "Format":
        if output is None:
            return cls.TEXT
        return {".txt": cls.TEXT, ".csv": cls.CSV, ".json": cls.COCO}.get(output.suffix.lower(), cls.JSONL)


class SidecarMode(StrEnum):
    SKIP = "skip"
    OVERWRITE = "overwrite"
    APPEND = "append"
    PREPEND = "prepend"


@dataclass(frozen=True)
class Shard:
    number: int = 1
    count: int = 1

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise UnicapError(f"--shard takes I/N with I from 1 to N, such as 1/4, not {text!r}.")
        return cls(int(match[1]), int(match[2]))

    def holds(self, name: str) -> bool:
        """By hash and not by position, so that adding a file moves no other to another shard."""
        return int.from_bytes(hashlib.sha256(os.fsencode(name)).digest()[:8]) % self.count == self.number - 1


@dataclass(frozen=True)
class Job:
    paths: tuple[Path, ...]
    options: Options
    model: str | None
    regions_model: str | None
    format: Format
    output: Path | None
    sidecar: SidecarMode | None
    shard: Shard
    force: bool
    restart: bool
    quiet: bool

    @property
    def one_file(self) -> bool:
        return len(self.paths) == 1 and not self.paths[0].is_dir()

    @property
    def wording(self) -> str:
        """What must be the same for an earlier run's captions to count as this one's."""
        chosen = self.options.model_dump(exclude_defaults=True)
        if self.options.region:
            chosen["regions_model"] = self.regions_model
        return json.dumps(chosen | {"model": self.model}, sort_keys=True)
