"""Pixels to captions: the encoder, the keyword search and the generator, in that order."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from model.api.reply import CaptionReply
from model.bundle import Bundle
from model.encoders.spec import ImageEncoder
from model.errors import BundleError
from model.features import Pixels
from model.generator import Generator
from model.keywords import KeywordIndex
from model.network.packed import pack_matrices
from model.options import Options
from model.runtime.cuda_graphs import decoding_stream
from model.runtime.hardware import Hardware
from model.runtime.precision import convert_matrices


@dataclass(frozen=True)
class StageSeconds:
    encoder: float
    keywords: float
    generation: float


class Pipeline:
    def __init__(self, bundle: Bundle, encoder: ImageEncoder, hardware: Hardware) -> None:
        if bundle.network.config.regions:
            raise BundleError(
                f"The bundle {bundle.manifest.name} describes regions. Name it with --regions-model."
            )
        self.manifest, self.encoder = bundle.manifest, encoder
        bundle.network.to(hardware.device).eval()
        convert_matrices(bundle.network, hardware.dtype)
        if not hardware.on_gpu and hardware.precision == "fast":
            pack_matrices(bundle.network)
        self._load = hardware.load
        self.generator = Generator(bundle, hardware.dtype, graphed=hardware.on_gpu)
        self._index = KeywordIndex(bundle.dictionary, hardware.device.index, self.manifest.naming_margin)
        self._gpu = hardware.device.index if hardware.on_gpu else -1
        self._stream = decoding_stream(hardware.device)

    def caption(self, pixels: Pixels, options: Sequence[Options]) -> tuple[list[CaptionReply], StageSeconds]:
        """`pixels` is [images, size, size, 3], with one `Options` for each."""
        with torch.cuda.device(self._gpu):  # -1 selects nothing.
            started = time.perf_counter()
            features = self.encoder.encode(pixels)
            vectors = features.vector.cpu().numpy()
            encoded = time.perf_counter()
            with torch.cuda.stream(self._stream), self._load.counted():
                keywords = self._index.search(vectors, self.manifest.architecture.keywords)
                retrieved = time.perf_counter()
                captions = self.generator.generate(features, keywords, options)
        return captions, StageSeconds(encoded - started, retrieved - encoded, time.perf_counter() - retrieved)
