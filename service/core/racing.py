"""Work that is given up when something else happens first."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

T = TypeVar("T")


async def unless(event: Awaitable[object], work: Awaitable[T]) -> T | None:
    """The result of `work`, or None if `event` comes first. Whichever is unfinished is cancelled."""
    task, other = asyncio.ensure_future(work), asyncio.ensure_future(event)
    try:
        await asyncio.wait([task, other], return_when=asyncio.FIRST_COMPLETED)
        return task.result() if task.done() else None
    finally:
        task.cancel()
        other.cancel()
        del task  # A failed task's traceback leads back to this frame; the cycle would keep the image.
