"""Finding the images under a path, one at a time."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from model.images import IMAGE_SUFFIXES


@dataclass(frozen=True)
class Found:
    path: Path
    size: int = 0
    modified: int = 0
    problem: str | None = None


def named_as_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def walk(root: Path) -> Iterator[Found]:
    """In no particular order. A file that the user names is taken whatever it is called."""
    return _folder(root) if root.is_dir() else iter([_file(root)])


def _folder(folder: Path) -> Iterator[Found]:
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.startswith("."):
                    continue
                # A link to a folder may loop, or lead to sidecars outside the tree that was named.
                if entry.is_dir(follow_symlinks=False):
                    yield from _folder(folder / entry.name)
                elif named_as_image(path := folder / entry.name):
                    yield _file(path)
    except OSError as error:
        yield Found(folder, problem=f"The folder cannot be read: {error.strerror}.")


def _file(path: Path) -> Found:
    try:
        status = path.stat()
    except OSError as error:
        return Found(path, problem=f"It cannot be read: {error.strerror}.")
    if not stat.S_ISREG(status.st_mode):  # Reading a pipe could wait for ever.
        return Found(path, problem="It is not a regular file.")
    return Found(path, status.st_size, status.st_mtime_ns)
