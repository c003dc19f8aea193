"""Between captions as people write them and the lower-cased word sequences of the decoder."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Literal

from unicap.model.text.english import article, with_possessive_its
from unicap.model.text.tokenizer import split_words

Case = Literal["sentence", "title", "upper", "lower"]

# No caption should stop on one of these.
DANGLING = frozenset(
    """a an the and or but of with to at for from into onto by as is are was were has have its his their
    that which while who some very in near next , - : ; ( &""".split()
)
FUNCTION_WORDS = DANGLING | frozenset(
    """on it her up down out over under off this these those there be being been each other one two three
    he she they them him i you we my your our not no all both another few many several""".split()
)

_STOPS = (".", "!", "?", "\u3002", "\uff01", "\uff1f")
ARTICLES = ("a", "an", "the")
_DIGIT = re.compile(r"\d")
_NUMBER = (
    (re.compile(r"(?<!\S)\d(?: \d(?!\S))+"), lambda match: match[0].replace(" ", "")),  # A token a digit.
    (
        re.compile(r"(?<=\d) ([.,:]) (?=\d)|(?<=\d) (st|nd|rd|th|s)(?!\S)"),
        lambda match: match[0].replace(" ", ""),
    ),
)
_CLOSING = re.compile(r"(?i)'(?:s|t|re|ve|m|ll|d)|[,.;:!?%)\]]+")
_OPENING = frozenset("([$#")
_JOINING = frozenset("-/")
# After these, "a" is a letter: "Grade A eggs".
_LETTERED = frozenset(
    "grade vitamin type class plan letter model size gate platform terminal section series exhibit".split()
)
# It needs no article: "The Shard", "two dogs".
_DETERMINED = re.compile(r"(?i)(?:an?|the|my|our|your) |(?:two|three|four|five|\d\d?) .*[^s]s$")
_LONGEST_SPELLING = 12  # In words.


class Verbatim(str):
    """Text that is written exactly as it is: no rule changes its letters or joins it to a word."""


def training_text(caption: str) -> str:
    """Without the final stop, which annotators add at random and `to_sentence` restores."""
    return with_possessive_its(caption.strip().rstrip(". "))


def words_of(decoded: str) -> list[str]:
    """The decoder's words, with each number in one piece."""
    for pattern, replacement in _NUMBER if _DIGIT.search(decoded) else ():
        decoded = pattern.sub(replacement, decoded)
    return decoded.split()


@lru_cache(maxsize=50_000)
def spelling_key(text: str) -> str:
    """What is left of `text` once the decoder has written it."""
    return " ".join(words_of(" ".join(split_words(text))))


def to_sentence(
    *parts: str, spellings: Mapping[str, str] | None = None, case: Case = "sentence", final_stop: bool = True
) -> str:
    """Each part is decoded text or `Verbatim`. `spellings` gives the written form of a `spelling_key`."""
    words: list[str] = []
    for verbatim, run in groupby(parts, key=_is_verbatim):
        texts = list(run)
        words += texts if verbatim else words_of(" ".join(texts))
    while len(words) > 1 and _is_one_of(words[-1], DANGLING):  # It ran into `max_tokens`.
        words.pop()
    words = _with_articles(_respelt(words, spellings or {}, case))
    for at, word in enumerate(words):
        if (at == 0 or _ends_sentence(words[at - 1])) and case != "lower" and not _is_verbatim(word):
            words[at] = _capitalized(word) if word.islower() else word
    text = _joined(words)
    return text + "." if final_stop and not text.endswith(_STOPS) else text


def in_case(word: str, case: Case) -> str:
    """How a word with no spelling of its own is written inside a sentence."""
    if case == "upper" or (word == "i" and case != "lower"):
        return word.upper()
    return _capitalized(word) if case == "title" and word not in FUNCTION_WORDS else word


def _respelt(words: Sequence[str], spellings: Mapping[str, str], case: Case) -> list[str]:
    if not spellings:
        return [word if _is_verbatim(word) else in_case(word, case) for word in words]
    written, at = [], 0
    while at < len(words):
        for end in range(min(at + _LONGEST_SPELLING, len(words)), at, -1):
            spelling = spellings.get(" ".join(words[at:end]))
            if spelling and not any(map(_is_verbatim, words[at:end])):
                # A mark that has a spelling stood between spaces: "Kettle - White".
                written.append(spelling if any(map(str.isalnum, spelling)) else Verbatim(spelling))
                break
        else:
            written.append(words[at] if _is_verbatim(words[at]) else in_case(words[at], case))
        at = end
    return written


def _with_articles(words: Sequence[str]) -> list[str]:
    """The decoder writes an article before it knows which name will follow."""
    written: list[str] = []
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if not _is_one_of(word, ARTICLES):
            written.append(word)
        elif word == "a" and written and written[-1].lower() in _LETTERED:
            written.append("A")
        elif _is_verbatim(following) and _DETERMINED.match(following):
            continue
        elif word.lower() == "the" or following in ('"', "") or _is_one_of(following, DANGLING):
            written.append(word)
        else:
            written.append(article(following) if word.islower() else word)
    return written


def _joined(words: Sequence[str]) -> str:
    if all(map(str.isalnum, words)):
        return " ".join(words)
    text, touching, quoted = "", True, False
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        mark = "" if _is_verbatim(word) else word
        joins = mark in _JOINING and before[-1:].isalnum() and after[:1].isalnum()
        joins &= not (_is_verbatim(before) or _is_verbatim(after))
        quote = '"' in mark and not any(map(str.isalnum, mark))
        quoted ^= quote
        closes = bool(_CLOSING.fullmatch(mark)) or (quote and not quoted)
        text += word if touching or joins or closes else f" {word}"
        touching = joins or mark in _OPENING or (quote and quoted)
    return text


def _capitalized(word: str) -> str:
    return word[:1].upper() + word[1:]


def _ends_sentence(word: str) -> bool:
    """An abbreviation such as U.S. does not."""
    return word.endswith(_STOPS) and not re.search(r"\w\.\w\.$", word)


def _is_verbatim(word: str) -> bool:
    return isinstance(word, Verbatim)


def _is_one_of(word: str, words: Sequence[str] | frozenset[str]) -> bool:
    return not _is_verbatim(word) and word.lower() in words
