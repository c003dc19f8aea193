"""A `.txt` file beside each image. Writing the same caption again changes nothing, in any mode."""

import codecs
import errno
import os
import re
from pathlib import Path

from unicap.model.images import RAW_SUFFIXES
from unicap.model.text.escaping import as_line
from unicap.service.bulk.finding.namesakes import Namesakes
from unicap.service.bulk.finding.walk import named_as_image
from unicap.service.bulk.job import SidecarMode
from unicap.service.bulk.sidecars.disk import rewrite

# These are mostly the originals of an `a.jpg` or `a.png` beside them, which keeps the name `a.txt`.
_YIELDING_SUFFIXES = RAW_SUFFIXES | {".jxl", ".svg", ".ico"}


class TextSidecars:
    def __init__(self, mode: SidecarMode, namesakes: Namesakes) -> None:
        self._mode, self._namesakes = mode, namesakes

    def skips(self, image: Path) -> bool:
        if self._mode is not SidecarMode.SKIP:
            return False
        path = self.path(image)
        return not _is_blank(path.read_bytes()) if path.is_file() else os.path.lexists(path)

    def path(self, image: Path) -> Path:
        """`a.txt`, or `a.jpg.txt` where a neighbour could claim that name."""
        if named_as_image(image):
            rivals = self._namesakes.of(image)
            if not rivals or (not _yields(image, image) and all(_yields(one, image) for one in rivals)):
                return image.with_suffix(".txt")
        return image.with_name(f"{image.name}.txt")

    def write(self, image: Path, caption: str) -> None:
        if not self.skips(image):
            rewrite(self.path(image), image, lambda old: self._merged(old, as_line(caption).encode()))

    def withdraw(self, image: Path, caption: str) -> None:
        line = re.compile(
            rb"(?m)(?:^|(?<=^\xef\xbb\xbf))%b\r?(?:\n|\Z)" % re.escape(as_line(caption).encode())
        )
        rewrite(self.path(image), image, lambda old: line.sub(b"", old))

    def _merged(self, old: bytes, caption: bytes) -> bytes:
        if self._mode is SidecarMode.OVERWRITE or _is_blank(old):
            return caption + b"\n"
        if old.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise OSError(errno.EILSEQ, "It is UTF-16; save it as UTF-8")
        mark = codecs.BOM_UTF8 if old.startswith(codecs.BOM_UTF8) else b""
        text = old.removeprefix(mark)
        if b"\n%b\n" % caption in b"\n%b\n" % text.replace(b"\r\n", b"\n"):
            return old
        newline = b"\r\n" if b"\r\n" in text else b"\n"
        if self._mode is SidecarMode.PREPEND:
            return mark + caption + newline + text
        return old + (b"" if text.endswith(b"\n") else newline) + caption + newline


def _yields(file: Path, image: Path) -> bool:
    """A file whose whole name is the image's stem needs the very name at stake, and cannot yield."""
    return file.suffix.lower() in _YIELDING_SUFFIXES and file.name.casefold() != image.stem.casefold()


def _is_blank(text: bytes) -> bool:
    return not text.removeprefix(codecs.BOM_UTF8).strip()
