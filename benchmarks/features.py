"""The served encoder in process, for benchmarks that use each photo many times."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from unicap.model.contract.arrays import Pixels
from unicap.model.encoders.features import ImageFeatures
from unicap.model.encoders.local import local_encoder
from unicap.model.encoders.spec import SIGLIP_SPEC
from unicap.model.encoders.store import ClipStore
from unicap.model.images import decode_image
from unicap.model.runtime.hardware import Hardware

T = TypeVar("T")
R = TypeVar("R")


class Eyes:
    def __init__(self) -> None:
        hardware = Hardware.choose()
        self.hardware = replace(hardware, callers=hardware.threads)
        self.encoder = local_encoder(SIGLIP_SPEC, ClipStore(), self.hardware)

    def pixels(self, path: Path) -> Pixels:
        return decode_image(path.read_bytes(), SIGLIP_SPEC.preprocessing)

    def features(self, path: Path) -> ImageFeatures:
        return self.encoder.encode(self.pixels(path)[None])

    def map(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        with ThreadPoolExecutor(self.hardware.threads) as pool:
            return list(pool.map(work, items))
