"""The parts that a graphic's sentence is made of. Each records what it rests on."""

from collections.abc import Sequence
from dataclasses import dataclass

import regex

from unicap.model.contract.graphic import Topic
from unicap.model.perception.text.layout import Block
from unicap.model.writers.phrases import listed

# A label that reads as a noun phrase, and cannot be taken for the caption's own grammar.
_BARE = regex.compile(
    r"(?!.*\b(?i:and|or|is|are|I|you|we|of$|to$)\b)\p{Latin}[\p{Latin}\d ().+#/%°$_-]*(?<!\.)"
)
_LONGEST_BARE = 5  # Words.


@dataclass(frozen=True)
class Clause:
    name: str  # What it tells, such as "title". It is one of the caption's signs.
    text: str  # With the space or the comma that joins it on.
    blocks: tuple[Block, ...] = ()
    topic: Topic | None = None


def shown(block: Block) -> str:
    """Its text as it stands inside a quotation."""
    whole = regex.fullmatch(r"""["“]([^"“”]+?)["”']?""", block.text)
    return whole[1] if whole else regex.sub('["“”]', "'", block.text)


def quoting(name: str, opening: str, *blocks: Block) -> list[Clause]:
    """Nothing if there are no blocks."""
    words = listed([f'"{shown(one)}"' for one in blocks])
    return [Clause(name, f"{opening} {words}", blocks)] if blocks else []


def naming(name: str, opening: str, *blocks: Block) -> list[Clause]:
    """As `quoting`, but with no quotation marks where the texts read as names."""
    if blocks and all(_BARE.fullmatch(one.text) and len(one.text.split()) <= _LONGEST_BARE for one in blocks):
        return [Clause(name, f"{opening} {listed([one.text for one in blocks])}", blocks)]
    return quoting(name, opening, *blocks)


def about(topic: Topic | None, opening: str) -> list[Clause]:
    return [Clause(topic.group, f"{opening} {topic.words}", topic=topic)] if topic else []


def said(clauses: Sequence[Clause]) -> str:
    return "".join(one.text for one in clauses)
