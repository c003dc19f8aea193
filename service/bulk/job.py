"""What one run of `unicap caption` is asked to do."""

import hashlib
import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Self

from unicap.model.contract.errors import UnicapError
from unicap.model.contract.options import Options
from unicap.service.bulk.finding.walk import Selection
from unicap.service.bulk.template import Template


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


class XmpName(StrEnum):
    """What a new XMP sidecar is called."""

    FULL = "photo.jpg.xmp"
    LIGHTROOM = "photo.xmp"


class ContextSource(StrEnum):
    NAME = "name"
    FOLDER = "folder"
    METADATA = "metadata"

    @classmethod
    def parse(cls, texts: Sequence[str]) -> frozenset["ContextSource"]:
        names = {name.strip() for text in texts for name in text.split(",")}
        if names != {"none"} and not names <= set(cls):
            raise UnicapError("--context-from takes any of name, folder and metadata, or else none.")
        return frozenset(map(cls, names - {"none"})) if names else _USUAL_CONTEXT


_USUAL_CONTEXT = frozenset([ContextSource.NAME, ContextSource.METADATA])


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
    selection: Selection
    options: Options
    context_from: frozenset[ContextSource]
    model: str | None
    regions_model: str | None
    writer_model: str | None
    format: Format
    output: Path | None
    sidecar: SidecarMode | None
    xmp: XmpName | None
    template: Template | None
    min_reliability: float
    index: bool
    shard: Shard
    force: bool
    restart: bool
    quiet: bool

    @property
    def one_file(self) -> bool:
        return len(self.selection.paths) == 1 and not self.selection.paths[0].is_dir()

    @property
    def needs_replies(self) -> bool:
        """Whether an earlier run's caption is of no use without its tags and its reliability."""
        return bool(self.xmp or self.min_reliability)

    @property
    def wording(self) -> str:
        """What must be the same for an earlier run's captions to count as this one's."""
        chosen = self.options.model_dump(exclude_defaults=True)
        if self.options.writer != "always":  # The others differ only in whether there is a writer.
            chosen.pop("writer", None)
        if self.writer_model and self.options.writer != "never":
            chosen["writer_model"] = self.writer_model
        if self.options.region:
            chosen["regions_model"] = self.regions_model
        if self.context_from != _USUAL_CONTEXT:
            chosen["context_from"] = sorted(self.context_from)
        if self.template:
            chosen["template"] = self.template.text
        return json.dumps(chosen | {"model": self.model}, sort_keys=True)
