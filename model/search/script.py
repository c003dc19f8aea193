"""What one image's search is told: how to begin, what to copy whole, and what never to write."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from unicap.model.text.sentences import Verbatim
from unicap.model.text.tokenizer import Tokenizer

MOST_SPANS = 7
LONGEST_SPAN = 8

Table = NDArray[np.int64]


def _no_bans() -> Table:
    return np.zeros((3, 0), np.int64)


@dataclass(frozen=True)
class Span:
    """Text that is copied whole. Once the decoder writes the first token, the others are forced."""

    text: str  # What the caption gets in the tokens' place.
    tokens: tuple[int, ...]
    required: bool = True


@dataclass(frozen=True, eq=False)
class Script:
    beams: int
    limit: int  # The most tokens. The prefix and the required spans fit in it.
    prefix: Span = field(default=Span("", ()))
    spans: tuple[Span, ...] = ()  # The required ones first. Each is written once at most.
    prompted: int = 0  # How many of the first spans are also the prompt's first keywords.
    bans: Table = field(default_factory=_no_bans)  # As `model.search.bans` makes them.
    span_bans: Table = field(default_factory=_no_bans)  # The same, with a span's place for the token.
    neutral: bool = False
    no_digits: bool = False  # Outside the spans.
    temperature: float = 0
    top_p: float = 1
    seed: int | None = None

    def parts(self, tokens: Sequence[int], tokenizer: Tokenizer) -> tuple[str, ...]:
        """The text of a caption that was searched under this script, for `to_sentence`."""
        if self.spans or self.prefix.text:
            return tuple(self._parts(tokens, tokenizer))
        return (_some_words(tokens, tokenizer),)

    def _parts(self, tokens: Sequence[int], tokenizer: Tokenizer) -> Iterator[str]:
        if self.prefix.text:
            yield Verbatim(self.prefix.text)
        unused, start = list(self.spans), len(self.prefix.tokens)
        for at, token in enumerate(tokens):
            span = next((span for span in unused if span.tokens[0] == token), None)
            if span and at >= start:
                unused.remove(span)
                yield _whole_words(tokens[start:at], tokenizer)
                yield span.text
                start = at + len(span.tokens)
        yield _whole_words(tokens[start:], tokenizer) if start else _some_words(tokens, tokenizer)


def _whole_words(tokens: Sequence[int], tokenizer: Tokenizer) -> str:
    """A span or the length limit may have cut the last word short."""
    end = len(tokens)
    while end and not tokenizer.ends_word(tokens[end - 1]):
        end -= 1
    return tokenizer.decode(tokens[:end])


def _some_words(tokens: Sequence[int], tokenizer: Tokenizer) -> str:
    return _whole_words(tokens, tokenizer) or tokenizer.decode(tokens)
