"""One image's way through the service: admit, decode in a thread, wait for a batch, answer."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass

from model.api.reply import CaptionReply
from model.features import Pixels
from model.images import ImageLimits, MemoryBudget, decode_image
from model.options import MAX_BEAM_SIZE, Options
from model.runtime.cores import available_cores
from model.scoring.scorer import Candidates, Scores
from service.core.admission import Admission
from service.core.description import Limits, ModelFacts, ModelInfo
from service.core.errors import Fault, ServiceError, as_service_error
from service.core.jobs import CaptionJob, CheckJob, Job, JobRunner, R, ScoreJob
from service.core.metrics import Metrics, Timings
from service.settings import ModelSettings


@dataclass(frozen=True)
class Answer:
    caption: CaptionReply
    timings: Timings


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
        self._costly = Admission(self.max_images, 0)  # Regions and scores get only a part of the queue.
        self._engine: JobRunner | None = None
        self.metrics.queue_depth.set_function(lambda: self.admission.images)
        self.metrics.queue_bytes.set_function(lambda: self.admission.bytes)
        self.metrics.ready.set_function(lambda: self.why_not_ready() is None)

    @asynccontextmanager
    async def running(self, engine: JobRunner) -> AsyncIterator[None]:
        async with engine.running(self.metrics):
            self._engine = engine
            try:
                yield
            finally:
                self._engine = None
                self._decoders.shutdown(wait=False, cancel_futures=True)

    @property
    def facts(self) -> ModelFacts:
        return self._loaded().facts

    def describe(self) -> ModelInfo:
        limits = Limits(
            max_image_bytes=self.limits.max_bytes,
            max_pixels=self.limits.max_pixels,
            max_images=self.max_images,
            max_beam_size=MAX_BEAM_SIZE,
            max_tokens=self.facts.max_tokens,
            timeout_seconds=self.settings.timeout,
        )
        return ModelInfo(**dict(self.facts), limits=limits)

    def why_not_ready(self) -> str | None:
        """While draining, requests that still arrive are served; only new traffic is turned away."""
        if self.draining.is_set():
            return "The server is shutting down. Try another, or try again in a moment."
        return self.facts.problem if self._engine else "The model is loading. Try again in a moment."

    async def check(self, options: Options) -> None:
        """Every refusal that needs no image, so that a front can give it before the upload."""
        await self._loaded().run(CheckJob(options))
        if self.facts.problem:
            raise ServiceError(Fault.NOT_READY, self.facts.problem)
        self.admission.check()

    async def caption(self, image: bytes, options: Options) -> Answer:
        """Cancelling the call drops whatever work has not begun."""
        await self.check(options)
        with self._places(1, bool(options.region)):
            return await self._caption(image, options)

    async def caption_each(self, images: Sequence[bytes], options: Options) -> list[Answer | ServiceError]:
        """The images are admitted together and fail separately."""
        if len(images) > self.max_images:
            raise ServiceError(Fault.TOO_LARGE, f"A request may hold {self.max_images} images. Send fewer.")
        await self.check(options)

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
        await self.check(Options())
        with self._places(1, costly=True):
            try:
                return (await self._run(image, lambda pixels: ScoreJob(pixels, candidates)))[0]
            except ServiceError as error:
                if error.fault is not Fault.DEADLINE_EXCEEDED or self.facts.text_encoder_is_loaded:
                    raise
        raise ServiceError(Fault.NOT_READY, "The text encoder is loading. Try again shortly.")

    async def _caption(self, image: bytes, options: Options) -> Answer:
        answer = Answer(*await self._run(image, lambda pixels: CaptionJob(pixels, options)))
        for stage, seconds in answer.timings.items():
            self.metrics.stage_seconds.labels(stage).observe(seconds)
        return answer

    @contextmanager
    def _places(self, count: int, costly: bool) -> Iterator[None]:
        with self.admission.places(count), self._costly.places(count if costly else 0):
            yield

    async def _run(self, image: bytes, job: Callable[[Pixels], Job[R]]) -> tuple[R, Timings]:
        arrived, engine = time.perf_counter(), self._loaded()

        def decode() -> tuple[Pixels, float]:
            started = time.perf_counter()
            pixels = decode_image(image, engine.facts.preprocessing, self.limits, self._budget)
            return pixels, time.perf_counter() - started

        try:
            async with asyncio.timeout(self.settings.timeout):
                pixels, decoding = await asyncio.wrap_future(self._decoders.submit(decode))
                result, stages = await engine.run(job(pixels))
        except TimeoutError:
            detail = f"No answer within {self.settings.timeout:g} s. Try again, or raise --timeout."
            raise ServiceError(Fault.DEADLINE_EXCEEDED, detail) from None
        waiting = time.perf_counter() - arrived - decoding - sum(stages.values())
        return result, {"decode": decoding, "queue": waiting, **stages}

    def _loaded(self) -> JobRunner:
        if self._engine is None:
            raise ServiceError(Fault.NOT_READY, self.why_not_ready() or "")
        return self._engine
