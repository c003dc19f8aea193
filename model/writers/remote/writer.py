"""Asking the writer for one picture's caption: ask, check, and ask once more."""

import asyncio
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Protocol

import regex

from unicap.model.contract.arrays import Floats
from unicap.model.contract.errors import WriterRejectedError
from unicap.model.contract.options import Options
from unicap.model.contract.reply import Tag, TextLine
from unicap.model.writers.remote import prompt
from unicap.model.writers.remote.checks import Flaw, find_flaw, tidied
from unicap.model.writers.remote.prompt import Brief

if TYPE_CHECKING:  # The SDK takes a second to import, and most runs have no writer.
    from unicap.model.writers.remote.client import Said

_SENTENCE_TOKENS, _PARAGRAPH_TOKENS = 120, 600
_TAG_TOKENS = 16
_REMEMBERED_TAGS = 50_000
_TAG = regex.compile(r"(?:[-*•]|\d+[.)])?\s*([\p{L}\p{N}][\p{L}\p{M}\p{N}\u200c '\u2019/()-]{0,59})[.,]?")


class Consultation(Protocol):
    """One picture's access to the writer. The pipeline's caller decides on its queue and its deadline."""

    def turn(self) -> AbstractAsyncContextManager[None]:
        """`read` and `ask` are for use inside it. All three fail with a `WriterError`."""

    async def read(self) -> tuple[TextLine, ...]: ...

    async def ask(self, text: str, max_tokens: int, with_picture: bool, **sampling: float) -> "Said": ...

    def count(self, flaw: Flaw) -> None:
        """Told of each answer that is turned down."""

    async def score(self, vector: Floats, captions: Sequence[str]) -> list[float] | None:
        """How true each is of the picture with that vector. None if the scorer cannot say just now."""


async def write(brief: Brief, consultation: Consultation) -> str:
    options, question = brief.options, prompt.question(brief)
    tokens = _PARAGRAPH_TOKENS if options.detailed or options.instructions else _SENTENCE_TOKENS
    tokens *= 1 if options.is_english else 2
    sampling = {"temperature": options.temperature}
    if options.temperature:
        sampling |= {"top_p": options.top_p} | ({} if options.seed is None else {"seed": options.seed})
    flaws = []
    for _ in range(2):
        said = await consultation.ask(question, tokens, True, **sampling)
        text = tidied(said.text)
        if not (flaw := await asyncio.to_thread(find_flaw, text, said.cut_off, brief)):
            return _as_sentence(text, options)
        consultation.count(flaw)
        flaws.append(flaw.name.lower().replace("_", " "))
        question = prompt.second_question(brief, flaw.value)
    raise WriterRejectedError(f"Both of the writer's answers failed the checks: {', then '.join(flaws)}.")


def _as_sentence(text: str, options: Options) -> str:
    """Small models often leave out the capital and the stop."""
    if options.instructions or not options.is_english:
        return text
    if not (options.prefix or text.startswith(options.keyword)) and text.split()[0].islower():
        text = text[0].upper() + text[1:]
    return text if regex.search(r"[.!?]\W?$", text) else f"{text}."


class Glossary:
    """Tags in other languages. Each is asked for once, so a library's dogs all get the same word."""

    def __init__(self) -> None:
        self._words: dict[tuple[str, str], str] = {}

    async def translated(
        self, tags: Sequence[Tag], language: str, consultation: Consultation
    ) -> tuple[Tag, ...]:
        """A tag that the writer gives no word for is left out."""
        if len(self._words) > _REMEMBERED_TAGS:
            self._words.clear()
        if new := [tag.word for tag in tags if (language, tag.word) not in self._words]:
            question = prompt.translation_question(new, language)
            said = await consultation.ask(question, _TAG_TOKENS * (len(new) + 1), False, temperature=0)
            lines = [line for one in said.text.splitlines() if (line := tidied(one)) and line[-1] != ":"]
            words = [found[1].strip() for line in lines if (found := _TAG.fullmatch(line))]
            is_echo = len(new) > 2 and [word.lower() for word in words] == [word.lower() for word in new]
            if len(lines) == len(words) == len(new) and not (said.cut_off or is_echo):
                for word, translation in zip(new, words, strict=True):
                    if len(translation.split()) <= len(word.split()) + 3:  # Not a sentence about it.
                        self._words.setdefault((language, word), translation)
        known: dict[str, Tag] = {}
        for tag in tags:
            if word := self._words.get((language, tag.word), ""):
                known.setdefault(word, Tag(word, tag.score))
        return tuple(known.values())
