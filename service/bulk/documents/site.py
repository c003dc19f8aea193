"""The files that a run may open: the documents below its paths, and the pictures that they link to."""

import os
import re
from base64 import b64decode
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import unquote, unquote_to_bytes

from unicap.model.contract.errors import UnicapError
from unicap.service.bulk.documents.document import SUFFIXES
from unicap.service.bulk.documents.image import MAX_FILE_BYTES, DocumentError, Image
from unicap.service.bulk.documents.text import STRAY_BYTE
from unicap.service.bulk.finding.walk import Selection

_UNREAD = {
    *(".pdf", ".doc", ".ppt", ".odt", ".odp", ".rtf", ".rst", ".adoc", ".asciidoc", ".org", ".qmd", ".rmd"),
    *(".astro", ".vue", ".svelte", ".njk", ".liquid", ".hbs", ".erb", ".php", ".mdoc"),
}
_LONGEST_LINK = 4096
_OTHERS_CODE = {"node_modules", "site-packages"}
_TEMPLATED = re.compile(r"\{|<[?%]|^\$|^[@~][\w-]*/")  # The last is a bundler's alias.
_OUTSIDE = "outside the paths and --root"
_UNKNOWN_ENCODING = "missing, unless the document is saved as UTF-8"


@dataclass(frozen=True)
class Picture:
    name: str
    read: Callable[[], bytes] | None = None
    obstacle: str = ""  # Why there is no `read`.


class Site:
    def __init__(self, selection: Selection, roots: tuple[Path, ...]) -> None:
        for path in (*selection.paths, *roots):
            if not os.path.exists(path):  # noqa: PTH110 (it never raises)
                raise UnicapError(f"There is no {path}.")
        self._selection, self._roots = selection, roots
        self._named = {_real(path) for path in selection.paths}
        # A document that is named by itself brings its folder, where its pictures are.
        folders = (path if path.is_dir() else path.parent for path in (*selection.paths, *roots))
        self._folders = {_real(one): one for one in folders}

    def documents(self, pass_over: Callable[[Path, str], None]) -> Iterator[Path]:
        """In order, and each once, however many links lead to it."""
        seen = set()
        for top in self._selection.paths:
            for path in self._below(top, pass_over) if top.is_dir() else [top]:
                if path.suffix.lower() not in SUFFIXES:
                    if path == top or path.suffix.lower() in _UNREAD:
                        pass_over(path, "its format is not read")
                elif refusal := self.refusal(path):
                    pass_over(path, refusal)
                elif (real := _real(path)) not in seen:
                    seen.add(real)
                    yield path

    def refusal(self, document: Path) -> str:
        """Why a document may not be opened, or nothing."""
        real = _real(document)
        if self._named.isdisjoint((real, *real.parents)):
            return "it is outside the paths that were named"
        if not os.path.isfile(real) or document.suffix.lower() not in SUFFIXES:  # noqa: PTH113
            return "there is no such document"
        return ""

    def picture(self, document: Path, image: Image) -> Picture:
        source = image.source
        if image.embedded or image.obstacle:
            return Picture(source, image.embedded, image.obstacle)
        if source[:5].lower() == "data:" and not image.by_hand:
            return Picture(source[:40].partition(",")[0], partial(_data_url, source))
        if image.by_hand or _TEMPLATED.search(source) or not source:
            return Picture(source, obstacle="templated")
        if re.match(r"[a-zA-Z][\w+.-]+:|//", source):
            return Picture(source, obstacle="remote")
        if len(source) > _LONGEST_LINK or re.search("\0|%00|[\ud800-\udc7f\udd00-\udfff]", source):
            return Picture(source[:_LONGEST_LINK], obstacle="missing")  # No file has such a name.
        link = unquote(re.split("[?#]", source)[0].replace("\\", "/"), errors="surrogateescape")
        bases = (self._roots or self._tops(document)) if link.startswith("/") else (document.parent,)
        obstacle = _UNKNOWN_ENCODING if STRAY_BYTE.search(source) else "missing"
        for base in bases:
            real = _real(path := base / link.lstrip("/"))
            if self._folders.keys().isdisjoint(real.parents):
                obstacle = _OUTSIDE
            elif os.path.isfile(real):  # noqa: PTH113
                return Picture(os.path.normpath(path), partial(_file, real))
        return Picture(source, obstacle=obstacle)

    def _tops(self, document: Path) -> list[Path]:
        """Without --root, the site begins at the folder that was named."""
        return [self._folders[one] for one in reversed(_real(document).parents) if one in self._folders]

    def _below(self, top: Path, pass_over: Callable[[Path, str], None]) -> Iterator[Path]:
        def wanted(path: Path) -> bool:
            hidden = path.name.startswith((".", "~$")) or path.name in _OTHERS_CODE  # Office's locks too.
            return not hidden and not self._selection.excludes(path, top)

        def unreadable(error: OSError) -> None:
            pass_over(Path(error.filename), f"it cannot be read: {error.strerror}")

        for folder, folders, files in os.walk(top, onerror=unreadable):
            folders[:] = sorted(name for name in folders if wanted(Path(folder, name)))
            for path in (Path(folder, name) for name in folders):
                if path.is_symlink():
                    pass_over(path, "it is a link to a folder")
            yield from filter(wanted, (Path(folder, name) for name in sorted(files)))


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a loop of links.


def _file(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise DocumentError(f"It is over {MAX_FILE_BYTES >> 20} MiB.")
    return path.read_bytes()


def _data_url(url: str) -> bytes:
    kind, _, data = url.partition(",")
    return b64decode(unquote(data) + "==") if kind.lower().endswith("base64") else unquote_to_bytes(data)
