"""Deciding whether a picture shows a landmark, an artwork, a product or a brand.

A wrong name is worse than none. Every score here is a cosine with the image vector.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, cast

from model.api.reply import TextLine
from model.reading.headline import blocks, headline
from model.recognition.goods import GOODS
from model.recognition.proper_name import Group, ProperName
from model.recognition.questions import View

# Famous names win near ties. Obscure ones have so many look-alikes that they need to be read as well.
Standing = Literal["famous", "known", "obscure"]
LISTS: tuple[tuple[str, Standing], ...] = (
    ("famous.tsv", "famous"),
    ("written.tsv", "known"),
    ("name-suggestion-index.tsv", "obscure"),
    ("simple-icons.tsv", "obscure"),
)
FAME = 0.012  # Added to a famous name's score.
CANDIDATES = 12

_PRINTED_SCORE = 0.05  # The least for a name that the picture's text spells.
_SIGNPOSTS = ("a road sign", "a street sign")  # They name what is somewhere else.


@dataclass(frozen=True)
class _Bar:
    """What a name needs in order to be believed on sight."""

    score: float
    lead: float  # Over the best ordinary word.
    gap: float  # Over the next name.
    total: float = (
        0  # Of the lead, the gap and half of the score above 0.1, so that one makes up for another.
    )

    def margin(self, score: float, lead: float, gap: float) -> float:
        total = lead + gap + (score - 0.1) / 2
        return min(score - self.score, lead - self.lead, gap - self.gap, total - self.total)


_PLACE = _Bar(0.114, 0.030, 0.013, 0.068)
_FAMOUS_PLACE = _Bar(0.110, 0.004, 0.004, 0.055)
_MARK = _Bar(0.080, 0.003, 0.012, 0.034)  # A logo or a package.
_DESIGN = _Bar(0.080, 0.010, 0.020, 0.045)  # A model that is known by its shape.
_MODEL = _Bar(0.120, 0.030, 0.035)  # An airliner or a gadget, which differs little from its siblings.
_MAKER = _Bar(0.060, 0.005, 0.020, 0.037)  # A brand that is known by its goods.
_LONE_SYMBOL = _Bar(0.125, 0.045, 0.025)  # An obscure logo with no letters to read.
_FOODS = ("cookie", "snack", "packaged food", "cereal")
_DESIGNS = ("car", "van", "scooter", "guitar", "toy", "camera", "game console", "chair", "shoe", "lamp")


@dataclass(frozen=True)
class Match:
    name: ProperName
    standing: Standing
    score: float
    lead: float


@dataclass(frozen=True)
class Recognised:
    name: ProperName
    goods: str = ""  # A pattern for the things that it was known by, if it was not by its mark.


def read_names(folder: Path) -> list[tuple[ProperName, Standing]]:
    return [
        (ProperName(name, article, kind, cast(Group, group)), standing)
        for file, standing in LISTS
        for line in (folder / file).read_text("utf-8").splitlines()
        for name, article, kind, group in [line.split("\t")]
    ]


def makers(listed: Sequence[tuple[ProperName, Standing]]) -> list[ProperName]:
    return [name for name, standing in listed if standing != "obscure" and name.kind in GOODS]


def recognise_maker(best: Match, runner_up: Match) -> Recognised | None:
    """From the two makers whose goods fit best."""
    margin = _MAKER.margin(best.score, best.lead, best.score - runner_up.score)
    return Recognised(best.name, GOODS[best.name.kind].nouns) if margin >= 0 else None


def may_be_printed(matches: Sequence[Match]) -> bool:
    """Whether a brand is likely enough for the picture's text to be worth reading."""
    best = next((one for one in matches[:2] if one.standing != "obscure"), None)
    return bool(best and _is_brand(best) and not best.name.article and best.score >= 0.065 and best.lead >= 0)


def recognise(
    matches: Sequence[Match], view: View, lines: Sequence[TextLine], caption: str = ""
) -> Recognised | None:
    """`matches` is the best few, in order. The decoder's `caption` counts as evidence too."""
    if view.kind not in ("photo", "illustration", "logo") or view.form in _SIGNPOSTS:
        return None
    printed = [one for one in matches if _is_brand(one) and _is_printed(one, view, lines)]
    if printed:  # The fuller of two names that are both there: "Diet Coke", not "Coke".
        inside = bare_letters(printed[0].name.name)
        best = next((one for one in printed[1:3] if inside in bare_letters(one.name.name)), printed[0])
        return Recognised(best.name)
    places = (one.name for one in matches[:3] if one.standing == "famous" and not _is_brand(one))
    if said := next((one for one in places if " " in one.name and one.name.lower() in caption.lower()), None):
        return Recognised(said)  # It would be in the caption anyway, but as "an eiffel tower".
    # An obscure brand that is not printed is no rival: it only sounds or looks like the right one.
    main = headline(lines, on_page=False)
    lone_symbol = view.kind == "logo" and not lines and matches[0].standing == "obscure"
    rivals = matches if lone_symbol else [one for one in matches if one.standing != "obscure"]
    if not rivals or (bar := _bar(rivals[0], view)) is None:
        return None
    best, name = rivals[0], bare_letters(rivals[0].name.name)
    others = (one.score for one in rivals[1:] if name not in bare_letters(one.name.name))
    gap = best.score - next(others, matches[-1].score)
    # Two famous places that nearly tie are mostly both in the picture, as Big Ben and its palace are.
    both_famous = bar is _FAMOUS_PLACE and all(one.standing == "famous" for one in rivals[:2])
    margin = bar.margin(best.score, best.lead, max(gap, 2 * bar.gap) if both_famous else gap)
    if both_famous and gap < FAME and any(one.name.kind in caption for one in rivals[1:2]):
        best = best if best.name.kind in caption else rivals[1]
    # Letters that were read clearly, and say something else, outweigh a resemblance.
    contradicted = view.kind == "logo" and main is not None and name not in bare_letters(main.text)
    return Recognised(best.name) if margin >= (0.02 if contradicted else 0) else None


def _bar(match: Match, view: View) -> _Bar | None:
    name = match.name
    if not _is_brand(match):
        return None if view.kind == "logo" else _FAMOUS_PLACE if match.standing == "famous" else _PLACE
    if match.standing == "obscure":
        return _LONE_SYMBOL
    if name.kind in _FOODS and not view.form:  # Out of its package, it may be anyone's.
        return None
    if name.article:
        return _DESIGN if name.kind in _DESIGNS else _MODEL
    return _MARK


def _is_brand(match: Match) -> bool:
    return match.name.group in ("product", "brand")


def _is_printed(match: Match, view: View, lines: Sequence[TextLine]) -> bool:
    """As a whole line or block. The first words of a line will do for a name that is not obscure."""
    if match.score < _PRINTED_SCORE or (
        match.standing == "obscure" and match.lead < 0 and view.kind != "logo"
    ):
        return False
    name = bare_letters(match.name.name)
    for line in (*lines, *blocks(lines, on_page=False)):
        words = line.text.split()
        ends = [len(words)] if match.standing == "obscure" else range(1, len(words) + 1)
        if line.confidence >= 0.75 and any(bare_letters("".join(words[:end])) == name for end in ends):
            return True
    return False


def bare_letters(text: str) -> str:
    """Without the capitals, accents, spaces and marks that a logo takes liberties with."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))
