"""A bound on the memory that concurrent decodes hold."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import Protocol

from unicap.model.runtime.memory import release_free_memory


class SlowDecode(Exception):
    """From `MemoryBudget.quick_only`: decode this file again, on a thread that may be kept a long time."""


class Budget(Protocol):
    def reserve(self, amount: int, slow: bool = False) -> AbstractContextManager[None]: ...


@dataclass
class _Lane:
    held: int = 0
    waiting: deque[object] = field(default_factory=deque)


class MemoryBudget:
    """Admits reservations in order of arrival, so that a stream of small ones cannot starve a large one.

    A small one that would have to wait takes a passing lane, which has a further quarter of `max_bytes`.
    """

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self.small_bytes = max_bytes // 4
        self.quick_only: Budget = _QuickOnly(self)
        self._main, self._passing = _Lane(), _Lane()
        self._changed = threading.Condition()

    @property
    def reserved_bytes(self) -> int:
        return self._main.held + self._passing.held

    @property
    def waiting(self) -> int:
        return len(self._main.waiting)

    @contextmanager
    def reserve(self, amount: int, slow: bool = False) -> Iterator[None]:
        """Block until `amount` bytes fit. More than the whole budget fits when the main lane is empty.

        A `slow` decode stays out of the passing lane, however small it is.
        """
        large = amount > self.small_bytes
        lane = self._enter(amount, may_pass=not (large or slow))
        try:
            yield
        finally:
            if large:
                release_free_memory()
            with self._changed:
                lane.held -= amount
                self._changed.notify_all()

    def _enter(self, amount: int, may_pass: bool) -> _Lane:
        ticket, main, passing = object(), self._main, self._passing

        def open_lane() -> _Lane | None:
            if main.waiting[0] is ticket and (not main.held or main.held + amount <= self.max_bytes):
                return main
            if may_pass and passing.waiting[0] is ticket and passing.held + amount <= self.small_bytes:
                return passing
            return None

        queues = (main.waiting, passing.waiting) if may_pass else (main.waiting,)
        with self._changed:
            for queue in queues:
                queue.append(ticket)
            try:
                while (lane := open_lane()) is None:
                    self._changed.wait()
                lane.held += amount
                return lane
            finally:
                for queue in queues:
                    queue.remove(ticket)
                self._changed.notify_all()


@dataclass(frozen=True)
class _QuickOnly:
    """The same budget, for a pool whose threads must stay free for ordinary photos."""

    budget: MemoryBudget

    def reserve(self, amount: int, slow: bool = False) -> AbstractContextManager[None]:
        if slow or amount > self.budget.small_bytes:
            raise SlowDecode
        return self.budget.reserve(amount)
