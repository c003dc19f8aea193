"""A graphic's texts by their roles, for its writers to choose from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import regex

from unicap.model.contract.facts import Facts
from unicap.model.perception.text.headline import (
    LONGEST_LABEL,
    LONGEST_TITLE,
    distinct,
    fullness,
    is_label,
    is_quotable,
    misread_letters,
)
from unicap.model.perception.text.layout import Block, Role, setting_of, trained_layout
from unicap.model.perception.text.spelling import seems_misread, unknown_share
from unicap.model.writers.graphics.clauses import Clause, quoting, said

# Chosen on the labelled pictures, out of fold: the least chance of a role, of two sorts of heading and of a
# text's being whole, and what the reader's doubt costs a label.
LIKELY, _PANEL, _HEADING, _WHOLE, _READING_COST = 0.4, 0.55, 0.4, 0.6, 15
_MISREAD, _MISREAD_PER_LETTER, _DOUBT_IN_LABEL = 0.25, 0.028, 0.3
_SHORT_TITLE = 4  # Words. One with fewer seldom says enough.
_EDGE_MARKS = regex.compile(r"^[\s*•·+–—-]+|[\s:*†①•·–—-]+$| /$")  # noqa: RUF001
_BROKEN_OFF = regex.compile(
    r"(?i)(\.\.|…|,| (the|a|an|of|and|or|to|for|with|your|is|that|by|in|on|at|as|like|from))$"
)
_MENU_BAR = regex.compile(r"[EF]ile +Edit\b")
_PROSE = regex.compile(r"\p{L}(?:[\p{L}\p{P} ]*\d){0,4}[\p{L}\p{P} ]*")
_SURE_TITLE, _MOST_COLUMNS = 0.7, 6
_SENTENCE = regex.compile(r".{20,}?[.?!](?= |$)")


@dataclass(frozen=True)
class Page:
    facts: Facts
    blocks: tuple[Block, ...]
    context: str  # Labels that it names are chosen first.
    is_full: bool = False  # Its sentence is to go on after a title, and to name more labels.

    @classmethod
    def of(cls, facts: Facts, context: str) -> Self:
        found = trained_layout().blocks(facts.lines, setting_of(facts.view.kind))
        blocks = (
            _with_text(one, _EDGE_MARKS.sub("", one.text)) for one in found if not _MENU_BAR.match(one.text)
        )
        return cls(facts, tuple(blocks), context.lower())

    @property
    def form(self) -> str:
        return self.facts.view.form

    def readable(self, *roles: Role, least: float) -> list[Block]:
        """Those that can be quoted whole, the likeliest in the roles first."""
        found = (_shortened(one) for one in self.blocks if chance(one, *roles) >= least)
        whole = (one for one in found if _is_well_read(one) and not _is_broken_off(one))
        return sorted(
            (one for one in whole if len(one.text) <= LONGEST_TITLE), key=lambda one: -chance(one, *roles)
        )

    def texts(self, *roles: Role, least: float = LIKELY, besides: Sequence[Clause] = ()) -> list[Block]:
        """As `readable`, less those that have been said or that repeat another's words."""
        before = said(besides).lower()
        new = [one for one in self.readable(*roles, least=least) if one.text.lower() not in before]
        by_text = {one.text: one for one in reversed(new)}
        return [by_text[text] for text in distinct([one.text for one in new])]

    def title(self, least: float = LIKELY) -> list[Block]:
        """One, or none."""
        found = [one for one in self.texts("title", least=least) if one.line.size]
        return sorted(found, key=lambda one: -fullness(one) * one.chances["title"])[:1]

    def heading(self, besides: Sequence[Clause] = ()) -> list[Block]:
        """Where there is no title, the text of two words or more that is most like one; or none."""
        found = self.texts("title", "heading", least=_HEADING, besides=besides)
        found = [one for one in found if not one.text.isalpha() and one.line.size]
        return sorted(found, key=lambda one: -fullness(one) * chance(one, "title", "title", "heading"))[:1]

    def labels(
        self, count: int, *roles: Role, least: float = LIKELY, besides: Sequence[Clause] = ()
    ) -> list[Block]:
        """The best short texts, in the order of reading."""
        found = [one for one in self.texts(*roles, least=least, besides=besides) if is_label(one.line)]
        found = [one for one in found if one.line.doubt <= _DOUBT_IN_LABEL and not _is_watermark(one)]
        largest = max((one.line.size for one in found), default=0) or 1

        def merit(block: Block) -> float:
            doubt = _READING_COST * (1 - block.line.confidence) + 1 - block.whole
            return (
                chance(block, *roles)
                + block.line.size / largest
                - doubt
                + (block.text.lower() in self.context)
            )

        return in_reading_order(
            sorted((one for one in found if one.whole >= _WHOLE), key=merit, reverse=True)[:count]
        )

    def sentence(self, besides: Sequence[Clause]) -> list[Block]:
        """Where nothing else tells, the run of ordinary words that says most; or none."""
        found = [
            one
            for one in self.texts("title", least=0, besides=besides)
            if not is_short([one]) and one.line.size
        ]
        prose = [one for one in found if one.whole >= _WHOLE and _PROSE.fullmatch(one.text)]
        return sorted(prose, key=lambda one: -one.line.size * fullness(one) * (1 - unknown_share(one.text)))[
            :1
        ]

    def header(self) -> list[Block]:
        """The first row of a table that has three labels or more."""
        found = [one for one in self.texts("item", "heading", least=LIKELY) if is_label(one.line)]
        rows = ([one for one in found if _are_level(one, first)] for first in in_reading_order(found))
        return in_reading_order(next((row for row in rows if row[2:]), []))[:_MOST_COLUMNS]

    def panels(self) -> list[Block]:
        """Headings of one size that stand side by side."""
        found = self.texts("title", "heading", least=_PANEL)
        row = [one for one in found if _are_peers(one, found[0])]
        return in_reading_order(row)[:4] if row[1:] else []


def chance(block: Block, *roles: Role) -> float:
    return sum(block.chances[role] for role in roles)


def titled(title: Sequence[Block], opening: str, doubtful: str) -> list[Clause]:
    """A text that may be no title is brought in by words that do not call it one."""
    is_sure = all(one.chances["title"] >= _SURE_TITLE for one in title)
    return quoting("title", opening if is_sure else doubtful, *title)


def is_short(title: Sequence[Block]) -> bool:
    """Chinese and Japanese have about a word for two characters."""
    return (
        sum(len(regex.findall(r"[\p{Han}\p{Hiragana}\p{Katakana}]{2}|\S*\w\S*", one.text)) for one in title)
        < _SHORT_TITLE
    )


def in_reading_order(blocks: Sequence[Block]) -> list[Block]:
    """Row by row."""

    def place(block: Block) -> tuple[float, float]:
        middle = (block.line.box[1] + block.line.box[3]) / 2
        row = (one.line.box[1] for one in blocks if one.line.box[1] <= middle <= one.line.box[3])
        return min(row, default=middle), block.line.box[0]

    return sorted(blocks, key=place)


def _is_well_read(block: Block) -> bool:
    """A sentence is still understood with a letter that would spoil a word."""
    allowed = _MISREAD + _MISREAD_PER_LETTER * min(len(block.text), LONGEST_LABEL)
    is_slip = len(block.text.split()) < _SHORT_TITLE and seems_misread(block.text)
    return is_quotable(block.line) and misread_letters(block.line) <= allowed and not is_slip


def _is_watermark(block: Block) -> bool:
    return (
        block.line.box[2] > 0.9
        and block.line.box[1] > 0.8
        and unknown_share(block.text) + (not block.text.replace(" ", "").isalpha()) >= 1
    )


def _are_level(one: Block, other: Block) -> bool:
    return one.line.box[1] < (other.line.box[1] + other.line.box[3]) / 2 < one.line.box[3]


def _are_peers(one: Block, other: Block) -> bool:
    return _are_level(one, other) and min(one.line.size, other.line.size) > 0.8 * max(
        one.line.size, other.line.size
    )


def _is_broken_off(block: Block) -> bool:
    """By its last word, or by the picture's edge."""
    left, _, right, _ = block.line.box
    cut = (left < 0.004 and block.text[0].islower()) or (
        right > 0.996 and block.text[-1].isalpha() and left > 0.5
    )
    return bool((cut and block.line.size) or _BROKEN_OFF.search(block.text))


def _shortened(block: Block) -> Block:
    """A paragraph may begin with a sentence that is short enough."""
    first = _SENTENCE.match(block.text) if len(block.text) > LONGEST_TITLE or block.role == "body" else None
    return _with_text(block, first[0]) if first else block


def _with_text(block: Block, text: str) -> Block:
    return replace(block, line=replace(block.line, text=text))
