"""Words that the reader has probably misread. It is as sure of those as of others, so a word list decides."""

from functools import cache, lru_cache

import regex

from unicap.model.text.tokenizer import WORD_END, Tokenizer

_WORD = regex.compile(r"\p{Lu}?\p{Ll}{3,}")
# What it reads, and what that may have been.
_MISTAKEN = {"i": "l", "l": "i", "v": "u", "h": "n", "e": "fc", "c": "e", "o": "a"}
_LEAST_LETTERS = 5


@lru_cache(maxsize=1024)
def seems_misread(text: str) -> bool:
    """It has an unknown word that one likely slip, or a letter cut off its start, makes of a known one."""
    return any(len(word) >= _LEAST_LETTERS and _is_slip(word) for word in _WORD.findall(text))


def unknown_share(text: str) -> float:
    words = _WORD.findall(text)
    return sum(not _is_known(word.lower()) for word in words) / max(len(words), 1)


def _is_slip(word: str) -> bool:
    if _is_known(small := word.lower()):
        return False
    mended = (
        small[:at] + other + small[at + 1 :]
        for at, one in enumerate(small)
        for other in _MISTAKEN.get(one, "")
    )
    return not _known().isdisjoint(mended) or (word == small and small in _beheaded())


def _is_known(word: str) -> bool:
    return word in _known() or word.removesuffix("s") in _known() or word.removesuffix("ed") in _known()


@cache
def _known() -> frozenset[str]:
    """The whole words of CLIP's vocabulary."""
    return frozenset(piece.removesuffix(WORD_END) for piece in Tokenizer().pieces if piece.endswith(WORD_END))


@cache
def _beheaded() -> frozenset[str]:
    return frozenset(word[1:] for word in _known() if len(word) > _LEAST_LETTERS)
