"""Waiting for a backend that is busy, loading or restarting."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from model.errors import UnicapError
from service.bulk.backend import BusyError

T = TypeVar("T")


class Patience:
    """Any call's answer renews it for all, so one unlucky image does not end a run that is moving."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._refused_since: float | None = None

    async def retry(self, call: Callable[[], Awaitable[T]]) -> T:
        while True:
            try:
                result = await call()
            except BusyError as busy:
                if self._refused_since is None:
                    self._refused_since = time.monotonic()
                left = self._refused_since + self._seconds - time.monotonic()
                if left <= 0:
                    detail = f"Gave up after {self._seconds:g} s (--patience). {busy}"
                    raise UnicapError(detail) from busy
                # Calls that were refused together should not all come back together.
                pause = min(left, max(busy.retry_after, 0.05) * random.uniform(1, 1.5))
            else:
                self._refused_since = None
                return result
            await asyncio.sleep(pause)
