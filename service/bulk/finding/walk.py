"""Finding the images under a path, one at a time, and counting what is passed over."""

import os
import stat
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from unicap.model.images import IMAGE_SUFFIXES

# Thumbnails, snapshots and deleted files, as network drives and Windows keep them.
_SYSTEM_FOLDERS = {"@eadir", "#recycle", "#snapshot", "@recycle", "$recycle.bin", "system volume information"}
_SIDECAR_SUFFIXES = {".txt", ".xmp"}
_SUFFIXES_TO_LIST = 8


@dataclass(frozen=True)
class Selection:
    paths: tuple[Path, ...]
    exclude: tuple[str, ...] = ()
    follow_links: bool = False

    def excludes(self, path: Path, root: Path) -> bool:
        """A pattern may match the name, the path below the folder that was named, or the whole path."""
        if not self.exclude:
            return False
        forms = [form.casefold() for form in (path.name, path.relative_to(root).as_posix(), path.as_posix())]
        patterns = (Path(pattern).as_posix().casefold() for pattern in self.exclude)
        return any(form == pattern or fnmatchcase(form, pattern) for pattern in patterns for form in forms)


@dataclass(frozen=True)
class Found:
    path: Path
    size: int = 0
    modified: int = 0
    problem: str | None = None


def named_as_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


class Walker:
    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self._entered: set[Path] = set()
        self._suffixes: Counter[str] = Counter()
        self._linked = self._excluded = 0

    def walk(self, root: Path) -> Iterator[Found]:
        """In no particular order. A file that the user names is taken whatever it is called."""
        if not root.is_dir():
            yield _file(root)
            return
        # Links come last and in order, so a folder that two paths lead to always gets the same one.
        folders = [root]
        while folders:
            links: list[Path] = []
            for folder in sorted(folders):
                yield from self._folder(folder, root, links)
            folders = links

    @property
    def passed_over(self) -> str:
        """A sentence, or nothing."""
        ranked = sorted(self._suffixes.items(), key=lambda pair: (-pair[1], pair[0]))
        counts = [(count, suffix or "with no suffix") for suffix, count in ranked[:_SUFFIXES_TO_LIST]]
        counts += [
            (sum(count for _, count in ranked[_SUFFIXES_TO_LIST:]), "with other suffixes"),
            (self._linked, f"linked folder{'s' * (self._linked > 1)} (add --follow-links)"),
            (self._excluded, "by --exclude"),
        ]
        listed = ", ".join(f"{count:,} {what}" for count, what in counts if count)
        return f"Passed over: {listed}." if listed else ""

    def _folder(self, folder: Path, root: Path, links: list[Path]) -> Iterator[Found]:
        if self._selection.follow_links:
            if (real := folder.resolve()) in self._entered:
                return
            self._entered.add(real)
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    if entry.name.startswith(".") or entry.name.casefold() in _SYSTEM_FOLDERS:
                        continue
                    path = folder / entry.name
                    if self._selection.excludes(path, root):
                        self._excluded += 1
                    elif entry.is_dir(follow_symlinks=False):
                        yield from self._folder(path, root, links)
                    elif entry.is_symlink() and os.path.isdir(path):  # noqa: PTH112 (it never raises)
                        # Followed only on request: it leads to sidecars outside the tree that was named.
                        if self._selection.follow_links:
                            links.append(path)
                        else:
                            self._linked += 1
                    elif named_as_image(path):
                        yield _file(path)
                    elif (suffix := path.suffix.lower()) not in _SIDECAR_SUFFIXES:
                        self._suffixes[suffix] += 1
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
