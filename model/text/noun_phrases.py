"""The parts of a short noun phrase, such as "a pair of hiking boots" or "a bowl of soup on a tray"."""

import re
from dataclasses import dataclass
from functools import lru_cache

from unicap.model.text.english import indefinite, plural
from unicap.model.text.sentences import FUNCTION_WORDS

LINKS = frozenset(
    """above across against along among around behind below beneath beside between during inside outside
    through toward towards underneath without""".split()
)
_LITTLE = FUNCTION_WORDS | LINKS
_PHRASE = re.compile(
    rf"""(?P<measure>(?:(?:an?|the)\ )?(?:[\w-]+\ ){{1,2}}?of\ )?(?P<article>(?:an?|the|some|two|several)\ )?
    (?P<noun>.+?)
    (?P<rest>(?:\ (?:\w+ing|seen|covered|lined|surrounded|mounted|reflected|wired|loaded|laid|full|lit))?
        \ (?:{"|".join(sorted(word for word in _LITTLE if word.isalpha()))})\b(?!-).*
        |\ wearing\ .*)?""",
    re.VERBOSE,
)
_BEFORE_COLOUR = re.compile(r"(?:(?:small|large|big|tall|long|old|modern|vintage|classic|open|empty) )?")
_WORD = re.compile(r"[^\W_]+")


@dataclass(frozen=True)
class NounPhrase:
    measure: str  # "a pair of ", or nothing. Each part but the last two ends with its space.
    article: str
    noun: str  # With the words that describe it: "hiking boots".
    rest: str  # " on a tray"

    @property
    def head(self) -> str:
        return self.noun.split()[-1]

    def described(self, adjective: str) -> str:
        noun = _BEFORE_COLOUR.sub(rf"\g<0>{adjective} ", self.noun, count=1)
        counted = indefinite(noun) if self.article in ("a ", "an ") else self.article + noun
        return self.measure + counted + self.rest


@lru_cache(maxsize=16_384)
def parse(phrase: str) -> NounPhrase:
    found = _PHRASE.fullmatch(phrase)
    assert found is not None
    return NounPhrase(*found.groups(""))


@lru_cache(maxsize=65_536)
def stems(text: str) -> tuple[str, ...]:
    """Its content words, each in a form that its singular and its plural share."""
    words = _WORD.findall(text.lower())
    return tuple(plural(word) for word in words if word not in _LITTLE and len(word) > 1)
