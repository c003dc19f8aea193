"""Pixels to captions: the encoder, recognition, the keyword search, the generator and the composer."""

import time
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace

import torch

from model.api.reply import CaptionReply, TextLine
from model.arrays import Pixels
from model.bundle import Bundle
from model.compose.colours import Backdrop
from model.compose.composer import Composer, Picture
from model.encoders.spec import ImageEncoder
from model.errors import BundleError, OptionError
from model.features import ImageFeatures, pool_grid
from model.generator import Generator
from model.keywords import KeywordIndex
from model.options import Options
from model.pending import Pending, StageSeconds
from model.reading.private import without_secrets
from model.recognition.recognizer import RECOGNITION, Findings, Recognizer, suits
from model.recognition.reliability import Calibration
from model.recognition.tags import KEYWORDS_WEIGHED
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
        quantized = not hardware.on_gpu and hardware.precision == "fast"
        self.generator = Generator(bundle, hardware.dtype, graphed=hardware.on_gpu, quantized=quantized)
        self._index = KeywordIndex(bundle.dictionary, hardware.device.index, self.manifest.naming_margin)
        self._recognizer = Recognizer(bundle, hardware.device) if suits(self.manifest.clip) else None
        calibration = Calibration.model_validate_json((RECOGNITION / "reliability.json").read_bytes())
        self.composer = self._recognizer and Composer(self._recognizer, calibration)
        self._load, self._gpu = hardware.load, hardware.device.index if hardware.on_gpu else -1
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
            grid, vector = pool_grid(features.grid, self.manifest.architecture.grid_side), features.vector
            findings = self._look(ImageFeatures(grid, vector))
            vectors, encoding = vector.cpu().numpy(), time.perf_counter() - started
            backdrops = [Backdrop.of(picture) if self._recognizer else Backdrop() for picture in pixels]
            results: dict[int, CaptionReply | Pending] = {}
            for row, one in enumerate(options):
                if (read := self._reads(one, findings[row])) or one.detailed:
                    kept = pixels[row].copy() if one.detailed else None
                    results[row] = Pending(
                        one, read, grid[row].float().cpu().numpy(), vectors[row], kept, backdrops[row]
                    )
            rows = [row for row in range(len(options)) if row not in results]
            replies, seconds = self._write(
                ImageFeatures(grid[rows], vector[rows]),
                [options[r] for r in rows],
                [findings[r] for r in rows],
                [backdrops[r] for r in rows],
            )
        results.update(zip(rows, replies, strict=True))
        return [results[row] for row in range(len(options))], replace(seconds, encoder=encoding)

    def finish(self, pending: Pending, lines: Sequence[TextLine]) -> tuple[CaptionReply, StageSeconds]:
        features = ImageFeatures(torch.tensor(pending.grid[None]), torch.tensor(pending.vector[None]))
        options, read, lines = pending.options, tuple(lines), without_secrets(lines)
        if (writing := self.manifest.writing.get(self._style(options))) and not options.keyword:
            printed = options.model_copy(update={"keyword": writing.printed(lines)})
            with suppress(OptionError):  # The picture's text must not make a sound request fail.
                self.generator.check(printed)
                options = printed
        with torch.cuda.device(self._gpu):
            (found,) = self._look(features)
            if self._recognizer and found and pending.read:
                found = replace(found, view=self._recognizer.questions.view(found.cosines, read))
            (reply,), seconds = self._write(
                features, [options], [found], [pending.backdrop], lines, pending.pixels
            )
        return reply.model_copy(update={"text": read}), seconds

    def _look(self, features: ImageFeatures) -> Sequence[Findings | None]:
        return self._recognizer.look(features) if self._recognizer else [None] * len(features.vector)

    def _style(self, options: Options) -> str:
        return options.style or self.manifest.styles[0]

    def _reads(self, options: Options, findings: Findings | None) -> bool:
        if options.read_text != "auto":
            return options.read_text == "always"
        writing = self.manifest.writing.get(self._style(options))
        return bool((writing and writing.copies_print) or (findings and findings.text_matters))

    def _roles(self, options: Options) -> tuple[bool, bool]:
        """Whether the request's style is a composed one, and whether it is the plain one."""
        style, composed = self._style(options), self.manifest.composed_styles
        return style in composed, (style,) == composed[:1] and not options.temperature

    def _write(
        self,
        features: ImageFeatures,
        options: Sequence[Options],
        findings: Sequence[Findings | None],
        backdrops: Sequence[Backdrop],
        lines: Sequence[TextLine] = (),
        pixels: Pixels | None = None,
    ) -> tuple[list[CaptionReply], StageSeconds]:
        """`lines` and `pixels` are for a batch of one."""
        if not options:
            return [], StageSeconds(0, 0, 0)
        started, vectors = time.perf_counter(), features.vector.cpu().numpy()
        count = self.manifest.architecture.keywords
        # With no stream, torch.cuda.stream would ask MPS for its device, which it cannot give.
        with torch.cuda.stream(self._stream) if self._stream else nullcontext(), self._load.counted():
            keywords = self._index.search(vectors, max(count, KEYWORDS_WEIGHED))
            retrieved = time.perf_counter()
            pictures, holdback = [], None
            if self._recognizer:
                for one, found, words, backdrop in zip(options, findings, keywords, backdrops, strict=True):
                    assert found is not None
                    composed, plain = self._roles(one)
                    words[:] = self._recognizer.tagger.plainer(words) if composed else words
                    pictures.append(Picture(one, found, words, lines, pixels, backdrop, composed, plain))
                options, seen = [one.search_options for one in pictures], [one.findings for one in pictures]
                holdback = self._recognizer.holdback(seen, keywords, [one.plain for one in pictures])
            replies = self.generator.generate(
                features, [found[:count] for found in keywords], options, holdback
            )
        if self.composer:
            replies = list(map(self.composer.reply, pictures, replies))
        replies = [
            reply.model_copy(update={"vector_bytes": vector.tobytes()})
            for reply, vector in zip(replies, vectors, strict=True)
        ]
        return replies, StageSeconds(0, retrieved - started, time.perf_counter() - retrieved)
