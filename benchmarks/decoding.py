"""The processor time of decoding a JPEG, and how near its image vector stays to that of the plain path.

python -m benchmarks.decoding FOLDER_OF_PHOTOS
"""

import io
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import typer
from PIL import Image, ImageCms

from unicap.model.encoders.local import local_encoder
from unicap.model.encoders.spec import SIGLIP_SPEC
from unicap.model.encoders.store import ClipStore
from unicap.model.images import decode_image
from unicap.model.runtime.hardware import Hardware

_PREPROCESSING = SIGLIP_SPEC.preprocessing


def plain(data: bytes) -> np.ndarray:
    """Pillow alone, with no shortcut."""
    image: Image.Image = Image.open(io.BytesIO(data))
    if profile := image.info.get("icc_profile"):
        ImageCms.profileToProfile(image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), inPlace=True)
    return np.array(image.resize((_PREPROCESSING.size,) * 2, Image.Resampling.BICUBIC))


def served(data: bytes) -> np.ndarray:
    return decode_image(data, _PREPROCESSING)


def milliseconds(decode: Callable[[bytes], object], files: list[bytes]) -> float:
    """Of processor time for each file, in the best of five rounds."""
    rounds = []
    for _ in range(5):
        started = time.process_time()
        for data in files:
            decode(data)
        rounds.append(time.process_time() - started)
    return 1000 * min(rounds) / len(files)


def as_jpeg(path: Path, profile: bytes | None) -> bytes:
    stream = io.BytesIO()
    with Image.open(path) as photo:
        resized = photo.convert("RGB").resize((640, 480), Image.Resampling.LANCZOS)
    resized.save(stream, "JPEG", quality=90, icc_profile=profile)
    return stream.getvalue()


def vectors(pairs: list[np.ndarray], precision: Literal["exact", "fast"]) -> np.ndarray:
    """[photos, 2, width], of unit length."""
    encoder = local_encoder(SIGLIP_SPEC, ClipStore(), replace(Hardware.choose(), precision=precision))
    return np.array([np.asarray(encoder.encode(pair).vector) for pair in pairs])


def main(folder: Path, count: int = 30, profile_of: Path | None = None) -> None:
    """Each photo is saved as a 640 x 480 JPEG, with the colour profile of the picture PROFILE_OF if given."""
    profile = Image.open(profile_of).info["icc_profile"] if profile_of else None
    files = [as_jpeg(path, profile) for path in sorted(folder.glob("*.jpg"))[:count]]
    print(f"plain {milliseconds(plain, files):.2f} ms, served {milliseconds(served, files):.2f} ms")
    pairs = [np.stack([plain(data), served(data)]) for data in files]
    levels = np.mean([np.abs(pair[0] - pair[1].astype(float)).mean() for pair in pairs])
    print(f"the pixels differ by {levels:.2f} levels")
    exact, fast = (vectors(pairs, precision) for precision in ("exact", "fast"))
    for name, others in {
        "served pixels, exact encoder": exact[:, 1],
        "plain pixels, fast encoder": fast[:, 0],
        "served pixels, fast encoder": fast[:, 1],
    }.items():
        cosines = (exact[:, 0] * others).sum(axis=1)
        print(f"{name}: cosine with plain and exact {cosines.mean():.4f}, least {cosines.min():.4f}")


if __name__ == "__main__":
    typer.run(main)
