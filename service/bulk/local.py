"""Captions from the service's core, in this process."""

import math
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from model.api.reply import CaptionReply
from model.options import Options
from service.bulk.backend import Backend, BusyError, Failure
from service.core.engine import Engine, load_engine
from service.core.errors import as_service_error
from service.core.service import CaptionService
from service.settings import ModelSettings


def local_backend(
    settings: ModelSettings, options: Options, in_flight: int | None
) -> AbstractAsyncContextManager[Backend]:
    """The model loads here, before there is an event loop to hold back Ctrl-C."""
    engine = load_engine(settings)
    engine.check(options)
    # One full batch running on each worker, and another decoded and waiting for it.
    return _running(engine, settings, options, in_flight or 2 * engine.workers * engine.max_batch_size)


@asynccontextmanager
async def _running(
    engine: Engine, settings: ModelSettings, options: Options, in_flight: int
) -> AsyncIterator[Backend]:
    unbounded = {"max_queue": in_flight, "max_images": in_flight, "timeout": math.inf}
    service = CaptionService(settings.model_copy(update=unbounded))

    async def caption(image: bytes) -> CaptionReply | Failure:
        try:
            answer = await service.caption(image, options)
        except Exception as error:
            failure = as_service_error(error)
            if failure.fault.retry_after:
                raise BusyError(failure.detail, failure.fault.retry_after) from None
            return Failure(failure.fault.code, failure.detail)
        return answer.caption

    async with service.running(engine):
        yield Backend(caption, in_flight, settings.max_image_bytes)
