"""One image's way through the service: admit it, decode it, and give the pipeline its slow steps."""

import asyncio
import io
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from PIL import Image

from unicap.model.contract.arrays import Floats, Pixels
from unicap.model.contract.errors import FieldProblem, OptionError
from unicap.model.contract.options import MAX_BEAM_SIZE, Options
from unicap.model.contract.reply import CaptionReply
from unicap.model.contract.sight import Sight
from unicap.model.images import Budget, ImageLimits, MemoryBudget, decode_image, decode_whole, written_texts
from unicap.model.perception.text.reader import READING_SIDE, TextReader
from unicap.model.perception.text.written import as_written
from unicap.model.pipeline import Lines, Pipeline
from unicap.model.runtime.cores import available_cores
from unicap.model.scoring.schema import Candidates, Embedding, Scores
from unicap.model.writers.remote.choice import check_wishes
from unicap.service.core import jobs
from unicap.service.core.admission import Admission, Hold
from unicap.service.core.decoding import Decoded, Decoders
from unicap.service.core.description import EngineInfo, Limits, ModelInfo
from unicap.service.core.errors import Fault, ServiceError, as_service_error
from unicap.service.core.metrics import Metrics, Timings
from unicap.service.core.reading import Read, Reading
from unicap.service.settings import ModelSettings

if TYPE_CHECKING:
    from unicap.service.core.writing import Writing

_USUAL = Options()
_REMEMBERED_OPTIONS = 1024
_MOST_READING_THREADS = 4
_PREVIEW_SIDE = _WRITER_SIDE = 1024
_SCORED_CHARACTERS = 1000
_OPTIONAL_SHARE = 0.75  # Of the time that a photo has left. The rest is for doing without such a step.


@dataclass(frozen=True)
class Answer:
    caption: CaptionReply
    timings: Timings


class CaptionService:
    """Call it from one event loop. It answers "not ready" except inside `running`.

    Cancelling a call drops whatever work has not begun. The workers of one service are each given an
    `admission`, a `budget` and `metrics` that count for all of them.
    """

    def __init__(
        self,
        settings: ModelSettings,
        admission: Admission | None = None,
        budget: MemoryBudget | None = None,
        metrics: Metrics | None = None,
        read: Read | None = None,
        loads_reader: bool = False,
    ) -> None:
        """`loads_reader` loads it in the background, so that the first screenshot need not wait."""
        cores = settings.threads or available_cores()
        self.settings = settings
        self.limits = ImageLimits(settings.max_image_bytes, settings.max_pixels)
        self.admission = admission = admission or Admission(settings)
        self.metrics = metrics or Metrics()
        self.draining = asyncio.Event()
        self._decoders = Decoders(cores, budget or MemoryBudget(settings.decode_memory_bytes))
        self._reader = TextReader(min(cores, _MOST_READING_THREADS))
        self._read, self._loads_reader = read or self._reader.read, loads_reader
        self._engine: jobs.JobRunner | None = None
        self._accepted: set[Options] = set()
        self._writing: Writing | None = None
        if settings.writer_url:
            from unicap.service.core import writing  # The SDK takes a second to import.

            self._writing = writing.Writing(settings, admission, self.metrics, read or TextReader(1).read)
        self.metrics.gauges.writer_queue_depth = lambda: admission.writing.tally.total
        self.metrics.gauges.queue_depth = lambda: admission.queue.tally.total + admission.reading.tally.total
        self.metrics.gauges.queue_bytes = lambda: admission.bytes.tally.total
        self.metrics.gauges.ready = lambda: self.why_not_ready() is None

    @asynccontextmanager
    async def running(self, engine: jobs.JobRunner) -> AsyncIterator[None]:
        async with engine.running(self.metrics):
            self.admission.open(engine.info.queue_size)
            self._pipeline = Pipeline(engine.info.voice)
            self._engine, self._reading = engine, Reading(self._read, self.admission.reading)
            if self._loads_reader:
                self._reading.prepare(self._reader.load)
            try:
                async with self._writing.running(engine, self.draining) if self._writing else nullcontext():
                    yield
            finally:
                self._engine = None
                self._decoders.close()
                await asyncio.to_thread(self._reading.close)

    async def check(self, options: Options = _USUAL) -> None:
        """Every refusal that needs no image, so that a front can give it before the upload."""
        if problem := self.info.problem:
            raise ServiceError(Fault.NOT_READY, problem)
        check_wishes(options, has_writer=self._writing is not None)
        options = options.for_fast_caption
        options = options.model_copy(update={"context": None}) if options.context else options  # Any will do.
        if options is not _USUAL and options not in self._accepted:
            await self._loaded().run(jobs.CheckJob(options))
            if len(self._accepted) >= _REMEMBERED_OPTIONS:
                self._accepted.clear()
            self._accepted.add(options)
        if not self.admission.queue.has_room():
            raise ServiceError(Fault.QUEUE_FULL, self.admission.queue.refusal)

    async def caption(self, image: bytes, options: Options) -> Answer:
        await self.check(options)
        with self.admission.queue.hold() as place, self.admission.costly.hold(_is_costly(options)) as share:
            return await self._caption(image, options, place, share)

    async def caption_each(self, images: Sequence[bytes], options: Options) -> list[Answer | ServiceError]:
        """The images are admitted together and fail separately."""
        await self.check(options)
        if len(images) > (most := self.admission.costly.most):
            raise ServiceError(Fault.TOO_LARGE, f"A request may hold {most} images. Send fewer.")

        async def one(image: bytes, place: Hold, share: Hold) -> Answer | ServiceError:
            try:
                with place, share:
                    return await self._caption(image, options, place, share)
            except Exception as error:
                return self.count_failure(error)

        with ExitStack() as held:
            shares = [held.enter_context(self.admission.costly.hold(_is_costly(options))) for _ in images]
            places = [held.enter_context(self.admission.queue.hold()) for _ in images]
            return await asyncio.gather(*map(one, images, places, shares))

    async def _caption(self, image: bytes, options: Options, place: Hold, share: Hold) -> Answer:
        deadline = time.monotonic() + self.settings.timeout

        async def see(pixels: Pixels, options: Options) -> Sight:
            return await self._run(jobs.CaptionJob(pixels, options), timings)

        async def read(may_skip: bool) -> Lines | None:
            seconds_left = deadline - time.monotonic()
            try:
                with self.admission.reading.hold():
                    place.release()
                    async with asyncio.timeout(_OPTIONAL_SHARE * seconds_left if may_skip else None):
                        return await self._lines(self._reading, image, seconds_left, timings)
            except (ServiceError, TimeoutError):
                if may_skip:
                    return None
                raise

        async def second_look(text: str) -> float | None:
            candidates = Candidates(caption=[text[:_SCORED_CHARACTERS]])
            with suppress(TimeoutError):
                async with asyncio.timeout(_OPTIONAL_SHARE * (deadline - time.monotonic())):
                    return (await self._large_scores(image, candidates, timings)).scores[0].score
            return None

        rate = second_look if self.info.large_preprocessing else None
        async with self._timed() as (timings, clock):
            pixels = await self._pixels(image, timings, for_regions=bool(options.region))
            if not self._writing:
                return Answer(await self._pipeline.caption(pixels, options, see, read, rate=rate), timings)
            writer = self._writing.consultation(
                len(image),
                options.needs_writer,
                [place, share],
                clock,
                timings,
                read_text=partial(
                    self._lines, self._writing.reading, image, self.settings.writer_timeout, timings
                ),
                show=partial(self._shown, image),
                rate=partial(self._rated, timings),
            )
            return Answer(await self._pipeline.caption(pixels, options, see, read, writer, rate), timings)

    async def _lines(self, line: Reading, image: bytes, seconds_left: float, timings: Timings) -> Lines:
        decode = partial(self._decoders.run, partial(decode_whole, image, READING_SIDE, self.limits))
        lines, reading = await line.read(decode, seconds_left)
        written, parsing = await self._decoders.run(partial(written_texts, image, self.limits))
        timings["reading"] = reading + parsing
        return await asyncio.to_thread(as_written, lines, written) if written else lines

    async def _shown(self, image: bytes) -> Image.Image:
        pixels, _ = await self._decoders.run(partial(decode_whole, image, _WRITER_SIDE, self.limits))
        return Image.fromarray(pixels)

    async def _rated(self, timings: Timings, vector: Floats, captions: Sequence[str]) -> list[float]:
        candidates = Candidates(caption=[text[:_SCORED_CHARACTERS] for text in captions])
        return [one.score for one in (await self._run(jobs.ScoreJob(vector, candidates), timings)).scores]

    async def _large_scores(self, image: bytes, candidates: Candidates, timings: Timings) -> Scores:
        assert self.info.large_preprocessing
        pixels, decoding = await self._decoders.run(
            partial(decode_image, image, self.info.large_preprocessing, self.limits)
        )
        timings["decode"] += decoding
        return await self._run(jobs.LargeScoreJob(pixels, candidates), timings)

    async def score(self, image: bytes, candidates: Candidates) -> tuple[Scores, Timings]:
        await self.check()
        with self.admission.queue.hold(), self.admission.costly.hold():
            async with self._timed(needs_text_encoder=not self.info.large_preprocessing) as (timings, _):
                if self.info.large_preprocessing:
                    return await self._large_scores(image, candidates, timings), timings
                vector = await self._run(jobs.EmbedImageJob(await self._pixels(image, timings)), timings)
                return await self._run(jobs.ScoreJob(vector, candidates), timings), timings

    async def embed(self, image: bytes | None, text: str | None) -> tuple[Embedding, Timings]:
        if (image is None) == (text is None):
            detail = "Send either an image or a text."
            raise OptionError(detail, FieldProblem("image", detail), FieldProblem("text", detail))
        await self.check()
        with self.admission.queue.hold(), self.admission.costly.hold(text is not None):
            async with self._timed(needs_text_encoder=text is not None) as (timings, _):
                if text is None:
                    pixels = await self._pixels(image or b"", timings)
                    vector = await self._run(jobs.EmbedImageJob(pixels), timings)
                else:
                    vector = await self._run(jobs.EmbedTextJob(text), timings)
        return Embedding(vector=vector.tolist(), encoder=self.info.encoder.name), timings

    async def preview(self, image: bytes) -> bytes:
        """A JPEG of the upright picture, for a browser that cannot show the file itself."""

        def as_jpeg(budget: Budget) -> bytes:
            picture = Image.fromarray(decode_whole(image, _PREVIEW_SIDE, self.limits, budget))
            picture.save(file := io.BytesIO(), "JPEG", quality=85)
            return file.getvalue()

        await self.check()
        with self.admission.queue.hold():
            async with self._timed() as (timings, _):
                jpeg, timings["decode"] = await self._decoders.run(as_jpeg)
        return jpeg

    async def _pixels(self, image: bytes, timings: Timings, for_regions: bool = False) -> Pixels:
        if isinstance(image, Decoded):
            return image.pixels
        decode = partial(decode_image, image, self.info.preprocessing, self.limits, for_regions=for_regions)
        pixels, timings["decode"] = await self._decoders.run(decode)
        return pixels

    async def _run(self, job: jobs.Job[jobs.R], timings: Timings) -> jobs.R:
        result, stages = await self._loaded().run(job)
        for stage, seconds in stages.items():
            timings[stage] = timings.get(stage, 0) + seconds
        return result

    @asynccontextmanager
    async def _timed(
        self, needs_text_encoder: bool = False
    ) -> AsyncIterator[tuple[Timings, asyncio.Timeout]]:
        """Holds the block to the deadline. Whatever time it gives to no stage was spent in a queue."""
        started, timings = time.perf_counter(), {"decode": 0.0, "queue": 0.0}
        try:
            async with asyncio.timeout(self.settings.timeout) as clock:
                yield timings, clock
        except TimeoutError:
            if needs_text_encoder and not self.info.text_encoder_is_loaded:
                fault, detail = Fault.NOT_READY, "The text encoder is loading. Try again shortly."
            else:
                fault = Fault.DEADLINE_EXCEEDED
                detail = f"No answer within {self.settings.timeout:g} s. Try again, or raise --timeout."
            raise ServiceError(fault, detail) from None
        timings["queue"] = max(0, time.perf_counter() - started - sum(timings.values()))
        self.metrics.observe_stages(timings)

    def count_failure(self, error: Exception) -> ServiceError:
        """For an image that fails within a request that goes on."""
        failure = as_service_error(error)
        self.metrics.errors.labels(failure.fault.code).inc()
        return failure.with_traceback(None)  # Its frames hold the image.

    def why_not_ready(self) -> str | None:
        """While draining, requests that still arrive are served; only new traffic is turned away."""
        if self.draining.is_set():
            return "The server is shutting down. Try another, or try again in a moment."
        return self.info.problem if self._engine else "The model is loading. Try again in a moment."

    @property
    def info(self) -> EngineInfo:
        return self._loaded().info

    def describe(self) -> ModelInfo:
        limits = Limits(
            max_image_bytes=self.limits.max_bytes,
            max_pixels=self.limits.max_pixels,
            max_images=self.admission.costly.most,
            max_beam_size=MAX_BEAM_SIZE,
            max_tokens=self.info.max_tokens,
            timeout_seconds=self.settings.timeout,
            writer_seconds=self._writing.most_seconds if self._writing else 0,
        )
        return ModelInfo(**dict(self.info), limits=limits, writer=self.settings.writer_model)

    def _loaded(self) -> jobs.JobRunner:
        if self._engine is None:
            raise ServiceError(Fault.NOT_READY, self.why_not_ready() or "")
        return self._engine


def _is_costly(options: Options) -> bool:
    return bool(options.region) or options.detailed
