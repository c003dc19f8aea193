"""One run, from paths to an exit status."""

import asyncio
import sqlite3
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, closing, suppress
from functools import partial

from model.api.client import Failure
from model.api.reply import CaptionReply
from model.errors import UnicapError
from service.bulk.backend import Backend
from service.bulk.job import Job
from service.bulk.journal import Journal
from service.bulk.listing import ImageFile, ImageList
from service.bulk.outputs import ResultsFile, Stream, open_output
from service.bulk.report import Report
from service.bulk.scheduler import caption_each
from service.bulk.sidecars import Sidecars

Connect = Callable[[], AbstractAsyncContextManager[Backend]]


def run(job: Job, connect: Connect) -> int:
    """The number of files that failed. `connect` is called only if there is work for it."""
    try:
        # SQLite keeps a database with no name in a temporary file, which not even a kill leaves behind.
        with closing(sqlite3.connect("")) as scratch:
            return _run(job, connect, scratch)
    except BrokenPipeError:
        raise  # The reader has had enough; the command line ends quietly.
    except (OSError, sqlite3.Error) as error:
        raise UnicapError(f"The run cannot go on: {error}.") from error


def _run(job: Job, connect: Connect, scratch: sqlite3.Connection) -> int:
    if missing := [str(path) for path in job.paths if not (path.exists() or path.is_symlink())]:
        more = f" (and {len(missing) - 1:,} more)" if len(missing) > 1 else ""
        raise UnicapError(f"There is no file or folder {missing[0]}{more}.")
    listing = ImageList(scratch, job.paths, job.shard)
    if listing.empty:
        raise UnicapError("There are no images there. Hidden files and links to folders are passed over.")
    sidecars = Sidecars(job.sidecar, scratch) if job.sidecar else None

    with open_output(job) as output:
        left = skipped = 0
        for item in listing.left():
            if _catch_up(item, output.journal, sidecars):
                listing.mark_finished(item)
                skipped += 1
            else:
                output.journal.forget(item)
                left += 1
        report = Report(job, left, skipped)

        async def work(connection: AbstractAsyncContextManager[Backend]) -> None:
            async with connection as backend:
                with report.showing(), output.writing():
                    deliver = partial(_deliver, output, sidecars, report)
                    await caption_each(listing.left(), backend, deliver)

        if left:
            asyncio.run(work(connect()))
        else:
            with report.showing(), output.writing():
                pass  # The output may still lack rows that the journal has.
        return report.failed


def _catch_up(item: ImageFile, journal: Journal, sidecars: Sidecars | None) -> bool:
    """Whether the image is finished, once its sidecar has any caption that only reached the journal."""
    caption = journal.caption(item)
    if sidecars is None:
        return caption is not None
    with suppress(OSError):  # It will be met again, and reported, as this image's failure.
        if caption is None:
            return item.problem is None and sidecars.skips(item.place)
        sidecars.write(item.place, caption)
        return True
    return False


def _deliver(
    output: Stream | ResultsFile,
    sidecars: Sidecars | None,
    report: Report,
    position: int,
    item: ImageFile,
    outcome: CaptionReply | Failure,
) -> None:
    if isinstance(outcome, CaptionReply):
        row = output.layout.row(item, outcome)
        output.journal.record(item, outcome.caption, row)
        try:
            if sidecars:
                sidecars.write(item.place, outcome.caption)
        except OSError as error:
            outcome = Failure("unwritable", f"Its sidecar cannot be written: {error.strerror}.")
    if isinstance(outcome, Failure):
        row = output.layout.row(item, outcome)
        output.journal.record(item, None, row)
    output.write(position, row)
    report.count(item, outcome)
