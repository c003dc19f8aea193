"""How the photo's own metadata and a caption join what a sidecar holds.

Photo managers read a sidecar in place of the photo's metadata, so it hides whatever it does not carry. Each
thing is offered to it once: what a person then changes or takes out stays so.
"""

import re
import textwrap
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from unicap.model.text.escaping import as_line
from unicap.service.bulk.sidecars.mapping import DESCRIPTION, EXIF_DESCRIPTION, FLAT_TAGS, is_boilerplate
from unicap.service.bulk.sidecars.packet import Packet

OUR_CAPTION, OUR_TAGS = "unicap:OfferedCaption", "unicap:OfferedTags"
_OUR_LANGUAGE = "unicap:OfferedLanguage"  # Left out for English.
SEEN = "unicap:Seen"  # Checksums of what was offered from the photo, and of the description as it stood.
FOR_EXTENSION = "photoshop:SidecarForExtension"

_ALT_TEXT, _LONG_ALT_TEXT = "Iptc4xmpCore:AltTextAccessibility", "Iptc4xmpCore:ExtDescrAccessibility"
_MAX_ALT_TEXT = 250  # IPTC's limit, in characters.
_DESCRIPTIONS = DESCRIPTION, EXIF_DESCRIPTION
_TEXTS = *_DESCRIPTIONS, _ALT_TEXT, _LONG_ALT_TEXT, "exif:UserComment"  # digiKam copies to the last.
_TAG_PATHS, _DIGIKAM_TAGS = "lr:hierarchicalSubject", "digiKam:TagsList"
_SEPARATORS = {FLAT_TAGS: "\0", _TAG_PATHS: "|", _DIGIKAM_TAGS: "/"}
# These tell of the packet and not of the photo. An export's darktable history is in its pixels already.
_NOT_CARRIED = "unicap:", FOR_EXTENSION, "xmpNote:", "darktable:history", "darktable:mask", "darktable:iop"
# Properties that mean something only together. A sidecar with its own gets none of the photo's.
_SETS = (
    ("crs:",),
    ("exif:GPS",),
    ("exif:DateTimeOriginal", "photoshop:DateCreated", "xmp:CreateDate"),
    _DESCRIPTIONS,
)


def merge(packet: Packet, photo: Packet | None, caption: str | None = None, tags: Sequence[str] = ()) -> None:
    """Without `photo`, it was carried before. Without `caption`, the earlier one stands."""
    earlier, seen = "".join(packet.values(OUR_CAPTION)), set("".join(packet.values(SEEN)).split())
    if photo:
        seen |= _carry(packet, photo, seen)
        if photo.values(DESCRIPTION) == packet.values(DESCRIPTION) != []:
            seen.add(_standing(packet))
    _describe(packet, earlier if caption is None else as_line(caption).strip(), earlier)
    stands = "".join(packet.values(OUR_CAPTION))
    if stands == earlier and earlier not in packet.values(DESCRIPTION) and _standing(packet) not in seen:
        _replace_ours(packet, earlier, "", (_ALT_TEXT, _LONG_ALT_TEXT))  # A person has corrected it.
    _tag(packet, tags)
    packet.set(SEEN, " ".join(sorted({*seen, _standing(packet)})))


@contextmanager
def in_language(packet: Packet, language: str | None) -> Iterator[None]:
    """Afterwards our caption also stands under its language. With None, that is the earlier caption's.

    Within it only the default item is ours, so a person's correction of that takes the other away too.
    """

    def ours() -> tuple[str, str]:
        caption = "".join(packet.values(OUR_CAPTION))
        return caption, _alt_text(caption)

    names, earlier = (*_DESCRIPTIONS, _ALT_TEXT, _LONG_ALT_TEXT), "".join(packet.values(_OUR_LANGUAGE))
    for name in names if earlier else ():
        packet.unlabel(name, ours(), earlier)
    yield
    if (language := language or earlier or "en") == "en":
        packet.set(_OUR_LANGUAGE)
        return
    packet.set(_OUR_LANGUAGE, language)
    for name in names:
        packet.label(name, ours(), language)


def withdraw_caption(packet: Packet) -> None:
    _replace_ours(packet, "".join(packet.values(OUR_CAPTION)), "", _TEXTS)
    packet.set(OUR_CAPTION)


def withdraw_tags(packet: Packet) -> None:
    """Only where they still end a list, as they were added. Elsewhere they may be a person's."""
    offered = packet.values(OUR_TAGS)
    for name in _SEPARATORS:
        if offered and packet.values(name)[-len(offered) :] == offered:
            packet.set(name, *packet.values(name)[: -len(offered)])
    packet.set(OUR_TAGS)


def _carry(packet: Packet, photo: Packet, seen: set[str]) -> set[str]:
    """Gives the checksums of what the photo has offered."""
    withdraw_caption(photo)  # A photo manager may have written an old one into the photo.
    earlier, offered = "".join(packet.values(OUR_CAPTION)), set()
    own = {
        name
        for name in packet.names()
        if _checksum(name, *packet.values(name)) not in seen
        and any(name not in _TEXTS or not _is_ours(text, earlier) for text in packet.values(name))
    }
    closed = tuple(
        start for starts in _SETS if any(name.startswith(starts) for name in own) for start in starts
    )
    for name in photo.names():
        if name not in _SEPARATORS and not name.startswith(_NOT_CARRIED):
            offered.add(checksum := _checksum(name, *photo.values(name)))
            if checksum not in seen and name not in own and not name.startswith(closed):
                packet.copy(name, photo)
    lists = [name for name in _SEPARATORS if photo.values(name)]
    fresh = {name: [tag for tag in photo.values(name) if _checksum(name, tag) not in seen] for name in lists}
    for name, tags in fresh.items():
        packet.extend(name, [tag for tag in tags if tag not in packet.values(name)])
    for name, tags in fresh.items():
        _spread(packet, [tag.split(_SEPARATORS[name]) for tag in tags], (_TAG_PATHS, _DIGIKAM_TAGS))
    return offered | {_checksum(name, tag) for name in lists for tag in photo.values(name)}


def _describe(packet: Packet, caption: str, earlier: str) -> None:
    def theirs(name: str) -> list[str]:
        return (
            []
            if earlier in packet.values(name)
            else [t for t in packet.values(name) if not is_boilerplate(t)]
        )

    stock = any(map(is_boilerplate, packet.values(DESCRIPTION)))
    deleted = caption == earlier and not packet.values(DESCRIPTION)
    text = next(iter(theirs(DESCRIPTION) + theirs(EXIF_DESCRIPTION)), "" if deleted else caption)
    for name in _DESCRIPTIONS if stock or EXIF_DESCRIPTION in packet.names() else [DESCRIPTION]:
        if text and not theirs(name) and not (deleted and name == DESCRIPTION):
            packet.replace(name, lambda old: _is_ours(old, earlier), text)
        elif deleted and earlier:
            packet.replace(name, lambda old: old == earlier, "")
    if caption != earlier:
        _replace_ours(packet, earlier, _alt_text(caption), [_ALT_TEXT])
        _replace_ours(packet, earlier, caption if len(caption) > _MAX_ALT_TEXT else "", [_LONG_ALT_TEXT])
        if earlier in packet.values("exif:UserComment"):
            _replace_ours(packet, earlier, caption, ["exif:UserComment"])
        packet.set(OUR_CAPTION, caption)


def _replace_ours(packet: Packet, earlier: str, text: str, names: Sequence[str]) -> None:
    for name in names:
        if text or packet.values(name):
            packet.replace(name, lambda old: old in (earlier, _alt_text(earlier)), text)


def _is_ours(text: str, earlier: str) -> bool:
    """Or a camera's, which no person will miss."""
    return text in (earlier, _alt_text(earlier)) or is_boilerplate(text)


def _alt_text(caption: str) -> str:
    """The whole sentences that fit, or failing that the words."""
    if len(caption) <= _MAX_ALT_TEXT:
        return caption
    sentences, stop, _ = caption[: _MAX_ALT_TEXT + 1].rpartition(". ")
    return f"{sentences}." if stop else textwrap.wrap(caption, _MAX_ALT_TEXT)[0]


def _tag(packet: Packet, tags: Sequence[str]) -> None:
    # `|` and `/` would make one tag into a hierarchy.
    words = dict.fromkeys(" ".join(re.sub(r"[|/]", " ", as_line(tag)).split()) for tag in tags)
    if fresh := [word for word in words if word and word not in packet.values(OUR_TAGS)]:
        if not packet.values(_TAG_PATHS):
            packet.extend(_TAG_PATHS, packet.values(FLAT_TAGS) or fresh)
        if not packet.values(FLAT_TAGS):
            packet.extend(FLAT_TAGS, fresh)
        _spread(packet, [[word] for word in fresh], [*_SEPARATORS])
        packet.extend(OUR_TAGS, fresh)


def _spread(packet: Packet, paths: Sequence[Sequence[str]], names: Sequence[str]) -> None:
    """Immich, digiKam and darktable read only the first list that they find, so none may lack a tag."""
    for name in filter(packet.values, names):
        separator, known = _SEPARATORS[name], [path.casefold() for path in packet.values(name)]
        known += [part for path in known for part in re.split(r"[|/]", path)]
        packet.extend(name, [tag for tag in map(separator.join, paths) if tag.casefold() not in known])


def _standing(packet: Packet) -> str:
    return _checksum(SEEN, *packet.values(DESCRIPTION))


def _checksum(*texts: str) -> str:
    return format(zlib.crc32("\n".join(texts).encode()), "08x")
