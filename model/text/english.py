"""Plurals and articles."""

import re
import unicodedata
from functools import lru_cache

# An article follows the sound of the next word, not its first letter.
_VOWEL_SOUND = re.compile(
    r"""(?i: (?! e[uw] | onc?e\b | u[bcfgklrstv][aeiou] | uni(?![mn]|d[el]) | unanim | ukr | usb? \b) [aeiou]
        | h(?:our|onest|onou?r|eir) | x(?![aeiou]) )
    | 8 | 1[18](?:\d\d)?(?!\d)""",
    re.VERBOSE,
)
# Read letter by letter: "x-ray", "SUV", "HP", but not "NASA".
_LETTERS = re.compile(r"(?:[A-Za-z]|[A-Z]{2,3}|[B-DF-HJ-NP-TV-Z]{4,}|suv|rv|lcd|mp(?=\d))(?![A-Za-z])")
_ITS = re.compile(r"\b(to|on|in|with|of|at|from|by|under|\w+ing) it's\b(?! (?:an?|the)\b)")


@lru_cache(maxsize=4096)
def plural(word: str) -> str:
    """Of a noun, or of a phrase that ends with one. A plural stays as it is."""
    from pluralizer import Pluralizer  # Here, so that the search can be imported with torch alone.

    before, space, last = word.rpartition(" ")
    return f"{before}{space}{Pluralizer().plural(last)}"  # type: ignore[no-untyped-call]


@lru_cache(maxsize=4096)
def singular(word: str) -> str:
    """The reverse of `plural`."""
    from pluralizer import Pluralizer

    before, space, last = word.rpartition(" ")
    return f"{before}{space}{Pluralizer().singular(last)}"  # type: ignore[no-untyped-call]


@lru_cache(maxsize=4096)
def article(phrase: str) -> str:
    """The indefinite article that suits it."""
    plain = unicodedata.normalize("NFD", phrase).lstrip("\"'(“‘")  # noqa: RUF001
    if _LETTERS.match(plain):
        return "an" if plain[0].lower() in "aefhilmnorsx" else "a"
    return "an" if _VOWEL_SOUND.match(plain) else "a"


def indefinite(phrase: str) -> str:
    """The phrase after its article: "an hour", "a unicorn", "an SUV"."""
    return f"{article(phrase)} {phrase}"


def with_possessive_its(text: str) -> str:
    """COCO's captions often have "on it's side". Training mends them, but the starter learnt the slip."""
    return _ITS.sub(r"\1 its", text)
