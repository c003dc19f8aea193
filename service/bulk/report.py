"""What a person sees of a run, on standard error: failures, a progress bar and a summary."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from model.api.client import Failure
from model.api.reply import CaptionReply
from model.text.escaping import as_line
from service.bulk.job import Job
from service.bulk.listing import ImageFile


class Report:
    def __init__(self, job: Job, left: int, skipped: int) -> None:
        self.captioned = self.failed = 0
        self._skipped = skipped
        self._silent = job.quiet or (job.one_file and not skipped)
        console = Console(stderr=True)
        self._progress = Progress(
            TextColumn("Captioning"),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            TextColumn("left"),
            console=console,
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
            disable=self._silent or not console.is_terminal,
        )
        self._task = self._progress.add_task("", total=skipped + left, completed=skipped)

    @contextmanager
    def showing(self) -> Iterator[None]:
        try:
            if self._progress.disable:  # Older versions of rich print a blank line even so.
                yield
            else:
                with self._progress:
                    yield
        finally:
            if not self._silent:
                counts = (
                    f"{self.captioned:,} captioned, {self._skipped:,} already done, {self.failed:,} failed."
                )
                print(counts, file=sys.stderr)

    def count(self, item: ImageFile, outcome: CaptionReply | Failure) -> None:
        if isinstance(outcome, Failure):
            self.failed += 1
            print(as_line(f"{item.path}: {outcome.detail}"), file=sys.stderr)
        else:
            self.captioned += 1
        self._progress.advance(self._task)
