"""What makes a run's captions: the service's core in this process, or a service behind a URL."""

import math
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from model.api.client import BusyError, Client, Failure, Retry
from model.api.reply import CaptionReply
from model.errors import OptionError
from model.options import Options
from service.core.errors import as_service_error
from service.settings import ModelSettings

if TYPE_CHECKING:
    from service.core.engine import Engine


@dataclass(frozen=True)
class Backend:
    caption: Callable[[bytes], Awaitable[CaptionReply | Failure]]  # An error stops the run.
    in_flight: int
    max_image_bytes: int


@asynccontextmanager
async def remote_backend(client: Client, options: Options, in_flight: int | None) -> AsyncIterator[Backend]:
    async with aclosing(client):
        served = await client.describe()
        if options.style is not None and options.style not in served.styles:
            choices = ", ".join(served.styles)
            raise OptionError(f"There is no style {options.style!r}. Choose one of: {choices}.")
        caption = partial(client.caption, options=options)
        yield Backend(caption, in_flight or served.limits.max_images, served.limits.max_image_bytes)


@asynccontextmanager
async def local_backend(
    engine: "Engine", settings: ModelSettings, options: Options, in_flight: int | None, retry: Retry
) -> AsyncIterator[Backend]:
    from service.core.service import CaptionService  # Imports torch, which takes seconds.

    engine.check(options)
    # One full batch running on each worker, and another decoded and waiting for it.
    in_flight = in_flight or 2 * engine.workers * engine.max_batch_size
    unbounded = {"max_queue": in_flight, "max_images": in_flight, "timeout": math.inf}
    service = CaptionService(settings.model_copy(update=unbounded))

    async def caption(image: bytes) -> CaptionReply | Failure:
        try:
            return (await service.caption(image, options)).caption
        except Exception as error:
            failure = as_service_error(error)
            if failure.fault.retry_after:
                raise BusyError(failure.detail, failure.fault.retry_after) from None
            return Failure(failure.fault.code, failure.detail)

    async with service.running(engine):
        yield Backend(lambda image: retry(partial(caption, image)), in_flight, settings.max_image_bytes)
