"""Keeping a backend fed, with a bound on the images and the bytes in flight."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from typing import TypeVar

from unicap.model.api.client import Failure
from unicap.model.contract.errors import ImageTooLargeError
from unicap.model.images import ImageLimits
from unicap.service.bulk.backend import Capacity
from unicap.service.bulk.finding.listing import ImageFile, Shot

MAX_BYTES_IN_FLIGHT = 512 * 2**20

T = TypeVar("T")


async def process_each(
    shots: Iterable[Shot],
    capacity: Capacity,
    process: Callable[[ImageFile, bytes], Awaitable[T | Failure]],
    deliver: Callable[[int, ImageFile, T | Failure], None],
) -> None:
    """`deliver` gets each file's position and outcome the moment that there is one.

    The first file of a shot that succeeds answers for the rest, which are not read.
    """
    running: dict[asyncio.Task[None], int] = {}

    async def run(start: int, shot: Shot) -> None:
        outcome: T | Failure | None = None
        for position, item in enumerate(shot, start):
            if outcome is None or isinstance(outcome, Failure) or item.problem:
                image = await _read(item, capacity.max_image_bytes)
                outcome = image if isinstance(image, Failure) else await process(item, image)
            deliver(position, item, outcome)

    async def wait_for_one() -> None:
        done, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            del running[task]
            task.result()

    try:
        position = 0
        for shot in shots:
            size = min(shot[0].size, capacity.max_image_bytes)
            while running and (
                len(running) >= capacity.in_flight or sum(running.values()) + size > MAX_BYTES_IN_FLIGHT
            ):
                await wait_for_one()
            running[asyncio.create_task(run(position, shot))] = size
            position += len(shot)
        while running:
            await wait_for_one()
    finally:
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)


async def _read(item: ImageFile, max_bytes: int) -> bytes | Failure:
    if item.problem:
        return Failure("unreadable", item.problem)
    try:
        ImageLimits(max_bytes).check_bytes(item.size)
        return await asyncio.to_thread(Path.read_bytes, item.path)
    except ImageTooLargeError as error:
        return Failure("too_large", str(error))
    except OSError as error:
        return Failure("unreadable", f"It cannot be read: {error.strerror}.")
