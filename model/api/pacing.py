"""How a client makes way for a service that is busy, slow or restarting."""

import asyncio
import math
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type

from unicap.model.contract.errors import UnicapError

T = TypeVar("T")

_GROWTH = 0.1  # Of a place, for each windowful of answers. Each step too far costs a whole deadline.


class BusyError(UnicapError):
    """No image can be captioned just now, and the same one may succeed later."""

    def __init__(self, detail: str, retry_after: float = 1) -> None:
        super().__init__(detail)
        self.retry_after = retry_after


class Retry:
    """Repeats calls that raise `BusyError`, until none has been answered for `seconds`.

    Any call's answer renews the time for all, so one unlucky image does not end a run that is moving.
    """

    def __init__(self, seconds: float = 300, flag: str = "") -> None:
        self._seconds, self._hint = seconds, f" ({flag})" if flag else ""
        self._refused_since: float | None = None
        self._calls = 0

    async def __call__(self, call: Callable[[], Awaitable[T]]) -> T:
        retrying = AsyncRetrying(retry=retry_if_exception_type(BusyError), wait=self._pause)
        if not self._calls:  # Time that earlier calls used up, or that passed with none, does not count.
            self._refused_since = None
        self._calls += 1
        try:
            async for attempt in retrying:
                with attempt:
                    result = await call()
        finally:
            self._calls -= 1
        self._refused_since = None
        return result

    def _pause(self, state: RetryCallState) -> float:
        """tenacity's own stops and waits know one call, and neither the shared time nor `Retry-After`."""
        busy = state.outcome.exception() if state.outcome else None
        assert isinstance(busy, BusyError)
        self._refused_since = self._refused_since or time.monotonic()
        if (left := self._refused_since + self._seconds - time.monotonic()) <= 0:
            raise UnicapError(f"Gave up after {self._seconds:g} s{self._hint}. {busy}") from busy
        # Calls that were refused together should not all come back together.
        return min(left, max(busy.retry_after, 0.05) * random.uniform(1, 1.5))


class Window:
    """How many requests may be out at once. It halves when one is too late, and grows back slowly.

    Retrying alone would not do: a service that is too slow for the whole crowd is late for it every time.
    """

    def __init__(self) -> None:
        self._size, self._out, self._peak = math.inf, 0, 0
        self._freed = asyncio.Condition()
        self._late: set[object] = set()

    @asynccontextmanager
    async def place(self) -> AsyncIterator[float]:
        """Gives the size that the request goes out under."""
        async with self._freed:
            await self._freed.wait_for(lambda: self._out + 1 <= self._size)
        self._out += 1
        self._peak = max(self._peak, self._out)
        try:
            yield self._size
        finally:
            self._out -= 1
            async with self._freed:
                self._freed.notify_all()

    def too_late(self, request: object, size: float) -> bool:
        """Whether others were out with it. Those that went out under the same size halve it only once."""
        crowd = int(min(size, self._peak))
        self._size = min(self._size, max(1, crowd // 2))
        self._late.add(request)
        return crowd > 1

    def finished(self, request: object) -> None:
        """It does not grow while a late request is trying again, so that one soon has the service alone."""
        if not self._late:
            self._size += _GROWTH / self._size
        self._late.discard(request)
