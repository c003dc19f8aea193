"""One run of `unicap alt`: find the images that lack alt text, propose some, and write it."""

import asyncio
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from unicap.model.text.escaping import as_line
from unicap.service.bulk.backend import Connect
from unicap.service.bulk.documents.captioning import Captioning, Gap
from unicap.service.bulk.documents.document import read_images, write_alt_texts
from unicap.service.bulk.documents.image import DocumentError, Image
from unicap.service.bulk.documents.proposals import (
    Proposal,
    as_old_alt,
    digest,
    keys,
    write_proposals,
)
from unicap.service.bulk.documents.site import Site
from unicap.service.bulk.documents.useless import fault, may_be_meant
from unicap.service.bulk.report import say


class Run:
    """Images are listed on standard output; failures and the summary go to standard error."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._counts: Counter[str] = Counter()

    @property
    def failed(self) -> bool:
        return bool(self._counts["failed"] or self._counts["refused"])

    @property
    def summary(self) -> str:
        counts = [f"{what}: {count:,}" for what, count in self._counts.items() if count]
        line = ", ".join(counts) or "nothing to do"
        return f"{line[0].upper()}{line[1:]}."

    def check(self) -> bool:
        """Whether any image lacks alt text."""
        for gap in self._gaps():
            notes = filter(
                None, [gap.picture.name[:200], gap.picture.obstacle and f"({gap.picture.obstacle})"]
            )
            print(as_line(f"{gap.document}:{gap.image.place}: {fault(gap.image)}: {' '.join(notes)}"))
        return self._counts["images that need alt text"] > 0

    def propose(
        self, captioning: Captioning, connect: Connect, write: bool, output: Path | None, quiet: bool
    ) -> None:
        """`output` gets what is not written. A run that is stopped still delivers the captions it has."""
        gaps = list(self._gaps())
        readable = [gap for gap in gaps if gap.picture.read]
        made: dict[int, Proposal] = {}
        progress = Progress(
            console=Console(stderr=True), transient=True, disable=quiet or not sys.stderr.isatty()
        )
        task = progress.add_task("Captioned", total=len(readable))

        def deliver(gap: Gap, proposal: Proposal) -> None:
            made[id(gap)] = proposal
            progress.advance(task)

        try:
            if readable:
                connection = connect()
                with progress:
                    asyncio.run(captioning.run(connection, readable, deliver))
        finally:
            self._counts["failed"] += captioning.failed
            if made or not readable:
                rows = [
                    made.get(id(gap)) or gap.proposal(gap.picture.obstacle or "not reached") for gap in gaps
                ]
                self._hand_over(rows, write, output)

    def apply(self, proposals: Iterable[Proposal]) -> None:
        by_document = defaultdict(list)
        for proposal in proposals:
            if proposal.caption:
                by_document[Path(proposal.document)].append(proposal)
            else:
                self._counts["rows with no caption"] += 1
        for document, rows in by_document.items():
            try:
                if refusal := self._site.refusal(document):
                    raise DocumentError(f"It was not changed: {refusal}. Run from where --output was run.")
                self._counts["written"] += write_alt_texts(document, partial(self._choose, document, rows))
            except DocumentError as error:
                self._fail(document, error)

    def _gaps(self) -> Iterator[Gap]:
        for document in self._site.documents(self._pass_over):
            self._counts["documents"] += 1
            try:
                images = read_images(document)
            except DocumentError as error:
                self._fail(document, error)
                continue
            for image, key in zip(images, keys(images), strict=True):
                if fault(image):
                    picture = self._site.picture(document, image)
                    self._counts.update(filter(None, ["images that need alt text", picture.obstacle]))
                    yield Gap(document, image, key, picture)

    def _hand_over(self, rows: list[Proposal], write: bool, output: Path | None) -> None:
        self._counts["for review"] += sum(bool(row.caption and row.note) for row in rows)
        for row in rows:
            if row.note and (write or not row.caption):
                proposed = f' Proposed: "{row.caption}"' if row.caption else ""
                print(
                    as_line(f"{row.document}:{row.place}: {row.file_name}: {row.note.rstrip('.')}.{proposed}")
                )
        if write:
            self.apply(row for row in rows if not row.note)
        if output:
            write_proposals(output, kept := [row for row in rows if row.note or not write])
            self._counts["rows saved"] = len(kept)

    def _choose(self, document: Path, rows: list[Proposal], images: list[Image]) -> dict[int, str]:
        """The rows whose image is still where it was, by the image's number."""
        places: dict[str, dict[str, int]] = defaultdict(dict)
        for number, key in enumerate(keys(images)):
            places[key][images[number].place] = number
        alts: dict[int, str] = {}
        for row in rows:
            found = places[row.id.partition("-")[0]]
            if (at := found.get(row.place)) is None:
                refusal = (
                    f"the image is now at {', '.join(islice(found, 5))}; correct `place`"
                    if found
                    else "the image is gone"
                )
            elif alts.get(at, images[at].alt) == row.caption:
                self._counts["already there"] += 1
                continue
            else:
                refusal = (
                    "an earlier row is for it too" if at in alts else self._refusal(document, images[at], row)
                )
                if not refusal:
                    alts[at] = row.caption
                    continue
            self._counts["refused"] += 1
            say(f"{document}:{row.place}: Refused: {refusal}.")
        return alts

    def _refusal(self, document: Path, image: Image, row: Proposal) -> str:
        is_new = as_old_alt(image.alt) != row.old_alt
        if not fault(image) or (is_new and may_be_meant(image.alt, image.source)):
            return "a person has given it alt text, or marked it as decoration"
        if image.by_hand:
            return "it is in a template or in irregular markup, so add the alt text there yourself"
        was, read = row.id.partition("-")[2], self._site.picture(document, image).read
        with suppress(OSError, ValueError, DocumentError):
            if was and read and digest(read()) != was:
                return "the picture has changed"
        return ""

    def _pass_over(self, path: Path, reason: str) -> None:
        self._counts["passed over"] += 1
        say(f"{path}: Passed over: {reason}.")

    def _fail(self, document: Path, error: DocumentError) -> None:
        self._counts["failed"] += 1
        say(f"{document}: {error}")
