"""XMP sidecars for photo managers: which file gets a caption, and how it joins what is there."""

import errno
import re
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from model.text.escaping import as_line
from service.bulk.finding.namesakes import Namesakes, is_raw
from service.bulk.finding.walk import named_as_image
from service.bulk.job import XmpName
from service.bulk.sidecars.disk import rewrite
from service.bulk.sidecars.packet import NotXmpError, Packet

_DESCRIPTION = "dc:description"
_ALT_TEXT, _LONG_ALT_TEXT = "Iptc4xmpCore:AltTextAccessibility", "Iptc4xmpCore:ExtDescrAccessibility"
_FLAT_TAGS, _TAG_PATHS, _DIGIKAM_TAGS = "dc:subject", "lr:hierarchicalSubject", "digiKam:TagsList"
# What was last offered to this sidecar, so that a person's later changes can be told from it.
_OUR_CAPTION, _OUR_TAGS = "unicap:OfferedCaption", "unicap:OfferedTags"
_MAX_ALT_TEXT = 250  # IPTC's limit, in characters.

# Programs read a sidecar in place of the photo's own XMP, so a new one must not hide what a person put there.
_INHERITED = (
    *(_DESCRIPTION, _ALT_TEXT, _LONG_ALT_TEXT, _FLAT_TAGS, _TAG_PATHS, _DIGIKAM_TAGS),
    *("dc:title", "dc:creator", "dc:rights", "xmp:Rating", "xmp:Label"),
)


class XmpSidecars:
    def __init__(self, name: XmpName, namesakes: Namesakes) -> None:
        self._name, self._namesakes = name, namesakes

    def write(self, image: Path, caption: str, tags: Sequence[str]) -> None:
        for path in self._paths(image):
            try:
                rewrite(path, image, partial(_changed, image, caption, tags))
            except NotXmpError as error:
                raise OSError(errno.EILSEQ, f"{path.name} {error}, and was left as it is") from error

    def _paths(self, image: Path) -> list[Path]:
        """Each that exists already, or else a new one."""
        stems = [image.name]
        # Among namesakes, `a.xmp` is the RAW file's, as it is in Lightroom.
        rivals = [other for other in self._namesakes.of(image) if is_raw(other) or not is_raw(image)]
        if named_as_image(image) and not rivals:
            stems.append(image.stem)
        spellings = ([image.with_name(stem + suffix) for suffix in (".xmp", ".XMP")] for stem in stems)
        existing = [found for paths in spellings if (found := next(filter(Path.exists, paths), None))]
        return existing or [image.with_name(f"{stems[-1 if self._name is XmpName.LIGHTROOM else 0]}.xmp")]


def merged(old: bytes, caption: str, tags: Sequence[str]) -> bytes:
    """A person's own text is kept, and a caption or a tag that they took out does not come back."""
    packet, caption = Packet(old), as_line(caption).strip()
    earlier, offered = "".join(packet.values(_OUR_CAPTION)), packet.values(_OUR_TAGS)
    # `|` and `/` would make one tag into a hierarchy.
    words = dict.fromkeys(" ".join(re.sub(r"[|/]", " ", as_line(tag)).split()) for tag in tags)
    fresh = [word for word in words if word and word not in offered]
    if caption == earlier and not fresh:
        return old
    if caption != earlier:
        _describe(packet, caption, earlier)
        packet.set_text(_OUR_CAPTION, caption)
    if fresh:
        _tag(packet, fresh)
        packet.extend(_OUR_TAGS, fresh)
    return bytes(packet)


def _changed(image: Path, caption: str, tags: Sequence[str], old: bytes) -> bytes:
    return merged(old if old.strip() else _inherited(image.read_bytes()), caption, tags)


def _inherited(image: bytes) -> bytes:
    """Image formats hold their XMP as plain text, so that it can be found without knowing the format."""
    new, start = Packet(), image.find(b"<x:xmpmeta")
    if start >= 0:
        with suppress(NotXmpError):
            embedded = Packet(b"".join(image[start:].partition(b"</x:xmpmeta>")[:2]))
            for name in _INHERITED:
                new.copy(name, embedded)
    return bytes(new)


def _describe(packet: Packet, caption: str, earlier: str) -> None:
    def holds_only(ours: str, *names: str) -> bool:
        return all(value == ours for name in names for value in packet.values(name))

    if holds_only(earlier, _DESCRIPTION, "tiff:ImageDescription"):
        packet.set_text(_DESCRIPTION, caption)
    if holds_only(_alt_text(earlier), _ALT_TEXT):
        packet.set_text(_ALT_TEXT, _alt_text(caption))
    if holds_only(earlier, _LONG_ALT_TEXT):
        packet.remove(_LONG_ALT_TEXT)
        if len(caption) > _MAX_ALT_TEXT:
            packet.set_text(_LONG_ALT_TEXT, caption)


def _alt_text(caption: str) -> str:
    """The whole sentences that fit, or failing that the words."""
    if len(caption) <= _MAX_ALT_TEXT:
        return caption
    sentences, stop, _ = caption[: _MAX_ALT_TEXT + 1].rpartition(". ")
    return f"{sentences}." if stop else textwrap.wrap(caption, _MAX_ALT_TEXT)[0]


def _tag(packet: Packet, words: Sequence[str]) -> None:
    # Immich and darktable read only the first list that they find, so none may lack a person's tags.
    if not packet.values(_TAG_PATHS):
        packet.extend(_TAG_PATHS, packet.values(_FLAT_TAGS))
    for name in (_FLAT_TAGS, _TAG_PATHS, *([_DIGIKAM_TAGS] if packet.values(_DIGIKAM_TAGS) else [])):
        known = {re.split(r"[|/]", path)[-1].casefold() for path in packet.values(name)}
        packet.extend(name, [word for word in words if word.casefold() not in known])
