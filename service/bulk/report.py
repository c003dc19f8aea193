"""What a person sees of a run, on standard error: failures, a progress bar and a summary."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from enum import StrEnum

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from unicap.model.api.client import Failure
from unicap.model.contract.reply import CaptionReply
from unicap.model.text.escaping import as_line
from unicap.service.bulk.finding.listing import ImageFile


class Tally(StrEnum):
    CAPTIONED = "captioned"
    INDEXED = "indexed"
    DONE = "already done"
    FAILED = "failed"
    REVIEW = "for review"


class Report:
    def __init__(self, work: Tally, passed_over: str) -> None:
        """`work` is what the run does to a file."""
        self.counts: Counter[Tally] = Counter()
        self._sent: Counter[str] = Counter()
        self._work, self._passed_over = work, passed_over
        self._progress = Progress(
            TextColumn(work.capitalize()),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            TextColumn("left"),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
        )
        self._task = self._progress.add_task("")

    @contextmanager
    def showing(self, left: int, silent: bool) -> Iterator[None]:
        done = self.counts.total()
        self._progress.reset(self._task, total=done + left, completed=done)
        try:
            with self._progress if self._progress.console.is_terminal and not silent else nullcontext():
                yield
        finally:
            if not silent:
                shown = dict.fromkeys([self._work, Tally.DONE, Tally.FAILED, *self.counts])
                say(", ".join(f"{self.counts[tally]:,} {tally}" for tally in shown) + ".")
                if self._sent:
                    outcomes = ", ".join(f"{count:,} {name}" for name, count in self._sent.most_common())
                    advice = " Run again for those that failed." if self._sent["failed"] else ""
                    say(f"{self._sent.total():,} sent to the writer: {outcomes}.{advice}")
                if self._passed_over:
                    say(self._passed_over)

    def count_writer(self, outcome: CaptionReply | Failure) -> None:
        if isinstance(outcome, Failure):
            self._sent.update(["failed"] * (outcome.code == "writer_failed"))
        elif outcome.writer_outcome:
            self._sent[outcome.writer_outcome] += 1

    def count(self, item: ImageFile, tally: Tally, remark: str = "") -> None:
        self.counts[tally] += 1
        self._progress.update(self._task, advance=1)
        if remark:
            say(f"{item.path}: {remark}")


def say(line: str) -> None:
    print(as_line(line), file=sys.stderr)
