"""A caption for each image that lacks alt text, and whether it can be written unseen."""

import asyncio
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from unicap.model.api.client import Failure
from unicap.model.contract.errors import OptionError
from unicap.model.contract.options import Options, parse_options
from unicap.model.contract.reply import CaptionReply
from unicap.model.text.escaping import as_line
from unicap.service.bulk.backend import Backend
from unicap.service.bulk.documents.image import NOT_ENGLISH, DocumentError, Image
from unicap.service.bulk.documents.proposals import Proposal, as_old_alt, digest, one_line
from unicap.service.bulk.documents.site import Picture
from unicap.service.bulk.documents.useless import is_useless, may_be_meant
from unicap.service.bulk.scheduler import MAX_BYTES_IN_FLIGHT

_SMALL_WORDS = {"a", "an", "the", "of", "in", "on", "at", "with", "and", "is", "are"}
_LONGEST_CLUE = 500
_BAD_OPTION = "bad_parameter"


@dataclass(frozen=True)
class Gap:
    """An image that lacks alt text."""

    document: Path
    image: Image
    key: str
    picture: Picture

    def proposal(self, note: str) -> Proposal:
        place, name = self.image.place, self.picture.name[:500]
        note += "; add the alt text in the document itself" if self.image.by_hand else ""
        old_alt = as_old_alt(self.image.alt)
        return Proposal(str(self.document), place, name, note=note, old_alt=old_alt, id=self.key)


class Captioning:
    """A picture is captioned once in each language, with the context of its first place."""

    def __init__(self, options: Options, min_reliability: float | None) -> None:
        self.failed = 0
        self._options, self._min_reliability = options, min_reliability
        self._answers: dict[tuple[str, str], asyncio.Task[CaptionReply | Failure]] = {}
        self._refused: set[str] = set()  # Languages.

    async def run(
        self,
        connection: AbstractAsyncContextManager[Backend],
        gaps: list[Gap],
        deliver: Callable[[Gap, Proposal], None],
    ) -> None:
        async def work(left: Iterator[Gap]) -> None:
            for gap in left:
                deliver(gap, await self._propose(backend, gap))

        async with connection as backend:
            await backend.check(self._options)
            capacity, left = backend.capacity, iter(gaps)
            count = min(capacity.in_flight, max(1, MAX_BYTES_IN_FLIGHT // capacity.max_image_bytes))
            workers = [asyncio.create_task(work(left)) for _ in range(count)]
            try:
                await asyncio.gather(*workers)
            finally:
                for task in (tasks := [*workers, *self._answers.values()]):
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)

    async def _propose(self, backend: Backend, gap: Gap) -> Proposal:
        assert gap.picture.read
        try:
            data = await asyncio.to_thread(gap.picture.read)
        except (OSError, ValueError, DocumentError) as error:
            self.failed += 1
            return gap.proposal(f"the picture cannot be read: {error}")
        language, fingerprint = self._language(gap.image), digest(data)
        reply = await self._once(backend, gap, data, fingerprint, language)
        if language in self._refused:
            reply = await self._once(backend, gap, data, fingerprint, "")
        if isinstance(reply, Failure):
            self.failed += 1
            return gap.proposal(reply.detail)
        return replace(
            gap.proposal(self._doubt(gap.image, reply, language)),
            caption=one_line(reply.caption),
            kind=reply.kind or "",
            reliability="" if reply.reliability is None else str(round(reply.reliability, 3)),
            id=f"{gap.key}-{fingerprint}",
        )

    def _once(
        self, backend: Backend, gap: Gap, data: bytes, fingerprint: str, language: str
    ) -> asyncio.Task[CaptionReply | Failure]:
        if (fingerprint, language) not in self._answers:
            self._answers[fingerprint, language] = asyncio.create_task(
                self._ask(backend, gap, data, language)
            )
        return self._answers[fingerprint, language]

    async def _ask(self, backend: Backend, gap: Gap, data: bytes, language: str) -> CaptionReply | Failure:
        name = "" if gap.image.source.startswith("data:") else PurePath(gap.picture.name).name
        clues = (self._options.context or "", name, gap.image.heading, gap.image.figure_caption)
        context = "\n".join(as_line(clue)[: _LONGEST_CLUE - 1] for clue in clues if clue)
        fields = self._options.model_dump(exclude_unset=True) | {"context": context or None}
        if not language:
            return await backend.caption(data, parse_options(fields))
        try:  # Only the backend knows whether it has a writer.
            await backend.check(options := parse_options(fields | {"language": language}))
            reply = await backend.caption(data, options)
        except OptionError as error:
            reply = Failure(_BAD_OPTION, str(error))
        if isinstance(reply, Failure) and reply.code == _BAD_OPTION:
            self._refused.add(language)
        return reply

    def _language(self, image: Image) -> str:
        """The document's, unless it is English or a template's, or --language was given."""
        tag = image.language.replace("_", "-")
        if "language" in self._options.model_fields_set or re.match(r"(?i)(en|eng|und|zxx)\b", tag):
            return ""
        return tag if re.fullmatch(r"[A-Za-z]{2,3}(-[A-Za-z0-9]{1,8})*", tag) else ""

    def _doubt(self, image: Image, reply: CaptionReply, language: str) -> str:
        least = self._min_reliability
        unnamed = image.language == NOT_ENGLISH and "language" not in self._options.model_fields_set
        doubts = {
            "the caption may be wrong or thin": least is None and reply.review,
            "its reliability is low": least is not None and (reply.reliability or 0) < least,
            "the caption says nothing": is_useless(one_line(reply.caption), image.source),
            "it repeats the figure's caption": _words(reply.caption) <= _words(image.figure_caption) > set(),
            f"the document is in {language}, which needs a writer": language in self._refused,
            "the document does not seem to be in English; give --language": unnamed,
            "the old alt text may be a person's": may_be_meant(image.alt, image.source),
            image.doubt: bool(image.doubt),
        }
        return "; ".join(doubt for doubt, holds in doubts.items() if holds)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold())) - _SMALL_WORDS
