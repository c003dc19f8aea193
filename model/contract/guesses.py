"""What a photo may be of, in the dictionary's words and in the caller's."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Guess:
    phrase: str  # With its number and article: "a pair of sunglasses".
    group: str  # One of those in subjects.txt.
    score: float  # Its cosine with the picture.
    source: Literal["list", "keyword", "context"] = "list"


@dataclass(frozen=True)
class Trait:
    """A colour or a setting that the subject may have."""

    words: str
    gain: float  # What it adds to a phrase's cosine with the picture.
    pixels: float | None = None  # From 0 to 1, how far they agree. None if they cannot tell.


@dataclass(frozen=True)
class Guesses:
    nearest: tuple[Guess, ...] = ()  # Of the list, the best first.
    named: tuple[Guess, ...] = ()  # By a keyword that clearly leads, or by the context.
    label: Guess | None = None  # A name in the context that has no noun to go with: "Kinkakuji".
    told: frozenset[str] = frozenset()  # The stems of the context's words.
    white_edge: float = 0  # The share of the picture's edge that is plain white.
    colours: tuple[Trait, ...] = ()
    settings: Mapping[str, tuple[Trait, ...]] = field(default_factory=dict)  # By group.
