"""The counts that make several processes one service: its limits, and its metrics."""

import mmap
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from prometheus_client import Metric, ProcessCollector
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from unicap.model.images import MemoryBudget
from unicap.service.core.admission import Admission, Tally

_ROWS = (*Admission.TALLIES, "decoding", "state", "pid", "ended_cpu_ms")
_CELL_BYTES = 8
_LOOK_AGAIN_SECONDS = 0.005


class Ledger:
    """A table in shared memory, with a column for each process.

    It has no lock that a killed process could leave held, and clearing a dead one's column gives back all
    that it had taken.
    """

    def __init__(self, file: int, processes: int) -> None:
        os.ftruncate(file, size := _CELL_BYTES * len(_ROWS) * processes)
        cells = memoryview(mmap.mmap(file, size)).cast("q")
        self.rows = {name: cells[at * processes : (at + 1) * processes] for at, name in enumerate(_ROWS)}

    def tally(self, column: int, name: str) -> Tally:
        return Tally(self.rows[name], column)

    def clear(self, column: int) -> None:
        for row in self.rows.values():
            row[column] = 0


class SharedBudget(MemoryBudget):
    """Small decodes of all the workers share the budget, and beside them one large one runs at a time."""

    def __init__(self, max_bytes: int, tally: Tally, lock: Path) -> None:
        super().__init__(max_bytes)
        self._tally, self._lock, self._counting = tally, lock, threading.Lock()

    @contextmanager
    def reserve(self, amount: int, slow: bool = False) -> Iterator[None]:
        shared = self._alone() if amount > self.small_bytes else self._counted(amount)
        with shared, super().reserve(amount, slow):
            yield

    @contextmanager
    def _alone(self) -> Iterator[None]:
        if sys.platform != "linux":
            raise NotImplementedError
        import fcntl

        with self._lock.open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)  # The kernel lets go of it if this process dies.
            yield

    @contextmanager
    def _counted(self, amount: int) -> Iterator[None]:
        while True:
            with self._counting:
                if self._tally.add_within(amount, self.max_bytes):
                    break
            time.sleep(_LOOK_AGAIN_SECONDS)
        try:
            yield
        finally:
            with self._counting:
                self._tally.add(-amount)


class AllProcesses(Collector):
    """The counts that every process has written, and their `process_*` figures as those of one."""

    def __init__(self, ledger: Ledger) -> None:
        self._rows = ledger.rows

    def collect(self) -> Iterator[Metric]:
        yield from MultiProcessCollector(None).collect()  # type: ignore[no-untyped-call]
        by_name: dict[str, list[Metric]] = {}
        for pid in filter(None, self._rows["pid"]):
            for family in ProcessCollector(pid=pid.__str__, registry=None).collect():
                by_name.setdefault(family.name, []).append(family)
        for name, families in by_name.items():
            values = [family.samples[0].value for family in families]
            if name == "process_cpu_seconds":  # A counter must not fall when a process ends.
                values.append(sum(self._rows["ended_cpu_ms"]) / 1000)
            value = min(values) if name == "process_start_time_seconds" else sum(values)
            families[0].samples = [families[0].samples[0]._replace(value=value)]
            yield families[0]
