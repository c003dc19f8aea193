"""Dynamic batching with no timer: a worker that falls free takes its share of whatever is waiting."""

import atexit
import math
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_NICENESS = 10  # Workers fill every core, and probes and refusals must not wait behind them.


def lower_priority(niceness: int = _NICENESS) -> None:
    """Of the calling thread."""
    if sys.platform == "linux":  # Elsewhere a priority is the whole process's.
        with suppress(OSError):
            os.nice(niceness)


class Batcher(Generic[Item, Result]):
    """An item whose future is cancelled while it waits is never run.

    When a batch fails, its items are run again one by one, so that only the culprit fails. Errors of
    the kinds in `shared_errors` have nothing to do with the items, and fail the whole batch at once.
    """

    def __init__(
        self,
        run: Callable[[list[Item]], Sequence[Result]],
        workers: int,
        max_size: int,
        shared_errors: tuple[type[Exception], ...] = (),
        niceness: int = _NICENESS,
    ) -> None:
        self._run, self._max_size, self._shared_errors = run, max_size, shared_errors
        self._waiting: deque[tuple[Item, Future[Result]]] = deque()
        self._changed = threading.Condition()
        self._closed = False
        self._workers = [
            threading.Thread(target=self._work, args=(niceness,), name="batch", daemon=True)
            for _ in range(workers)
        ]
        for worker in self._workers:
            worker.start()
        atexit.register(self.close)  # A thread that is still inside PyTorch when Python ends aborts it.

    def submit(self, item: Item) -> Future[Result]:
        future: Future[Result] = Future()
        with self._changed:
            self._waiting.append((item, future))
            self._changed.notify()
        return future

    def close(self, wait: bool = True) -> None:
        """Finish what is waiting, then stop."""
        atexit.unregister(self.close)
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for worker in self._workers if wait else ():
            worker.join()

    def _work(self, niceness: int) -> None:
        lower_priority(niceness)
        while (batch := self._take()) is not None:
            if batch:
                self._answer(batch)
            del batch  # Or an idle worker would keep its last images.

    def _take(self) -> list[tuple[Item, Future[Result]]] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            if not self._waiting:
                return None
            size = min(self._max_size, math.ceil(len(self._waiting) / len(self._workers)))
            taken = [self._waiting.popleft() for _ in range(size)]
        return [(item, future) for item, future in taken if future.set_running_or_notify_cancel()]

    def _answer(self, batch: list[tuple[Item, Future[Result]]]) -> None:
        try:
            answers = list(zip(batch, self._run([item for item, _ in batch]), strict=True))
        except Exception as error:
            for entry in batch:
                if len(batch) == 1 or isinstance(error, self._shared_errors):
                    entry[1].set_exception(error)
                else:
                    self._answer([entry])
        else:
            for (_, future), result in answers:
                future.set_result(result)
