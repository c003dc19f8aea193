"""Deciding whether a picture shows a landmark, an artwork, a product or a brand.

A wrong name is worse than none. Every score here is a cosine with the image vector.
"""

import unicodedata
from collections.abc import Sequence

from unicap.model.contract.facts import Recognised, View
from unicap.model.contract.reply import TextLine
from unicap.model.contract.sight import Match
from unicap.model.perception import thresholds
from unicap.model.perception.goods import GOODS
from unicap.model.perception.text.headline import blocks, headline

_SIGNPOSTS = ("a road sign", "a street sign")  # They name what is somewhere else.
_FOODS = ("cookie", "snack", "packaged food", "cereal")
_DESIGNS = ("car", "van", "scooter", "guitar", "toy", "camera", "game console", "chair", "shoe", "lamp")


def recognise_maker(best: Match, runner_up: Match) -> Recognised | None:
    """From the two makers whose goods fit best."""
    margin = thresholds.MAKER.margin(best.score, best.lead, best.score - runner_up.score)
    return Recognised(best.name, GOODS[best.name.kind].nouns, lead=best.lead) if margin >= 0 else None


def likeliest_brand(matches: Sequence[Match]) -> Match | None:
    """Of those that a package or a sign would spell."""
    return next((one for one in matches[:3] if _is_brand(one) and not one.name.article), None)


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
        return Recognised(best.name, lead=best.lead)
    places = (
        one.name
        for one in matches[:3]
        if one.standing == "famous" and not _is_brand(one) and one.score >= thresholds.SAID_PLACE
    )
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
    both_famous = bar is thresholds.FAMOUS_PLACE and all(one.standing == "famous" for one in rivals[:2])
    margin = bar.margin(best.score, best.lead, max(gap, 2 * bar.gap) if both_famous else gap)
    if both_famous and gap < thresholds.FAME and any(one.name.kind in caption for one in rivals[1:2]):
        best = best if best.name.kind in caption else rivals[1]
    # Letters that were read clearly, and say something else, outweigh a resemblance.
    contradicted = view.kind == "logo" and main is not None and name not in bare_letters(main.text)
    return (
        Recognised(best.name, lead=best.lead)
        if margin >= (thresholds.CONTRADICTED if contradicted else 0)
        else None
    )


def _bar(match: Match, view: View) -> thresholds.Bar | None:
    name = match.name
    if not _is_brand(match):
        return (
            None
            if view.kind == "logo"
            else thresholds.FAMOUS_PLACE
            if match.standing == "famous"
            else thresholds.PLACE
        )
    if match.standing == "obscure":
        return thresholds.LONE_SYMBOL
    if name.kind in _FOODS and not view.form:  # Out of its package, it may be anyone's.
        return None
    if name.article:
        return thresholds.DESIGN if name.kind in _DESIGNS else thresholds.MODEL
    return thresholds.MARK


def _is_brand(match: Match) -> bool:
    return match.name.group in ("product", "brand")


def _is_printed(match: Match, view: View, lines: Sequence[TextLine]) -> bool:
    """As a whole line or block. The first words of a line will do for a name that is not obscure."""
    if match.score < thresholds.PRINTED_SCORE or (
        match.standing == "obscure" and match.lead < 0 and view.kind != "logo"
    ):
        return False
    name = bare_letters(match.name.name)
    for line in (*lines, *blocks(lines, on_page=False)):
        words = line.text.split()
        ends = [len(words)] if match.standing == "obscure" else range(1, len(words) + 1)
        if line.confidence >= thresholds.PRINTED_READING and any(
            bare_letters("".join(words[:end])) == name for end in ends
        ):
            return True
    return False


def bare_letters(text: str) -> str:
    """Without the capitals, accents, spaces and marks that a logo takes liberties with."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))
