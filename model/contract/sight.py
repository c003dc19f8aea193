"""What the networks make of one picture. It is all that has to leave the engine's process.

Every request passes through that process, so the sequences here are mostly `Later`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, cast

from unicap.model.contract.arrays import Floats
from unicap.model.contract.boxes import Box
from unicap.model.contract.guesses import Guess
from unicap.model.contract.proper_name import Group, ProperName
from unicap.model.contract.reply import Alternative, Keyword

# Famous names win near ties. Obscure ones have so many look-alikes that they need to be read as well.
Standing = Literal["famous", "known", "obscure"]


@dataclass(frozen=True)
class Match:
    name: ProperName
    standing: Standing
    score: float  # Its cosine with the image vector.
    lead: float  # Over the best ordinary word.


Entry = tuple[str, str, str, Group, str]  # A `ProperName`'s fields, and its standing.


def as_matches(entries: Sequence[Entry], scores: Sequence[float], ordinary: float) -> Iterator[Match]:
    for entry, score in zip(entries, scores, strict=True):
        yield Match(ProperName(*entry[:4]), cast(Standing, entry[4]), score, score - ordinary)


@dataclass(frozen=True)
class Evidence:
    """The recognizer's numbers, before anything is decided from them."""

    cosines: Floats  # With each prompt of the questions.
    names: Sequence[Match]  # The best few, in order.
    makers: Sequence[Match]  # The two brands whose goods fit best.
    chances: Floats  # The head's, [objects + words].
    places: Floats  # [cells, objects]
    subjects: Floats  # The cosine with each phrase of subjects.txt.
    traits: Floats  # What each colour and setting of traits.toml adds to such a cosine.


@dataclass(frozen=True)
class Decoding:
    model: str
    style: str
    beams: Sequence[Alternative]  # The decoder's distinct sentences, the best first. A graphic may have none.
    keywords: tuple[Keyword, ...]  # Those of its prompt.
    regions: tuple[Box, ...] = ()  # In the order that it took them.


@dataclass(frozen=True)
class Sight:
    decoding: Decoding
    vector: Floats | None = None  # Regions have none.
    keywords: Sequence[Keyword] = ()  # More than the prompt takes.
    evidence: Evidence | None = None  # Nothing is recognised in regions, or with another encoder.
    context: str = ""  # The caller's.
    phrases: tuple[Guess, ...] = ()  # Those of the context that the text tower has scored, the best first.
