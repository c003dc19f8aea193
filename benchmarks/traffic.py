"""Endless mixtures of requests, for the trials that watch memory."""

import base64
import io
import itertools
import json
import random
from collections.abc import Iterator

from PIL import Image

Request = tuple[str, bytes]

_KINDS = (
    ("JPEG", "RGB"),
    ("JPEG", "CMYK"),
    ("PNG", "RGBA"),
    ("PNG", "L"),
    ("WEBP", "RGB"),
    ("TIFF", "RGB"),
    ("GIF", "P"),
    ("BMP", "RGB"),
)


def mostly_good(files: list[bytes]) -> Iterator[Request]:
    """Photos, other formats from icons to 3 megapixels, and 12-megapixel JPEGs. One in twenty is bad."""
    choose = random.Random(0)
    others = [
        _saved(choose.choice(files), size, kind, mode)
        for size in ((64, 64), (500, 900), (1024, 768), (2000, 1500))
        for kind, mode in _KINDS
    ]
    large = [_saved(photo, (4000, 3000), "JPEG", "RGB") for photo in files[:3]]
    bad = [b"", b"%PDF-1.7", others[0][:200]]
    while True:
        image = choose.choice(choose.choices([files, others, large, bad], [60, 30, 5, 5])[0])
        if choose.random() < 0.1:
            image = json.dumps({"image": base64.b64encode(image).decode()}).encode()
        yield choose.choice(["/caption"] * 4 + [f"/caption?avoid=w{choose.random()}"]), image


def mostly_bad(files: list[bytes]) -> Iterator[Request]:
    """One request in five is captioned. The rest fail at one stage or another, where leaks like to hide."""
    choose = random.Random(0)
    formats = [_saved(files[0], (1600, 1200), kind, "RGB") for kind in ("JPEG", "PNG", "WEBP", "TIFF")]
    for photo in itertools.cycle(files):
        options = f"beam_size={choose.randint(1, 5)}&n={choose.randint(1, 3)}&avoid=w{choose.random()}"
        good = [
            ("/caption", photo),
            (f"/caption?{options}", photo),
            (
                "/caption?style=web-collected",
                json.dumps({"image": base64.b64encode(photo).decode()}).encode(),
            ),
            ("/caption?temperature=0.8", choose.choice(formats)),
        ]
        yield choose.choice(good)
        yield "/caption", choose.choice(formats)[:200]
        yield "/caption", b"%PDF-1.7" + bytes(choose.randrange(2_000_000))
        yield f"/caption?style=s{choose.random()}", photo
        yield choose.choice(
            [("/caption", b""), (f"/{choose.random()}", photo), ("/caption", b'{"image": 1}')]
        )


def _saved(photo: bytes, size: tuple[int, int], kind: str, mode: str) -> bytes:
    Image.open(io.BytesIO(photo)).convert("RGB").resize(size).convert(mode).save(file := io.BytesIO(), kind)
    return file.getvalue()
