"""Rewrite a GIF as a plain still.

While it opens an animation, Pillow fills a canvas for disposing of the first frame. That is before the
size can be checked or memory reserved, and a file of a few bytes can ask for gigabytes.
"""

_GIF_EXTENSION, _GIF_IMAGE, _GIF_TRAILER = b"!,;"
_GIF_CONTROL = b"!\xf9\x04"


def still_gif(data: bytes) -> bytes:
    """Keep, of all that precedes the first frame, only the palette and the transparent colour."""
    flags = data[10]
    header_end = position = 13 + (6 << (flags & 7) if flags & 0x80 else 0)
    control = b""
    while data[position] != _GIF_IMAGE:
        if data[position] == _GIF_TRAILER:
            raise ValueError("it has no frames")
        if data.startswith(_GIF_CONTROL, position):
            control = _GIF_CONTROL + bytes((data[position + 3] & 1, 0, 0, data[position + 6], 0))
        if data[position] == _GIF_EXTENSION:
            position += 2
            while data[position]:
                position += data[position] + 1
        position += 1
    return b"".join((data[:header_end], control, memoryview(data)[position:]))
