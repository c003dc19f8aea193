"""XMP sidecars for photo managers: which file gets a photo's caption."""

import errno
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from unicap.model.text.secrets import holds_secret
from unicap.service.bulk.finding.namesakes import VIDEO_SUFFIXES, Namesakes, is_raw
from unicap.service.bulk.finding.walk import named_as_image
from unicap.service.bulk.job import XmpName
from unicap.service.bulk.sidecars.disk import read, rewrite
from unicap.service.bulk.sidecars.mapping import photo_packet
from unicap.service.bulk.sidecars.merging import (
    FOR_EXTENSION,
    OUR_CAPTION,
    SEEN,
    in_language,
    merge,
    withdraw_caption,
    withdraw_tags,
)
from unicap.service.bulk.sidecars.packet import NotXmpError, Packet


class XmpSidecars:
    def __init__(self, name: XmpName, namesakes: Namesakes) -> None:
        self._name, self._namesakes = name, namesakes

    def write(
        self,
        image: Path,
        caption: str | None,
        tags: Sequence[str] = (),
        fresh: bool = False,
        language: str = "en",
    ) -> None:
        """With no caption, unicap's own sidecars are only kept in order. A `fresh` photo is read again."""
        paths, shared = self._paths(image)

        def change(packet: Packet) -> None:
            earlier = "".join(packet.values(OUR_CAPTION))
            if caption is None and not earlier:
                return
            if caption is None and holds_secret(earlier):
                withdraw_caption(packet)
            photo = None
            if fresh or not packet.values(SEEN):
                photo = Packet(read(shared) if shared else b"")
                photo.fill_from(photo_packet(image.read_bytes()))
            with in_language(packet, None if caption is None else language):
                merge(packet, photo, caption, tags)

        for path in paths:
            _edit(path, image, change)

    def withdraw(self, image: Path) -> None:
        for path in self._paths(image)[0]:
            _edit(path, image, withdraw_caption)

    def _paths(self, image: Path) -> tuple[list[Path], Path | None]:
        """Each sidecar that exists, or else a new one. Then any `a.xmp` that it shares with a video."""
        full, short = _existing(image, image.name), _existing(image, image.stem)
        # Among namesakes, `a.xmp` is the RAW file's, as it is in Lightroom.
        rivals = [other for other in self._namesakes.of(image) if is_raw(other) or not is_raw(image)]
        mine, shared = named_as_image(image) and not rivals, None
        with_video = not is_raw(image) and self._namesakes.has_video(image)
        owner = _owner(short) if short and named_as_image(image) else None
        if owner == image.suffix.lower():
            mine = True
        elif mine and (owner in VIDEO_SUFFIXES or with_video):
            mine, shared = False, short if owner == "" else None
            if short and owner is not None:
                with suppress(OSError):  # It is not this photo's file, and so not its failure.
                    _edit(short, image, withdraw_caption, withdraw_tags)  # Version 0.1.0 wrote to it.
        new = image.stem if mine and self._name is XmpName.LIGHTROOM else image.name
        existing = [path for path in (full, short if mine else None) if path]
        return existing or [image.with_name(f"{new}.xmp")], shared


def _existing(image: Path, stem: str) -> Path | None:
    return next(filter(Path.exists, (image.with_name(stem + suffix) for suffix in (".xmp", ".XMP"))), None)


def _owner(sidecar: Path) -> str | None:
    """The suffix of the file that it says it belongs to, or nothing. None if it cannot be read."""
    try:
        return "".join(f".{name.lower().lstrip('.')}" for name in Packet(read(sidecar)).values(FOR_EXTENSION))
    except (OSError, NotXmpError):
        return None


def _edit(path: Path, image: Path, *changes: Callable[[Packet], None]) -> None:
    def changed(old: bytes) -> bytes:
        packet = Packet(old)
        before = bytes(packet)
        for change in changes:
            change(packet)
        return old if bytes(packet) == before else bytes(packet)

    try:
        rewrite(path, image, changed)
    except NotXmpError as error:
        raise OSError(errno.EILSEQ, f"{path.name} {error}, and was left as it is") from error
