"""Where rows go: a stream, or a file that a later run can continue."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO, TextIO

from unicap.model.contract.errors import UnicapError
from unicap.model.runtime.files import keep_as_private
from unicap.service.bulk.formats import COLUMNS, Layout, layout_of
from unicap.service.bulk.job import Format, Job
from unicap.service.bulk.journal import Journal, journal_beside, journal_for_sidecars, open_journal


class Stream:
    """Standard output, a pipe or a device. Rows come out in the order of the images."""

    def __init__(self, layout: Layout, journal: Journal, file: TextIO | None) -> None:
        self.layout, self.journal, self._file = layout, journal, file
        self._early: dict[int, str] = {}
        self._next, self._separator = 0, ""

    @contextmanager
    def writing(self, sources: Iterable[Path]) -> Iterator[None]:
        self.journal.commit()
        self._print(self.layout.header)
        yield
        self._print(self.layout.footer)

    def write(self, position: int, row: str) -> None:
        self._early[position] = row
        while self._next in self._early:
            if row := self._early.pop(self._next):
                self._print(self._separator + row)
                self._separator = self.layout.separator
            self._next += 1

    def _print(self, text: str) -> None:
        # Looked up each time, because the progress bar stands in for standard output on a terminal.
        print(text, end="", file=self._file or sys.stdout, flush=True)


class ResultsFile:
    """It is always a beginning of the text that the journal holds. That is how it is known to be ours."""

    _file: BinaryIO

    def __init__(self, path: Path, journal: Journal) -> None:
        self._path, self.journal = path, journal
        self.layout = layout_of(journal.format or Format.TEXT)
        self._separator = ""

    def is_ours(self) -> bool:
        if not _has_content(self._path):
            return True
        if self.journal.format is None:
            return False
        if missing := self.journal.missing_columns:
            self.layout = replace(self.layout, header=",".join(COLUMNS[:-missing]) + "\n")
        footer = self.layout.footer.encode()
        with self._path.open("rb") as file:
            file.seek(_common_length(file, self._pieces()))
            return footer.startswith(file.read(len(footer) + 1))

    @contextmanager
    def writing(self, sources: Iterable[Path]) -> Iterator[None]:
        with self._path.open("a+b") as self._file:
            keep_as_private(self._path, sources)
            self._file.seek(0)
            kept = _common_length(self._file, self._pieces())
            # Cut before the commit: what is left agrees with the journal both as it was and as it will be.
            self._file.truncate(kept)
            self._file.seek(kept)
            self.journal.commit()
            for piece in self._pieces():
                self._file.write(piece[kept:])
                kept = max(0, kept - len(piece))
            self._file.flush()
            self._separator = self.layout.separator if next(self.journal.rows(), None) else ""
            try:
                yield
            finally:
                self._file.write(self.layout.footer.encode())

    def write(self, position: int, row: str) -> None:
        if row:
            self._file.write((self._separator + row).encode())
            self._file.flush()
            self._separator = self.layout.separator

    def _pieces(self) -> Iterator[bytes]:
        yield self.layout.header.encode()
        for index, row in enumerate(self.journal.rows()):
            yield (self.layout.separator + row if index else row).encode()


@contextmanager
def open_output(job: Job) -> Iterator[Stream | ResultsFile]:
    """Nothing is written or cut until `writing` begins."""
    path = job.output
    with ExitStack() as stack:
        if path is None or (path.exists() and not path.is_file()):
            file = stack.enter_context(path.open("w", encoding="utf-8")) if path else None
            journal = stack.enter_context(open_journal(journal_for_sidecars(job), keeps_rows=False))
            journal.take_up(job, job.restart)
            yield Stream(layout_of(job.format, bare=job.one_file), journal, file)
            return
        if _has_content(path) and not journal_beside(path).exists() and not job.force:
            raise _not_ours(path)  # Before a journal is left beside someone else's file.
        journal = stack.enter_context(open_journal(journal_beside(path)))
        ours, conflict = ResultsFile(path, journal).is_ours(), journal.conflicts_with(job)
        if not ours and not job.force:
            raise _not_ours(path)
        afresh = job.restart or not ours or not path.exists()
        if conflict and not (afresh or job.force):
            raise UnicapError(
                f"{path} was begun with another model, format or wording. "
                "Repeat those flags, choose another --output, or replace it with --force."
            )
        journal.take_up(job, afresh or conflict)
        yield ResultsFile(path, journal)


def _has_content(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def _common_length(file: BinaryIO, pieces: Iterator[bytes]) -> int:
    length = 0
    for piece in pieces:
        if (found := file.read(len(piece))) != piece:
            return length + sum(takewhile(bool, (a == b for a, b in zip(found, piece, strict=False))))
        length += len(piece)
    return length


def _not_ours(path: Path) -> UnicapError:
    return UnicapError(
        f"{path} holds text that this command did not write. "
        "Choose another --output, or replace it with --force."
    )
