"""The file of labels: a source in JSON Lines, and also the record of which pictures are done."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from unicap.model.contract.errors import DataError
from unicap.train.labelling.pictures import Picture
from unicap.train.sources.source import MODEL_LABELLED

_START = json.dumps({"origin": MODEL_LABELLED}).removesuffix("}").encode()


class LabelFile:
    def __init__(self, path: Path, labeller: Mapping[str, object]) -> None:
        self._path, self._labeller, self._folder = path, labeller, path.resolve().parent
        self._done: set[tuple[str, int | None]] = set()
        self._of_shards: bool | None = None  # Training reads a file of one kind or the other.
        self._folder.mkdir(parents=True, exist_ok=True)
        with path.open("ab+") as file:
            file.seek(0)
            for number, line in enumerate(file, 1):
                try:
                    self._take(line, number)
                except (ValueError, KeyError) as error:
                    if line.endswith(b"\n") or not _START.startswith(line[: len(_START)]):
                        raise self._foreign(number) from error
                    file.truncate(file.tell() - len(line))  # A kill left half a row.
                else:
                    if not line.endswith(b"\n"):
                        file.write(b"\n")

    def has(self, picture: Picture) -> bool:
        if self._of_shards is (picture.row is None):
            raise DataError(f"{self._path} cannot label both shards and loose pictures. Name another --out.")
        return (self._name(picture.path), picture.row) in self._done

    def add(self, picture: Picture, captions: Sequence[str]) -> None:
        name = self._name(picture.path)
        in_shard = {"shard": name, "row": picture.row, "key": picture.key}
        place = {"file_name": name} if picture.row is None else in_shard
        row = {"origin": MODEL_LABELLED, **place, "captions": captions}
        with self._path.open("ab") as file:
            file.write(json.dumps({**row, **self._labeller}).encode() + b"\n")

    def _take(self, line: bytes, number: int) -> None:
        if not line.strip():
            return
        row = json.loads(line)
        if not isinstance(row, dict) or row.get("origin") != MODEL_LABELLED:
            raise self._foreign(number)
        for key, value in self._labeller.items():
            if row.get(key) != value:
                raise DataError(
                    f"{self._path} holds captions with {key} = {row.get(key)!r}, not {value!r}. "
                    "Repeat the earlier flags, or name another --out."
                )
        self._of_shards = "shard" in row
        self._done.add((row["shard"], row["row"]) if self._of_shards else (row["file_name"], None))

    def _foreign(self, number: int) -> DataError:
        return DataError(f"{self._path}:{number} was not written by this command. Name another --out.")

    def _name(self, picture: Path) -> str:
        """Relative, so that the pictures and their labels can be moved together."""
        picture = picture.parent.resolve() / picture.name
        with suppress(ValueError):  # On Windows there is no relative path to another drive.
            picture = Path(os.path.relpath(picture, self._folder))
        return picture.as_posix()
