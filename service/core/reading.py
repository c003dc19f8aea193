"""The line of pictures whose text is to be read, one at a time and beside the model's own work."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from unicap.model.contract.arrays import Pixels
from unicap.model.pipeline import Lines
from unicap.service.core.admission import Limit
from unicap.service.core.batcher import Batcher
from unicap.service.core.errors import Fault, ServiceError
from unicap.service.core.metrics import timed

Read = Callable[[Pixels], Lines]

_NICENESS = 14  # Below the model's threads, so that plain photos go first.
_DECODED_AT_ONCE = 2  # One is being read and one is ready; the others wait as files, which are smaller.
_SPARE = 1.25  # Pictures differ, so a place in the line must leave this much more time than is expected.


class Reading:
    def __init__(self, read: Read, limit: Limit, niceness: int = _NICENESS) -> None:
        self._read, self._limit = read, limit
        self._thread = Batcher[Callable[[], Any], Any](lambda tasks: [tasks[0]()], 1, 1, niceness=niceness)
        self._turns = asyncio.Semaphore(_DECODED_AT_ONCE)
        self._waiting = 0
        self._usual_seconds = 1.0  # A running mean, from a guess.

    def prepare(self, load: Callable[[], object]) -> None:
        """Runs `load` ahead of the first picture, which then reports any failure."""
        self._thread.submit(load)

    async def read(
        self, decode: Callable[[], Awaitable[tuple[Pixels, float]]], seconds_left: float
    ) -> tuple[Lines, float]:
        """The lines, and the seconds spent on them. A picture that would be too late is refused instead."""
        each, ahead = _SPARE * self._usual_seconds, self._waiting
        if ahead and (ahead + 1) * each > seconds_left:
            raise self._refusal()
        self._waiting += 1
        try:
            try:  # Those ahead may be slower than was expected.
                async with asyncio.timeout(seconds_left - _DECODED_AT_ONCE * each if ahead else None):
                    await self._turns.acquire()
            except TimeoutError:
                raise self._refusal() from None
            try:
                picture, decoding = await decode()
                lines, reading = await asyncio.wrap_future(
                    self._thread.submit(partial(timed, self._read, picture))
                )
            finally:
                self._turns.release()
        finally:
            self._waiting -= 1
        self._usual_seconds += (reading - self._usual_seconds) / 4
        return lines, decoding + reading

    def _refusal(self) -> ServiceError:
        return ServiceError(Fault.QUEUE_FULL, self._limit.refusal)

    def close(self) -> None:
        self._thread.close()
