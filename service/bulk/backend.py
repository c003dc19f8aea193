"""What makes a run's captions and vectors: the service's core in this process, or a service behind a URL."""

import math
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, TypeVar

import numpy as np

from unicap.model.api.client import Client, Failure, Served
from unicap.model.api.pacing import BusyError, Retry
from unicap.model.contract.arrays import Floats
from unicap.model.contract.errors import EncoderError, GpuLostError, OptionError, WriterSetupError
from unicap.model.contract.options import Options
from unicap.model.contract.reply import CaptionReply
from unicap.model.scoring.schema import Candidates, Scores
from unicap.model.writers.remote.choice import check_wishes
from unicap.service.core.errors import as_service_error
from unicap.service.settings import ModelSettings

if TYPE_CHECKING:
    from unicap.service.core.engine import Engine
    from unicap.service.core.service import CaptionService

T = TypeVar("T")


@dataclass(frozen=True)
class Capacity:
    in_flight: int
    max_image_bytes: int


class Backend(Protocol):
    """A `Failure` is one image's. An error stops the run."""

    capacity: Capacity
    encoder: str  # Its label.
    writer: str | None  # The large model's name, if one is set.

    async def check(self, options: Options) -> None: ...

    async def caption(self, image: bytes, options: Options) -> CaptionReply | Failure: ...

    async def embed(self, subject: bytes | str) -> Floats | Failure:
        """The unit vector of an image or a text."""

    async def score(self, image: bytes, candidates: Candidates) -> Scores | Failure: ...


Connect = Callable[[], AbstractAsyncContextManager[Backend]]


@asynccontextmanager
async def remote_backend(client: Client, in_flight: int | None) -> AsyncIterator[Backend]:
    async with aclosing(client):
        yield _Remote(client, await client.describe(), in_flight)


@asynccontextmanager
async def local_backend(
    engine: "Engine", settings: ModelSettings, in_flight: int | None, retry: Retry
) -> AsyncIterator[Backend]:
    from unicap.service.core.service import (
        CaptionService,  # Slow to import, and a run with --url has no need of it.
    )

    # One full batch running on each worker, and another decoded and waiting for it.
    in_flight = in_flight or max(2 * engine.workers * engine.max_batch_size, settings.writer_concurrency)
    unbounded = {"max_queue": in_flight, "max_images": in_flight, "timeout": math.inf}
    unbounded |= {"writer_queue": sys.maxsize, "max_queue_bytes": sys.maxsize}
    service = CaptionService(settings.model_copy(update=unbounded))
    async with service.running(engine):
        yield _Local(engine, service, Capacity(in_flight, settings.max_image_bytes), retry)


class _Remote:
    def __init__(self, client: Client, served: Served, in_flight: int | None) -> None:
        self._client, self._styles, self.encoder = client, served.styles, served.encoder.name
        self.capacity = Capacity(in_flight or served.limits.max_images, served.limits.max_image_bytes)
        self.writer = served.writer

    async def check(self, options: Options) -> None:
        check_wishes(options, has_writer=self.writer is not None)
        if options.style is not None and options.style not in self._styles:
            choices = ", ".join(self._styles)
            raise OptionError(f"There is no style {options.style!r}. Choose one of: {choices}.")

    async def caption(self, image: bytes, options: Options) -> CaptionReply | Failure:
        return await self._client.caption(image, options)

    async def embed(self, subject: bytes | str) -> Floats | Failure:
        vector = await self._client.embed(subject, self.encoder)
        return vector if isinstance(vector, Failure) else np.array(vector, np.float32)

    async def score(self, image: bytes, candidates: Candidates) -> Scores | Failure:
        return await self._client.score(image, candidates)


class _Local:
    def __init__(self, engine: "Engine", service: "CaptionService", capacity: Capacity, retry: Retry) -> None:
        self._engine, self._service, self._retry = engine, service, retry
        self.capacity, self.encoder = capacity, engine.info.encoder.name
        self.writer = service.settings.writer_model

    async def check(self, options: Options) -> None:
        check_wishes(options, has_writer=self.writer is not None)
        self._engine.check(options.for_fast_caption)

    async def caption(self, image: bytes, options: Options) -> CaptionReply | Failure:
        answer = await self._ask(lambda: self._service.caption(image, options))
        return answer if isinstance(answer, Failure) else answer.caption

    async def embed(self, subject: bytes | str) -> Floats | Failure:
        image, text = (None, subject) if isinstance(subject, str) else (subject, None)
        answer = await self._ask(lambda: self._service.embed(image, text))
        return answer if isinstance(answer, Failure) else np.array(answer[0].vector, np.float32)

    async def score(self, image: bytes, candidates: Candidates) -> Scores | Failure:
        answer = await self._ask(lambda: self._service.score(image, candidates))
        return answer if isinstance(answer, Failure) else answer[0]

    async def _ask(self, call: Callable[[], Awaitable[T]]) -> T | Failure:
        async def once() -> T | Failure:
            try:
                return await call()
            except Exception as error:
                if self._engine.failure:  # No image's fault, and no later one would fare better.
                    raise GpuLostError(f"{self._engine.failure} Run the command again.") from None
                if type(error) in (EncoderError, WriterSetupError):  # Waiting will not help.
                    raise
                failure = as_service_error(error)
                if failure.fault.retry_after:
                    raise BusyError(failure.detail, failure.fault.retry_after) from None
                return Failure(failure.fault.code, failure.detail)

        return await self._retry(once)
