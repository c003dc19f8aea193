"""A part of the set: a folder of pictures with an index.jsonl, or with a truth.json that lists them."""

import random
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, TypeAdapter

from benchmarks.everyday.records import read_records
from unicap.model.contract.errors import UnicapError

Family = Literal["photos", "graphics"]
Group = Literal[
    "photo", "rough", "product", "named", "screenshot", "chart", "diagram", "illustration", "foreign"
]


def family(group: Group) -> Family:
    return "photos" if group in ("photo", "rough", "product", "named") else "graphics"


class Picture(BaseModel, frozen=True):
    file_name: str
    group: Group
    repo: str
    commit: str | None = None
    path: str  # In its repository.


def read_part(folder: Path) -> list[Picture]:
    """In a fixed random order, so that the first so many are a fair sample."""
    if (index := folder / "index.jsonl").exists():
        pictures = read_records(index, Picture)
    elif (truth := folder / "truth.json").exists():
        pictures = TypeAdapter(list[Picture]).validate_json(truth.read_bytes())
    else:
        raise UnicapError(f"{folder} has no index.jsonl or truth.json. Name one part of the set.")
    return sorted(pictures, key=lambda picture: random.Random(picture.file_name).random())


def select(pictures: list[Picture], only: Family | None, limit: int | None) -> list[Picture]:
    return [picture for picture in pictures if only in (None, family(picture.group))][:limit]
