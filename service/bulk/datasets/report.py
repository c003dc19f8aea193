"""What a person sees of a run, on standard error: a progress bar, the shards that failed, and a summary."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from unicap.model.shards.finding import Place
from unicap.service.bulk.report import say


class Report:
    def __init__(self, left: int, done_before: int, quiet: bool) -> None:
        self._left, self._done_before, self._quiet = left, done_before, quiet
        self._causes: Counter[str | None] = Counter()  # The written rows, by their error's code.
        self._written = self._seen = 0
        self._started = time.monotonic()
        self._progress = Progress(
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("shards, {task.description},"),
            TimeRemainingColumn(),
            TextColumn("left"),
            console=Console(stderr=True),
            transient=True,
            speed_estimate_period=24 * 3600,  # A shard may take an hour.
        )
        self._task = self._progress.add_task("starting", total=done_before + left, completed=done_before)

    @property
    def all_went_well(self) -> bool:
        return self._written == self._left and not any(self._causes)

    @contextmanager
    def showing(self) -> Iterator[None]:
        try:
            with self._progress if self._progress.console.is_terminal and not self._quiet else nullcontext():
                yield
        finally:
            if not self._quiet:
                self._summarise()

    def seen(self, rows: int) -> None:
        self._seen += rows
        self._progress.update(self._task, description=self._pace())

    def written(self, causes: Counter[str | None]) -> None:
        self._written += 1
        self._causes += causes
        self._progress.advance(self._task)
        if not (self._quiet or self._progress.console.is_terminal):  # A job's log has no bar.
            say(f"{self._written:,} of {self._left:,} shards, {self._pace()}")

    def unfinished(self, shard: Place, fault: str) -> None:
        self._progress.advance(self._task)
        say(f"{shard} is not done: {fault}")

    def _pace(self) -> str:
        rate = self._seen / max(time.monotonic() - self._started, 1e-3)
        return f"{self._seen:,} pictures at {rate:,.1f} a second"

    def _summarise(self) -> None:
        not_done = self._left - self._written
        say(f"Shards: {self._written:,} written, {self._done_before:,} already done, {not_done:,} not done.")
        if self._seen:
            failed = Counter({code: count for code, count in self._causes.items() if code})
            causes = ", ".join(f"{count:,} {code}" for code, count in failed.most_common())
            counts = f"{self._causes[None]:,} captioned, {failed.total():,} failed"
            say(f"Rows: {counts} ({causes})." if causes else f"Rows: {counts}.")
            say(f"Rate: {self._pace()}, counting the start.")
