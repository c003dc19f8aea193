"""A file's text, which goes back to the same bytes but for what is spliced in."""

import codecs
import json
import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, replace

from unicap.service.bulk.documents.image import DocumentError, Image, Slot

_DECLARED = re.compile(rb"""<(?:meta\b[^<>]*charset|\?xml\b[^<>]*encoding)\s*=\s*["']?([\w-]+)""", re.I)
STRAY_BYTE = re.compile("[\udc80-\udcff]")  # One that is not of the encoding.


@dataclass(frozen=True)
class Text:
    data: bytes
    is_markup: bool = False  # HTML and XML may declare their encoding.

    @property
    def _declared(self) -> str:
        match = _DECLARED.search(self.data, 0, 1024) if self.is_markup else None
        return match[1].decode().lower() if match else ""

    @property
    def _codec(self) -> str:
        if self.data.startswith(codecs.BOM_UTF16_BE):
            return "utf-16-be"  # Python's "utf-16" would write it back in the other byte order.
        codec = json.detect_encoding(self.data)
        return self._declared if codec == "utf-8" and self._declared[:3] not in ("", "utf") else codec

    def read(self) -> str:
        try:
            return self.data.decode(self._codec, "surrogateescape")
        except (LookupError, UnicodeError) as error:
            raise DocumentError(f"It cannot be read as {self._codec}. Save it as UTF-8.") from error

    def spliced(self, changes: Iterable[tuple[Slot, str]]) -> bytes:
        text, pieces, done = self.read(), [], 0
        if text.encode(self._codec, "surrogateescape") != self.data:
            raise DocumentError(f"Its {self._codec} cannot be kept byte for byte. Save it as UTF-8.")
        # Where the encoding is not surely Unicode, character references are right whatever it is.
        unknown = self.is_markup and not self._declared and self.data.isascii()
        unicode = self._codec.startswith("utf") and not unknown and not STRAY_BYTE.search(text)
        for slot, alt in sorted(changes, key=lambda change: change[0].start):
            new = slot.spell(alt)
            pieces += [
                text[done : slot.start],
                new if unicode else as_references(new, "[^\0-\x7f\udc80-\udcff]"),
            ]
            done = slot.end
        return "".join([*pieces, text[done:]]).encode(self._codec, "surrogateescape")


def as_references(text: str, pattern: str) -> str:
    """Each character that matches becomes a reference that Markdown, HTML and XML all read."""
    named = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}
    return re.sub(pattern, lambda match: named.get(match[0], f"&#{ord(match[0])};"), text)


def line_starts(text: str) -> list[int]:
    return [0, *(match.end() for match in re.finditer(r"\r\n?|\n", text))]


def with_lines(images: list[Image], text: str) -> list[Image]:
    starts = line_starts(text) if images else []
    return [replace(image, place=str(bisect_right(starts, image.slot.start))) for image in images]
