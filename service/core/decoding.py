"""The threads that decode images."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from unicap.model.contract.arrays import Pixels
from unicap.model.images import Budget, MemoryBudget, SlowDecode
from unicap.service.core.batcher import lower_priority
from unicap.service.core.metrics import T, timed

_SLOW_THREADS = 8  # They spend most of their time waiting for memory.


class Decoded(bytes):
    """A picture's file, which is still needed to read its text, with the encoder's pixels."""

    pixels: Pixels


class Decoders:
    """Huge pictures and drawings move to threads of their own, so that ordinary photos pass them."""

    def __init__(self, cores: int, budget: MemoryBudget) -> None:
        self._budget = budget
        self._quick = ThreadPoolExecutor(cores + 2, "decode")
        self._slow = ThreadPoolExecutor(
            _SLOW_THREADS, "decode-slow", lower_priority
        )  # Or the model would wait.

    async def run(self, decode: Callable[[Budget], T]) -> tuple[T, float]:
        """Its result, and the seconds that it took."""
        loop = asyncio.get_running_loop()
        try:
            return await loop.run_in_executor(self._quick, timed, decode, self._budget.quick_only)
        except SlowDecode:
            pass  # It has read only the header.
        return await loop.run_in_executor(self._slow, timed, decode, self._budget)

    def close(self) -> None:
        for pool in (self._quick, self._slow):
            pool.shutdown(wait=False, cancel_futures=True)
