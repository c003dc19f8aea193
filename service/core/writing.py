"""The line of pictures for the second writer. It has its own bounds, so that no other waits for it."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

from PIL.Image import Image

from unicap.model.contract.arrays import Floats
from unicap.model.contract.errors import (
    UnicapError,
    WriterBusyError,
    WriterError,
    WriterFullError,
    WriterGoneError,
    WriterRejectedError,
    WriterSetupError,
)
from unicap.model.pipeline import Lines
from unicap.model.writers.remote.checks import Flaw
from unicap.model.writers.remote.client import ChatClient, Flags, Said, as_data_url
from unicap.service.core.admission import Admission, Hold
from unicap.service.core.errors import ServiceError
from unicap.service.core.jobs import EmbedTextJob, JobRunner
from unicap.service.core.metrics import Metrics, Timings
from unicap.service.core.reading import Read, Reading
from unicap.service.settings import ModelSettings, Settings

_FLAGS = Flags("--writer-url", "--writer-model", "UNICAP_WRITER_API_KEY")
_TRIES, _LONGEST_PAUSE = 3, 20  # For a server that says that it is busy. The pause is in seconds.
_READING_NICENESS = 19  # Reading is most of what such a picture costs here, so it yields to all other work.
_FAILURES_BEFORE_REST = 3
_SHORT_REST = 2  # Seconds, for a writer that is down. Those in the line then leave it with no reading.

logger = logging.getLogger(__name__)


class Writing:
    def __init__(self, settings: ModelSettings, admission: Admission, metrics: Metrics, read: Read) -> None:
        key = settings.writer_api_key.get_secret_value() if settings.writer_api_key else None
        url, model = settings.writer_url or "", settings.writer_model or ""
        self.client = ChatClient(url, model, key, _FLAGS, 2 * settings.writer_timeout)  # Ours ends first.
        self.settings, self.metrics, self._admission = settings, metrics, admission
        self.most_seconds = settings.timeout + settings.writer_timeout  # For its turn, and in it.
        self.consultation = partial(PictureInLine, self)
        self.reading = Reading(read, admission.writing, _READING_NICENESS)
        self._turns = asyncio.Semaphore(settings.writer_concurrency)
        self._clocks: set[asyncio.Timeout] = set()
        self._last_moment = float("inf")
        self._failures, self._rests_until, self._is_failing = 0, 0.0, False

    @asynccontextmanager
    async def running(self, engine: JobRunner, draining: asyncio.Event) -> AsyncIterator[None]:
        async def load_scorer() -> None:
            with suppress(UnicapError):  # It is tried again for each picture, which then says why.
                await engine.run(EmbedTextJob("a photo"))

        tasks = [asyncio.create_task(load_scorer()), asyncio.create_task(self._hurry_after(draining))]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await self.client.aclose()
            await asyncio.to_thread(self.reading.close)

    async def _hurry_after(self, draining: asyncio.Event) -> None:
        """So that a service that is shutting down still has time to answer with the fast caption."""
        await draining.wait()
        seconds = self.settings.drain_timeout / 2 if isinstance(self.settings, Settings) else 0
        self._last_moment = asyncio.get_running_loop().time() + seconds
        for clock in self._clocks:
            if not clock.expired():
                clock.reschedule(min(clock.when() or 0, self._last_moment))

    @asynccontextmanager
    async def within(self, seconds: float) -> AsyncIterator[None]:
        async with asyncio.timeout_at(
            min(asyncio.get_running_loop().time() + seconds, self._last_moment)
        ) as clock:
            self._clocks.add(clock)
            try:
                yield
            finally:
                self._clocks.discard(clock)

    @asynccontextmanager
    async def turn(self, size: int, is_needed: bool) -> AsyncIterator[None]:
        """A place in the line for a file of `size` bytes, and then the writer for --writer-timeout."""
        try:
            async with AsyncExitStack() as held:
                await self._wait(held, size, is_needed)
                async with self.within(self.settings.writer_timeout):
                    yield
        except TimeoutError:
            self._rest_soon(self.settings.writer_timeout)
            detail = f"The writer took over {self.settings.writer_timeout:g} s (--writer-timeout)."
            raise self._counted("timeout", WriterBusyError(detail)) from None
        except WriterRejectedError:
            self._answered()
            raise
        except WriterError as error:
            if isinstance(error, WriterSetupError | WriterGoneError):
                self._rest_soon(_SHORT_REST)
            busy = "unavailable" if isinstance(error, WriterBusyError) else "error"
            self._counted("full" if isinstance(error, WriterFullError) else busy, error)
            raise
        self._answered()

    async def _wait(self, held: AsyncExitStack, size: int, is_needed: bool) -> None:
        try:
            held.enter_context(self._admission.writing.hold())
            held.enter_context(self._admission.writing_bytes.hold(size))
            async with self.within(self.settings.timeout):
                await held.enter_async_context(self._turns)
        except (ServiceError, TimeoutError):
            raise WriterFullError(self._admission.writing.refusal) from None
        # Or each picture of a long run would wait out the whole deadline.
        if not is_needed and time.monotonic() < self._rests_until:
            raise WriterBusyError("The writer keeps failing.")

    def _counted(self, reason: str, error: WriterError) -> WriterError:
        self.metrics.writer_failed.labels(reason).inc()
        if reason != "full" and not self._is_failing:
            self._is_failing = True
            logger.warning("The writer failed. %s", error)
        return error

    def _rest_soon(self, seconds: float) -> None:
        self._failures += 1
        if self._failures >= _FAILURES_BEFORE_REST:
            self._rests_until = time.monotonic() + seconds

    def _answered(self) -> None:
        self._failures, self._rests_until, self._is_failing = 0, 0.0, False


@dataclass
class PictureInLine:
    """One picture's `Consultation`. The functions do their work with no place in any other queue."""

    writing: Writing
    size: int
    is_needed: bool
    holds: Sequence[Hold]  # Given back when it joins this line.
    deadline: asyncio.Timeout  # The request's, which this line's own then replace.
    timings: Timings
    read_text: Callable[[], Awaitable[Lines]]
    show: Callable[[], Awaitable[Image]]
    rate: Callable[[Floats, Sequence[str]], Awaitable[list[float]]]
    _image: str = field(default="", init=False)
    _ends: float = field(default=0, init=False)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        if self.deadline.expired():
            await asyncio.sleep(0)  # Its cancellation is on the way.
        self.deadline.reschedule(None)
        for hold in self.holds:
            hold.release()
        self._ends = time.monotonic() + self.writing.most_seconds
        async with self.writing.turn(self.size, self.is_needed):
            yield

    async def read(self) -> Lines:
        try:
            return await self.read_text()
        except ServiceError as error:  # Without its text, the answer could not be checked.
            raise WriterFullError(error.detail) from None

    async def ask(self, text: str, max_tokens: int, with_picture: bool, **sampling: float) -> Said:
        metrics = self.writing.metrics
        if with_picture and not self._image:
            self._image = await asyncio.to_thread(as_data_url, await self.show())
            metrics.writer_sent.inc()
        image, started, tries = self._image if with_picture else None, time.perf_counter(), 0
        try:
            while True:
                try:
                    said = await self.writing.client.ask(image, text, max_tokens, **sampling)
                    break
                except WriterBusyError as busy:
                    pause, tries = busy.retry_after, tries + 1
                    if pause is None or pause > _LONGEST_PAUSE or tries == _TRIES:
                        raise
                    await asyncio.sleep(pause)
        finally:
            self.timings["writer"] = self.timings.get("writer", 0) + time.perf_counter() - started
        metrics.writer_tokens.labels("prompt").inc(said.prompt_tokens)
        metrics.writer_tokens.labels("completion").inc(said.completion_tokens)
        return said

    def count(self, flaw: Flaw) -> None:
        self.writing.metrics.writer_rejected.labels(flaw.name.lower()).inc()

    async def score(self, vector: Floats, captions: Sequence[str]) -> list[float] | None:
        try:
            async with self.writing.within(self._ends - time.monotonic()):
                return await self.rate(vector, captions)
        except (TimeoutError, UnicapError) as error:
            logger.warning("The writer's caption was not scored. %s", str(error) or "The scorer was late.")
            return None
