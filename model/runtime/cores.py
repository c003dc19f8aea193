"""How many cores this process may really use."""

import math
import os
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def available_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """The CPU affinity, capped by a container's quota: threads beyond the quota only get throttled."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        try:
            quota, period = map(int, " ".join((cgroup / name).read_text() for name in files).split())
        except (OSError, ValueError):  # No such controller, or "max".
            continue
        if quota > 0:
            return min(cores, math.ceil(quota / period))
    return cores


class Load:
    """How many threads are busy with a batch just now."""

    def __init__(self) -> None:
        self._threads: deque[None] = deque()  # A thread-safe count.

    def __len__(self) -> int:
        return len(self._threads)

    @contextmanager
    def counted(self) -> Iterator[None]:
        self._threads.append(None)
        try:
            yield
        finally:
            self._threads.pop()
