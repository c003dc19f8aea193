"""From the name that a caption file gives an image to the file on this disk."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from unicap.model.contract.errors import DataError
from unicap.model.images import IMAGE_SUFFIXES
from unicap.train.sources.folder_index import FolderIndex

_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")


def is_url(value: object) -> bool:
    return isinstance(value, str) and value.strip().lower().startswith(("http://", "https://"))


def is_image_name(value: object) -> bool:
    return isinstance(value, str) and value.strip().lower().endswith(tuple(IMAGE_SUFFIXES))


def locate(root: Path, name: str, index: FolderIndex) -> Path | None:
    # os.path.isfile answers False where Path.is_file raises, as for a name that is too long.
    if os.path.isfile(exact := root / name):  # noqa: PTH113
        return exact
    for parts in _readings(root, name.replace("\\", "/")):
        if found := _walk(root, parts, index):
            return found
    return None


def find_root(file: Path, names: Sequence[str], index: FolderIndex) -> Path:
    """The folder near the caption file that holds most of `names`."""
    stem = file.name.split(".")[0]
    tail = stem.rpartition("_")[2]  # COCO has annotations/captions_train2014.json and train2014/
    here = file.parent
    above = here.absolute().parent
    nearby = [here / stem, here, index.find(here, "images"), here / tail]
    nearby += [above / tail, above / "images" / tail]
    folders = [folder for folder in dict.fromkeys(nearby) if folder and folder.is_dir()]
    hits = [sum(locate(folder, name, index) is not None for name in names) for folder in folders]
    if not any(hits):
        raise DataError(
            f"The images that {file} names, such as {names[0]}, are not in {' or '.join(map(str, folders))}. "
            'Set `images` to their folder, or image_column = "" to read the captions alone.'
        )
    return folders[hits.index(max(hits))]


def _readings(root: Path, name: str) -> Iterator[Sequence[str]]:
    """Ways to read `name` as a path under `root`, the most literal first."""
    parts = PurePosixPath(name).parts
    if _ABSOLUTE.match(name):
        # Written on another machine: only its end can mean anything here.
        yield from (parts[start:] for start in range(1, len(parts)))
        return
    yield parts
    own = Path(os.path.abspath(root)).name  # noqa: PTH100 (`.` has no name, and resolve() follows links)
    if own in parts[:-1]:
        yield parts[parts.index(own) + 1 :]


def _walk(root: Path, parts: Sequence[str], index: FolderIndex) -> Path | None:
    if not parts:
        return None
    folder = root
    for part in parts[:-1]:
        inner = folder / part if part == ".." else index.find(folder, part)
        if inner is None or not inner.is_dir():
            return None
        folder = inner
    name = parts[-1]
    names = [name] if is_image_name(name) else [name, *(name + suffix for suffix in IMAGE_SUFFIXES)]
    files = [found for each in names if (found := index.find(folder, each)) and found.is_file()]
    return files[0] if len(files) == 1 else None
