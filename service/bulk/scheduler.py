"""Keeping a backend fed, with a bound on the images and the bytes in flight."""

import asyncio
from collections.abc import Callable, Iterable
from pathlib import Path

from model.api.client import Failure
from model.api.reply import CaptionReply
from model.errors import ImageTooLargeError
from model.images import ImageLimits
from service.bulk.backend import Backend
from service.bulk.listing import ImageFile

MAX_BYTES_IN_FLIGHT = 512 * 2**20


async def caption_each(
    items: Iterable[ImageFile],
    backend: Backend,
    deliver: Callable[[int, ImageFile, CaptionReply | Failure], None],
) -> None:
    """`deliver` gets each item's position and outcome the moment that there is one."""
    flying: dict[asyncio.Task[None], int] = {}

    async def fly(position: int, item: ImageFile) -> None:
        deliver(position, item, await _outcome(item, backend))

    async def land() -> None:
        done, _ = await asyncio.wait(flying, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            del flying[task]
            task.result()

    try:
        for position, item in enumerate(items):
            size = min(item.size, backend.max_image_bytes)
            while flying and (
                len(flying) >= backend.in_flight or sum(flying.values()) + size > MAX_BYTES_IN_FLIGHT
            ):
                await land()
            flying[asyncio.create_task(fly(position, item))] = size
        while flying:
            await land()
    finally:
        for task in flying:
            task.cancel()
        await asyncio.gather(*flying, return_exceptions=True)


async def _outcome(item: ImageFile, backend: Backend) -> CaptionReply | Failure:
    if item.problem:
        return Failure("unreadable", item.problem)
    try:
        ImageLimits(backend.max_image_bytes).check_bytes(item.size)
        image = await asyncio.to_thread(Path.read_bytes, item.path)
    except ImageTooLargeError as error:
        return Failure("too_large", str(error))
    except OSError as error:
        return Failure("unreadable", f"It cannot be read: {error.strerror}.")
    return await backend.caption(image)
