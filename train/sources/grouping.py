"""Gathers the captions of each image, wherever in a file they are, into one sample."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path

from unicap.train.sources.folder_index import open_index, scratch_database
from unicap.train.sources.locating import find_root, locate
from unicap.train.sources.source import Sample, Skipped

_NAMES_TO_PROBE = 200
_SCHEMA = """
CREATE TABLE images (id INTEGER PRIMARY KEY, name BLOB UNIQUE, path BLOB, place BLOB);
CREATE TABLE captions (image INTEGER, position INTEGER, texts TEXT, PRIMARY KEY (image, position))
    WITHOUT ROWID;
"""


@dataclass(frozen=True, slots=True)
class Pair:
    """Captions and the name of their image, as written at `place`."""

    place: str
    name: str
    captions: tuple[str, ...]
    edited: bool = False
    """A correction made on the web page. It stands in for the image's captions that are not."""


def group_by_image(
    pairs: Iterable[Pair | Skipped], file: Path, root: Path | None
) -> Iterator[Sample | Skipped]:
    """Bad rows come first, as they are met; then the images, in the order of their first mention."""
    pairs = iter(pairs)
    first: list[Pair] = []
    while len(first) < _NAMES_TO_PROBE and (pair := next(pairs, None)):
        if isinstance(pair, Skipped):
            yield pair
        else:
            first.append(pair)
    if not first:
        return

    with open_index() as index, scratch_database(_SCHEMA) as database:
        root = root or find_root(file, [pair.name for pair in first], index)
        for position, pair in enumerate(chain(first, pairs)):
            if isinstance(pair, Skipped):
                yield pair
                continue
            # Grouping by the file that was found joins the different spellings of one name.
            path = locate(root, pair.name, index)
            name = _pack(str(path or pair.name))
            database.execute(
                "INSERT OR IGNORE INTO images VALUES (NULL, ?, ?, ?)",
                (name, path and os.fsencode(path), _pack(pair.place)),
            )
            database.execute(
                "INSERT INTO captions SELECT id, ?, ? FROM images WHERE name = ?",
                (position, json.dumps([pair.edited, pair.captions]), name),
            )

        rows = database.execute(
            "SELECT name, path, place, texts FROM captions JOIN images ON id = image ORDER BY image, position"
        )
        for (name, found, place), group in groupby(rows, itemgetter(0, 1, 2)):
            if found is None:
                yield Skipped(_unpack(place), f"the image {_unpack(name)} is not in {root}")
            else:
                given = [json.loads(row[3]) for row in group]
                corrected = any(edited for edited, _ in given)
                captions = tuple(text for edited, texts in given if edited == corrected for text in texts)
                yield Sample(_unpack(name), captions, Path(os.fsdecode(found)))


def _pack(text: str) -> bytes:
    """SQLite refuses the lone surrogates that file names and JSON strings can hold."""
    return text.encode("utf-8", "surrogatepass")


def _unpack(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")
