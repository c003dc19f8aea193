"""What a caller's `avoid` rules out."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from unicap.model.text.english import indefinite, plural, singular
from unicap.model.text.sentences import FUNCTION_WORDS

_LEAST_PART = 3  # Letters in each half of a compound.
_LITTLE = "|".join(filter(str.isalpha, FUNCTION_WORDS))
_AFTER_NOUN = rf"(?=[.,']|$| (?:{_LITTLE}|\w+(?:ing|ed)|stands?|sits?|behind)\b)"
_UNCOUNTED = ("food", "furniture", "clothing", "equipment", "footwear", "meat", "bread", "luggage", "jewelry")
_SECOND_HALVES = "bag|ball|board|boat|brush|cake|case|cycle|dog|light|paste|phone|plane|room|top|tub|walk"


@lru_cache(maxsize=256)
def avoided_forms(avoid: tuple[str, ...]) -> tuple[str, ...]:
    """Each word, in either number, and a compound whether it is written as one word or as two."""
    spellings = [spelling for word in avoid for spelling in (word, *_compounds(word))]
    nouns = [word for word in spellings if word.lower() not in FUNCTION_WORDS]
    return tuple(
        dict.fromkeys(
            [*spellings, *(form for word in nouns for form in (f"{word}s", plural(word), singular(word)))]
        )
    )


def is_avoided(text: str, avoid: tuple[str, ...]) -> bool:
    return bool(avoid and _pattern(avoid).search(text))


def in_broader_terms(text: str, terms: Mapping[str, str]) -> str:
    """So "two zebras" are "two animals". A word stays in another thing's name: "a bus station"."""
    for word, term in terms.items():
        counted = term not in _UNCOUNTED  # Else "a large pizza" is only "food".
        before = "(an? )?" if counted else rf"(?:an? |two )?(?:(?!(?:{_LITTLE}|\w+ing) )\w+ ){{0,2}}()"
        pattern = rf"(?i)(?<!hot )(?<!teddy )\b{before}(?:{re.escape(word)}|({re.escape(plural(word))}))"
        # Only once: not "an animal and an animal".
        if not re.search(rf"(?i)\b{term}", text) and (found := re.search(pattern + _AFTER_NOUN, text)):
            said = plural(term) if counted and found[2] else indefinite(term) if found[1] else term
            said = said.capitalize() if found[0][0].isupper() else said
            text = text[: found.start()] + said + text[found.end() :]
    return text


def keeps(text: str, prefix: str | None, keywords: Sequence[str]) -> bool:
    """Whether the caller's own words have outlasted `in_broader_terms`."""
    return all(word in text for word in keywords) and text.startswith(" ".join((prefix or "").split()))


def _compounds(word: str) -> Sequence[str]:
    if len(parts := re.split(r"[ -]", word)) == 2:
        return [mark.join(parts) for mark in ("", " ", "-")]
    # Only the commonest second halves: every cut of every word would crowd the search with bans.
    found = re.fullmatch(rf"(?i)([a-z]{{{_LEAST_PART},}})({_SECOND_HALVES})", word)
    return [f"{found[1]} {found[2]}"] if found else []


@lru_cache(maxsize=256)
def _pattern(avoid: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(rf"(?i)(?<!\w)(?:{'|'.join(map(re.escape, avoided_forms(avoid)))})(?!\w)")
