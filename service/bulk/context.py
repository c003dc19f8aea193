"""What a file says of its own picture, as the request's `context`."""

from collections.abc import Collection
from pathlib import Path

from unicap.model.contract.options import MAX_CONTEXT, Options
from unicap.model.text.escaping import as_unicode
from unicap.service.bulk.job import ContextSource
from unicap.service.bulk.sidecars.mapping import FLAT_TAGS, photo_packet

_PROPERTIES = ("dc:title", "photoshop:Headline", FLAT_TAGS)


def with_context(options: Options, sources: Collection[ContextSource], path: Path, image: bytes) -> Options:
    """After any context that the options have. Sidecars are not read, since our own tags are in them."""
    lines = [options.context or ""]
    if ContextSource.NAME in sources:
        lines.append(path.stem)
    if ContextSource.FOLDER in sources:
        lines.append(path.parent.name)
    if ContextSource.METADATA in sources:
        packet = photo_packet(image)
        lines += [value for name in _PROPERTIES for value in packet.values(name)]
    context = as_unicode("\n".join(filter(None, lines)))[:MAX_CONTEXT]
    return options.model_copy(update={"context": context}) if context else options
