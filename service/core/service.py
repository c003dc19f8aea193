"""One image's way through the service: admit, decode in a thread, wait for a batch, answer."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, replace

import numpy as np

from model.api.reply import CaptionReply
from model.errors import EncoderError
from model.features import Pixels
from model.images import ImageLimits, MemoryBudget, decode_image
from model.options import Options
from model.runtime.cores import available_cores
from model.scoring.scorer import Candidates, Scores
from service.core.admission import Admission
from service.core.batcher import Batcher
from service.core.engine import Engine
from service.core.errors import Fault, ServiceError, as_service_error
from service.core.metrics import Metrics, Timings
from service.settings import ModelSettings

_CHECK_EVERY_SECONDS = 1.0

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Answer:
    caption: CaptionReply
    timings: Timings


@dataclass(frozen=True)
class _Job:
    pixels: Pixels
    options: Options
    arrived: float
    decode_seconds: float


class CaptionService:
    """Call it from one event loop. It answers "not ready" except inside `running`."""

    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        self.limits = ImageLimits(settings.max_image_bytes, settings.max_pixels)
        self.max_images = min(settings.max_images, settings.max_queue)
        self.admission = Admission(settings.max_queue, settings.max_queue_bytes)
        self.metrics = Metrics()
        self.draining = asyncio.Event()
        self._budget = MemoryBudget(settings.decode_memory_bytes)
        # Spare threads, so that a few huge photos do not hold up the small ones.
        self._decoders = ThreadPoolExecutor((settings.threads or available_cores()) + 2, "decode")
        # Regions and scores cost several encoder passes each, which would hold up a batch of captions.
        # They get threads of their own, and only a part of the queue.
        self._describers = Batcher[_Job, Answer](lambda jobs: [self._describe(*jobs)], 1, 1)
        self._scorers = Batcher[tuple[Pixels, Candidates], Scores](lambda jobs: [self._score(*jobs[0])], 1, 1)
        self._costly = Admission(self.max_images, 0)
        self._loaded: tuple[Engine, Batcher[_Job, Answer]] | None = None
        self._encoder_problem: str | None = None
        self.metrics.queue_depth.set_function(lambda: self.admission.images)
        self.metrics.queue_bytes.set_function(lambda: self.admission.bytes)
        self.metrics.ready.set_function(lambda: self.why_not_ready() is None)

    @asynccontextmanager
    async def running(self, engine: Engine) -> AsyncIterator[None]:
        await self._check_encoder(engine)
        batcher = Batcher(self._run_batch, engine.workers, engine.max_batch_size, (EncoderError,))
        self._loaded = engine, batcher
        watcher = asyncio.create_task(self._watch_encoder(engine))
        try:
            yield
        finally:
            watcher.cancel()
            self._decoders.shutdown(wait=False, cancel_futures=True)
            # The text encoder's first load may take minutes, so it is not waited for.
            await asyncio.to_thread(self._scorers.close, engine.extras.scorer_is_loaded)
            await asyncio.to_thread(self._describers.close)
            await asyncio.to_thread(batcher.close)
            self._loaded = None

    @property
    def engine(self) -> Engine:
        return self._parts()[0]

    def why_not_ready(self) -> str | None:
        """While draining, requests that still arrive are served; only new traffic is turned away."""
        if self.draining.is_set():
            return "The server is shutting down. Try another, or try again in a moment."
        return self._encoder_problem if self._loaded else "The model is loading. Try again in a moment."

    def check(self, options: Options) -> None:
        """Every refusal that needs no image, so that a front can give it before the upload."""
        self.engine.check(options)
        if self._encoder_problem:
            raise ServiceError(Fault.NOT_READY, self._encoder_problem)
        self.admission.check()

    async def caption(self, image: bytes, options: Options) -> Answer:
        """Cancelling the call drops whatever work has not begun."""
        self.check(options)
        with self._places(1, bool(options.region)):
            return await self._caption(image, options)

    async def caption_each(self, images: Sequence[bytes], options: Options) -> list[Answer | ServiceError]:
        """The images are admitted together and fail separately."""
        if len(images) > self.max_images:
            raise ServiceError(Fault.TOO_LARGE, f"A request may hold {self.max_images} images. Send fewer.")
        self.check(options)

        async def one(image: bytes) -> Answer | ServiceError:
            try:
                return await self._caption(image, options)
            except Exception as error:
                return self.count_failure(error)

        with self._places(len(images), bool(options.region)):
            return await asyncio.gather(*map(one, images))

    def count_failure(self, error: Exception) -> ServiceError:
        """For an image that fails within a request that goes on."""
        failure = as_service_error(error)
        self.metrics.errors.labels(failure.fault.code).inc()
        return failure.with_traceback(None)  # Its frames hold the image.

    async def score(self, image: bytes, candidates: Candidates) -> Scores:
        self.check(Options())
        extras = self.engine.extras
        with self._places(1, costly=True):
            try:
                async with self._deadline():
                    job = await self._decode(image, Options())
                    return await asyncio.wrap_future(self._scorers.submit((job.pixels, candidates)))
            except ServiceError as error:
                if error.fault is not Fault.DEADLINE_EXCEEDED or extras.scorer_is_loaded:
                    raise
                raise ServiceError(
                    Fault.NOT_READY, "The text encoder is loading. Try again shortly."
                ) from None

    async def _caption(self, image: bytes, options: Options) -> Answer:
        batcher = self._parts()[1]
        async with self._deadline():
            job = await self._decode(image, options)
            answer = await asyncio.wrap_future((self._describers if options.region else batcher).submit(job))
        self.metrics.observe_stages(answer.timings)
        return answer

    @contextmanager
    def _places(self, count: int, costly: bool) -> Iterator[None]:
        with self.admission.places(count), self._costly.places(count if costly else 0):
            yield

    @asynccontextmanager
    async def _deadline(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(self.settings.timeout):
                yield
        except TimeoutError:
            detail = f"No answer within {self.settings.timeout:g} s. Try again, or raise --timeout."
            raise ServiceError(Fault.DEADLINE_EXCEEDED, detail) from None

    async def _decode(self, image: bytes, options: Options) -> _Job:
        arrived, preprocessing = time.perf_counter(), self.engine.pipeline.manifest.clip.preprocessing

        def decode() -> _Job:
            started = time.perf_counter()
            pixels = decode_image(image, preprocessing, self.limits, self._budget)
            return _Job(pixels, options, arrived, time.perf_counter() - started)

        return await asyncio.wrap_future(self._decoders.submit(decode))

    def _score(self, pixels: Pixels, candidates: Candidates) -> Scores:
        return self.engine.extras.scorer().score(pixels, candidates)

    def _describe(self, job: _Job) -> Answer:
        started, (describer, options) = time.perf_counter(), self.engine.extras.describer(job.options)
        vectors = describer.encode(job.pixels, options.region)
        encoded, waited = time.perf_counter(), started - job.arrived - job.decode_seconds
        caption = describer.describe(vectors, options)
        spent = {"encoder": encoded - started, "keywords": 0, "generation": time.perf_counter() - encoded}
        return Answer(caption, Timings(decode=job.decode_seconds, queue=waited, **spent))

    def _run_batch(self, jobs: list[_Job]) -> list[Answer]:
        started = time.perf_counter()
        self.metrics.batch_size.observe(len(jobs))
        pixels = np.stack([job.pixels for job in jobs])
        captions, seconds = self.engine.pipeline.caption(pixels, [job.options for job in jobs])
        shared = Timings(0, 0, seconds.encoder, seconds.keywords, seconds.generation)
        return [
            Answer(
                caption,
                replace(shared, decode=job.decode_seconds, queue=started - job.arrived - job.decode_seconds),
            )
            for caption, job in zip(captions, jobs, strict=True)
        ]

    def _parts(self) -> tuple[Engine, Batcher[_Job, Answer]]:
        if self._loaded is None:
            raise ServiceError(Fault.NOT_READY, self.why_not_ready() or "")
        return self._loaded

    async def _watch_encoder(self, engine: Engine) -> None:
        while True:
            await asyncio.sleep(_CHECK_EVERY_SECONDS)
            await self._check_encoder(engine)

    async def _check_encoder(self, engine: Engine) -> None:
        try:
            await asyncio.to_thread(engine.pipeline.encoder.check)
            problem = None
        except EncoderError as error:
            problem = str(error)
        if (problem is None) != (self._encoder_problem is None):
            logger.warning(problem or "The encoder is available again.")
        self._encoder_problem = problem
