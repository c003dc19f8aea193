"""The part of the caller's context that the picture's own text bears out."""

from collections.abc import Iterator, Sequence

import regex

from unicap.model.contract.reply import TextLine
from unicap.model.text.secrets import holds_secret
from unicap.model.text.sentences import FUNCTION_WORDS

_BREAK = regex.compile(r"[\n/\\|]|[.?!;] |\.\w{3,4}$", regex.MULTILINE)
_WORD = regex.compile(r"\p{Lu}?\p{Ll}+|\p{L}+")
_FEWEST_WORDS, _MOST_WORDS = 2, 10


def supported_phrase(context: str, lines: Sequence[TextLine], caption: str) -> str:
    """Its fullest name or heading whose every telling word is printed, if that adds to the caption."""
    printed = {word for line in lines for word in _telling_words(line.text)}
    said, best, most = _telling_words(caption), "", _FEWEST_WORDS - 1
    for phrase in _phrases(context):
        words = _telling_words(phrase)
        numbers = all(any(number in line.text for line in lines) for number in regex.findall(r"\d+", phrase))
        if words <= printed and numbers and len(words) > most and words - said and not holds_secret(phrase):
            best, most = phrase, len(words)
    return best


def _phrases(context: str) -> Iterator[str]:
    """A file's name has dashes for spaces, and often a number at either end."""
    for part in _BREAK.split(context):
        phrase = part.strip() if " " in part.strip() else regex.sub(r"[_-]+", " ", part)
        phrase = regex.sub(r"^[\d\W]+|[\d\W]+$", "", phrase)
        if len(phrase.split()) <= _MOST_WORDS and regex.fullmatch(r"[\p{L}\d ,:'’&-]+", phrase):  # noqa: RUF001
            yield phrase


def _telling_words(text: str) -> set[str]:
    """A denial is one, since it turns the others around."""
    words = {word.lower() for word in _WORD.findall(text)}
    return {
        word.removesuffix("s")
        for word in words
        if word not in FUNCTION_WORDS or word in ("no", "not", "without")
    }
