"""Where a caption goes: first to the journal, then to its sidecars and the output, or else to review."""

from contextlib import suppress
from functools import lru_cache

from unicap.model.api.client import Failure
from unicap.model.contract.errors import UnicapError
from unicap.model.contract.reply import CaptionReply
from unicap.service.bulk.finding.listing import ImageFile
from unicap.service.bulk.finding.namesakes import Namesakes
from unicap.service.bulk.job import Job
from unicap.service.bulk.journal import Entry
from unicap.service.bulk.outputs import ResultsFile, Stream
from unicap.service.bulk.report import Report, Tally
from unicap.service.bulk.sidecars.disk import remove_drafts
from unicap.service.bulk.sidecars.text import TextSidecars
from unicap.service.bulk.sidecars.xmp import XmpSidecars


class Delivery:
    def __init__(self, job: Job, output: Stream | ResultsFile, namesakes: Namesakes, report: Report) -> None:
        self._job, self._output, self._journal, self._report = job, output, output.journal, report
        self._text = TextSidecars(job.sidecar, namesakes) if job.sidecar else None
        self._xmp = XmpSidecars(job.xmp, namesakes) if job.xmp else None
        self._remove_drafts = lru_cache(maxsize=64)(remove_drafts)

    def deliver(self, position: int, item: ImageFile, outcome: CaptionReply | Failure) -> None:
        if isinstance(outcome, CaptionReply):
            reply = self._job.template.apply(outcome) if self._job.template else outcome
            doubt = self._doubt(reply)
            row = self._record(item, reply, doubt)
            try:
                self._write_sidecars(item, Entry(reply.caption, reply), bool(doubt), fresh=True)
            except OSError as error:
                outcome = Failure("unwritable", f"Its sidecar cannot be written: {error.strerror}.")
            else:
                self._output.write(position, row)
                self._count(item, Tally.CAPTIONED, doubt)
                return
        row = self._output.layout.row(item, outcome)
        self._journal.record(item, None, row)
        self._output.write(position, row)
        self._report.count(item, Tally.FAILED, outcome.detail)

    def catch_up(self, item: ImageFile) -> bool:
        """Whether the image is finished, once its sidecars have any caption that only reached the journal."""
        if self._text or self._xmp:
            self._remove_drafts(item.place.parent)
        entry = self._journal.entry(item)
        with suppress(OSError):  # It will be met again, and reported, as this image's failure.
            if leaked := self._journal.leaked(item):
                if self._xmp:
                    self._xmp.withdraw(item.place)
                if self._text:
                    self._text.withdraw(item.place, leaked)
            if entry and entry.is_stand_in:
                if self._text:
                    self._text.withdraw(item.place, entry.caption)
                entry = None
            # A person may have written the caption that was held for review.
            if (entry is None or entry.held) and self._is_skipped(item):
                self._journal.forget(item)
                self._count(item, Tally.DONE)
                return True
            if entry and (entry.reply or not self._job.needs_replies):
                doubt = self._doubt(entry.reply) if entry.reply else None
                if entry.reply and entry.held != bool(doubt):  # --min-reliability has changed.
                    self._record(item, entry.reply, doubt)
                self._write_sidecars(item, entry, bool(doubt))
                self._count(item, Tally.DONE, doubt)
                return True
        self._journal.forget(item)
        return False

    def _is_skipped(self, item: ImageFile) -> bool:
        return bool(self._text and not self._xmp and not item.problem and self._text.skips(item.place))

    def _doubt(self, reply: CaptionReply) -> Failure | None:
        """What stands in for a caption that is held for review."""
        if not self._job.min_reliability:
            return None
        if reply.reliability is None and reply.written_by == "fast":
            raise UnicapError(f"The model {reply.model} gives no reliability. Leave out --min-reliability.")
        if (reliability := round(reply.reliability or 0, 3)) >= self._job.min_reliability:  # As shown.
            return None
        return Failure("for_review", f"For review, with reliability {reliability:.3f}: {reply.caption}")

    def _record(self, item: ImageFile, reply: CaptionReply, doubt: Failure | None) -> str:
        row = self._output.layout.row(item, doubt or reply)
        self._journal.record(item, Entry(reply.caption, reply, held=bool(doubt)), row)
        return row

    def _write_sidecars(self, item: ImageFile, entry: Entry, held: bool, fresh: bool = False) -> None:
        if self._text and not held:
            self._text.write(item.place, entry.caption)
        if self._xmp and entry.reply:
            tags = [] if held else [tag.word for tag in entry.reply.tags]
            self._xmp.write(item.place, None if held else entry.caption, tags, fresh, entry.reply.language)

    def _count(self, item: ImageFile, tally: Tally, doubt: Failure | None = None) -> None:
        self._report.count(item, Tally.REVIEW if doubt else tally, doubt.detail if doubt else "")
