"""Where a set of captions is and how to read it, and what the readers yield."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from unicap.model.contract.errors import DataError

MODEL_LABELLED = "model-labelled"  # The `origin` of a row whose captions a model wrote.

Format = Literal[
    "auto", "coco", "karpathy", "flickr", "table", "jsonl", "folder", "webdataset", "text", "entities"
]


class Source(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    path: Path
    """A caption file, a folder, or a glob or brace pattern of tar or Parquet shards."""
    images: Path | None = None
    """The folder that image names are relative to; by default it is looked for near the file."""
    format: Format = "auto"
    encoding: str | None = None
    split: str | list[str] | None = None
    image_column: str | None = None
    """Found from the usual names by default. The empty string reads the captions without their images."""
    caption_column: str | None = None
    where: dict[str, str] = Field(default_factory=dict)
    """Keep only the rows whose columns have these values."""

    @property
    def splits(self) -> list[str]:
        return [self.split] if isinstance(self.split, str) else list(self.split or ())


@dataclass(frozen=True, slots=True)
class Sample:
    """One image with all its captions. `image` is bytes for a shard's member and None for text alone."""

    key: str
    captions: tuple[str, ...]
    image: Path | bytes | None = field(repr=False)

    def read_image(self) -> bytes:
        if self.image is None:
            raise DataError(f"{self.key} is a caption without an image. Use a source that has images.")
        if isinstance(self.image, bytes):
            return self.image
        try:
            return self.image.read_bytes()
        except OSError as error:
            raise DataError(
                f"Cannot read {self.image!s}: {error.strerror}. Restore the file or remove its captions."
            ) from error


@dataclass(frozen=True, slots=True)
class Skipped:
    """Something that was left out. `key` gives the file, and the line or entry in it."""

    key: str
    reason: str
