"""Progress with time left: a bar on a terminal, and a line now and then in a log."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Protocol, TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

T = TypeVar("T")

_LOG_EVERY_SECONDS = 30


class Advance(Protocol):
    def __call__(self, count: int, note: str = "") -> None: ...


def say(message: str) -> None:
    Console(stderr=True, soft_wrap=True).print(message, markup=False, emoji=False, highlight=False)


@contextmanager
def progress_bar(label: str, total: int | None, done: int = 0, show: bool = True) -> Iterator[Advance]:
    console = Console(stderr=True)
    title, notes = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[note]}"))
    columns = (title, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), notes)
    with Progress(*columns, console=console, disable=not (show and console.is_terminal)) as bar:
        task_id = bar.add_task(label, total=total, completed=done, note="")
        task, logged = bar.tasks[0], time.monotonic()

        def advance(count: int, note: str = "") -> None:
            nonlocal logged
            bar.update(task_id, advance=count, note=note)
            if show and not console.is_terminal and time.monotonic() - logged > _LOG_EVERY_SECONDS:
                logged = time.monotonic()
                left = f", {timedelta(seconds=task.time_remaining)} left" if task.time_remaining else ""
                say(f"{label}: {task.completed:.0f}{f' of {total}' if total else ''}{left}  {note}")

        yield advance


def tracked(items: Iterable[T], label: str, total: int | None) -> Iterator[T]:
    with progress_bar(label, total) as advance:
        for item in items:
            yield item
            advance(1)
