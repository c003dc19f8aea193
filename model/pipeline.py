"""Pixels to captions: the encoder, the keyword search and the generator, in that order."""

import time
from collections.abc import Sequence
from dataclasses import replace

import torch

from model.api.reply import CaptionReply, TextLine
from model.arrays import Pixels
from model.bundle import Bundle
from model.encoders.spec import ImageEncoder
from model.errors import BundleError
from model.features import ImageFeatures, pool_grid
from model.generator import Generator
from model.keywords import KeywordIndex
from model.network.packed import pack_matrices
from model.options import Options
from model.pending import Pending, StageSeconds
from model.runtime.cuda_graphs import decoding_stream
from model.runtime.hardware import Hardware
from model.runtime.precision import convert_matrices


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
        """`begin` and `finish` in one, for a caller that reads no text."""
        begun, seconds = self.begin(pixels, options)
        return [self.finish(one, ())[0] if isinstance(one, Pending) else one for one in begun], seconds

    def begin(
        self, pixels: Pixels, options: Sequence[Options]
    ) -> tuple[list[CaptionReply | Pending], StageSeconds]:
        """`pixels` is [images, size, size, 3], with one `Options` for each."""
        with torch.cuda.device(self._gpu):  # -1 selects nothing.
            started = time.perf_counter()
            features = self.encoder.encode(pixels)
            grid = pool_grid(features.grid, self.manifest.architecture.grid_side)
            vectors, encoding = features.vector.cpu().numpy(), time.perf_counter() - started
            results: dict[int, CaptionReply | Pending] = {}
            for row, one in enumerate(options):
                if (read := one.read_text == "always") or one.detailed:
                    kept = pixels[row].copy() if one.detailed else None
                    results[row] = Pending(one, read, grid[row].float().cpu().numpy(), vectors[row], kept)
            rows = [row for row in range(len(options)) if row not in results]
            features = ImageFeatures(grid[rows], features.vector[rows])
            replies, seconds = self._write(features, [options[row] for row in rows])
        results.update(zip(rows, replies, strict=True))
        return [results[row] for row in range(len(options))], replace(seconds, encoder=encoding)

    def finish(self, pending: Pending, lines: Sequence[TextLine]) -> tuple[CaptionReply, StageSeconds]:
        features = ImageFeatures(torch.tensor(pending.grid[None]), torch.tensor(pending.vector[None]))
        with torch.cuda.device(self._gpu):
            (reply,), seconds = self._write(features, [pending.options])
        return reply.model_copy(update={"text": tuple(lines)}), seconds

    def _write(
        self, features: ImageFeatures, options: Sequence[Options]
    ) -> tuple[list[CaptionReply], StageSeconds]:
        if not options:
            return [], StageSeconds(0, 0, 0)
        started, vectors = time.perf_counter(), features.vector.cpu().numpy()
        with torch.cuda.stream(self._stream), self._load.counted():
            keywords = self._index.search(vectors, self.manifest.architecture.keywords)
            retrieved = time.perf_counter()
            captions = self.generator.generate(features, keywords, options)
        replies = [
            caption.model_copy(update={"vector_bytes": vector.tobytes()})
            for caption, vector in zip(captions, vectors, strict=True)
        ]
        return replies, StageSeconds(0, retrieved - started, time.perf_counter() - retrieved)
