"""From a caller's options and an image's keywords to the search's script and prompt."""

import itertools
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from unicap.model.contract.errors import OptionError
from unicap.model.contract.facts import Name
from unicap.model.contract.options import Options
from unicap.model.contract.reply import Keyword
from unicap.model.network import Architecture
from unicap.model.search.bans import beginning_bans, phrase_bans, span_bans
from unicap.model.search.script import LONGEST_SPAN, Script, Span
from unicap.model.text.avoiding import avoided_forms
from unicap.model.text.gender import GENDERED
from unicap.model.text.sentences import FUNCTION_WORDS, Verbatim
from unicap.model.text.style_writing import StyleWriting
from unicap.model.text.tokenizer import Tokenizer, split_words

# The decoder reads these in place of keywords that mean nothing to it. They are adjectives that suit most
# things, so the sentence keeps its subject: "A 2024 bus on the street".
_STAND_INS = ("modern", "classic", "vintage", "custom", "famous")


@dataclass(frozen=True)
class Wording:
    script: Script
    keywords: tuple[Keyword, ...]  # As the reply gives them.
    prompt: tuple[Sequence[int], ...]  # Their tokens.
    marked: int  # How many of the first ones the caption is to use.


class Director:
    """Makes each image's `Wording`."""

    def __init__(self, tokenizer: Tokenizer, config: Architecture, words: Sequence[str]) -> None:
        self._tokenizer, self._config = tokenizer, config
        tokens = [token for word in _STAND_INS if (token := tokenizer.whole_word(word)) is not None]
        self._stand_ins = tokens or tokenizer.encode("x")
        self._known = frozenset(word.lower() for word in words)
        self._encode = lru_cache(maxsize=50_000)(tokenizer.encode)
        self._bans = lru_cache(maxsize=256)(lambda phrases: phrase_bans(phrases, tokenizer))
        self._beginnings = lru_cache(maxsize=256)(
            lambda avoid: beginning_bans(("".join(split_words(one)) for one in avoid), tokenizer)
        )
        self._script = lru_cache(maxsize=256)(self._make_script)

    def wording(self, options: Options, found: Sequence[Keyword], writing: StyleWriting) -> Wording:
        """Raises OptionError for wishes that contradict each other or do not fit."""
        if options.context:  # The search does not use it, and it would keep every script out of the cache.
            options = options.model_copy(update={"context": None})
        config, given = self._config, [Name(word, 1.0) for word in options.keyword]
        if unwanted := _unwanted(options.avoid, options.neutral, options.keyword):
            found = [one for one in found if not unwanted.search(_spaced(one.word))]
        marks = writing.marks(options.keyword)
        if given or marks:  # They take a name's place.
            found = [Keyword(one.word, one.score) for one in found]
        name = found[0].word if found and isinstance(found[0], Name) and config.keywords else None
        script = self._script(
            options, name if name and self._can_break(name) else None, marks, writing.writes_numbers
        )
        prompt: list[Sequence[int]] = [span.tokens for span in script.spans[: script.prompted]]
        prompt += [self._encode(one.word) for one in found[bool(name and script.prompted) :]]
        marked = max(script.prompted, bool(name)) * config.marks
        keywords = (*(Name(one.word.lower(), 1.0) for one in given), *found)
        return Wording(script, keywords[: config.keywords], tuple(prompt[: config.keywords]), marked)

    def _can_break(self, name: str) -> bool:
        """Plain words that are a token each come out right without a span, and may take a plural."""
        return not all(word.isalpha() and self._tokenizer.whole_word(word) for word in name.split())

    def _make_script(
        self, options: Options, name: str | None, marks: tuple[tuple[str, str], ...], numbers: bool
    ) -> Script:
        config, tokenizer = self._config, self._tokenizer
        text = " ".join((options.prefix or "").split())
        prefix, limit = (
            Span(text, tuple(self._encode(text))),
            min(options.max_tokens, config.max_caption_tokens),
        )
        if len(prefix.tokens) >= limit:
            raise OptionError(
                f"The prefix takes {len(prefix.tokens)} tokens and leaves none of max_tokens ({limit}). "
                "Shorten it, or raise max_tokens."
            )
        ruled_out = _ruled_out(options.avoid, options.neutral)
        for phrase in ruled_out:
            if any(_spaced(phrase) in _spaced(own) for own in (text, *options.keyword)):
                raise OptionError(f"{phrase!r} is both asked for and ruled out. Drop one of the two.")

        wanted = _missing(options.keyword, text)
        limit = max(limit, len(prefix.tokens) + len(wanted))
        if limit > config.max_caption_tokens:
            raise OptionError("The prefix leaves no room for the keywords. Shorten it.")
        placed = [
            Span(Verbatim(word) if word in wanted else "", tuple(self._encode(mark)), word in wanted)
            for word, mark in marks
        ]
        wanted = [word for word in wanted if word not in dict(marks)]
        room = min(limit - len(prefix.tokens) - sum(span.required for span in placed), config.keyword_tokens)
        room = max(1, min(LONGEST_SPAN, room // max(1, len(wanted))))
        stand_ins = itertools.cycle(self._stand_ins)
        spans = [Span(Verbatim(word), self._spelt(word, room) or (next(stand_ins),)) for word in wanted]
        if name:  # A name in lower case is an ordinary word, which may open the sentence with a capital.
            spans = [
                Span(
                    name if name.islower() else Verbatim(name),
                    self._spelt(name, room, True) or (next(stand_ins),),
                    False,
                )
            ]
        prompted = min(len(spans), config.keywords, config.keyword_tokens)
        spans += sorted(placed, key=lambda span: not span.required)
        once = (*options.keyword, *(tokenizer.decode(span.tokens) for span in spans))
        return Script(
            options.beams,
            limit,
            prefix,
            tuple(spans),
            prompted,
            np.hstack([self._bans(ruled_out), self._bans(once), self._beginnings(options.avoid)])
            if once or options.avoid
            else self._bans(ruled_out),
            span_bans([one for one in ruled_out if _spaced(one).count(" ") > 2], spans, tokenizer),
            options.neutral,
            not numbers or any(map(str.isdigit, "".join(span.text for span in spans))),
            options.temperature,
            options.top_p,
            options.seed,
        )

    def _spelt(self, text: str, room: int, bare: bool = False) -> tuple[int, ...]:
        """What the decoder reads and writes for `text`: its last Latin words that fit `room`, if any."""
        plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
        words = [word for word in split_words(plain) if word.isascii() and word.isprintable()]
        while words and not words[-1].strip("'").isalnum():
            words.pop()
        while words and (
            not words[0].isalnum()
            or (bare and words[0] in FUNCTION_WORDS)  # Or every "the" would begin the name.
            or len(self._encode(" ".join(words))) > room
        ):
            words.pop(0)
        spelling = " ".join(words)
        tokens = tuple(self._encode(spelling))
        # The pieces of an unknown name mislead: "İstanbul" would be taken for a bus.
        strange = (
            not bare and text.istitle() and len(words) == 1 < len(tokens) and spelling not in self._known
        )
        return tokens if any(map(str.isalpha, spelling)) and not strange else ()


@lru_cache(maxsize=256)
def _ruled_out(avoid: tuple[str, ...], neutral: bool) -> tuple[str, ...]:
    return tuple(one for one in (*avoided_forms(avoid), *(GENDERED if neutral else ())) if split_words(one))


@lru_cache(maxsize=256)
def _unwanted(avoid: tuple[str, ...], neutral: bool, given: tuple[str, ...]) -> re.Pattern[str] | None:
    """Finds the image's keywords that are ruled out, or would repeat the caller's."""
    phrases = [re.escape(_spaced(phrase)) for phrase in (*_ruled_out(avoid, neutral), *given)]
    return re.compile("|".join(phrases)) if phrases else None


def _missing(keywords: Sequence[str], prefix: str) -> list[str]:
    """Without those that the prefix or a longer keyword holds already."""
    keywords = list(dict.fromkeys(keywords))
    return [
        word
        for word in keywords
        if not any(
            re.search(rf"(?<![^\s\"(]){re.escape(word)}(?![^\s\"),.;:!?])", other)
            for other in (prefix, *(other for other in keywords if other != word))
        )
    ]


@lru_cache(maxsize=50_000)
def _spaced(phrase: str) -> str:
    return f" {' '.join(split_words(phrase))} "
