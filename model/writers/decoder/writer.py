"""The decoder's sentences, cut back to what is supported, with a name or a sign's words put in."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from unicap.model.contract.draft import Draft
from unicap.model.contract.facts import Facts
from unicap.model.contract.options import Options
from unicap.model.text.avoiding import is_avoided
from unicap.model.text.capitals import with_capitals
from unicap.model.text.english import with_possessive_its
from unicap.model.text.noun_phrases import parse
from unicap.model.writers.decoder.candidates import best_first, guessed, shortened, with_label, worth
from unicap.model.writers.decoder.endings import without_invented_ending
from unicap.model.writers.decoder.lettering import with_text
from unicap.model.writers.decoder.naming import with_landmark_added, with_name
from unicap.model.writers.decoder.number import renumbered
from unicap.model.writers.decoder.signs import PhotoSigns
from unicap.model.writers.judge import Judge
from unicap.model.writers.phrases import (
    sentence,
    without_finite_verb,
    without_medium,
)
from unicap.model.writers.wishes import fits

_DRAWN = re.compile(r"An? (?:3D rendering|cartoon|illustration|game picture) of ")


def scene_drafts(
    beams: Sequence[Draft], facts: Facts, signs: PhotoSigns, judge: Judge, options: Options, is_plain: bool
) -> list[Draft]:
    """Judged, the best first. In the plain style each may stop early, and a photo's guesses compete."""
    if not is_plain:
        return [_judged(one, one.text, facts, signs, judge, options) for one in beams]
    drafts = [
        _judged(one, without_invented_ending(one.text, facts, options), facts, signs, judge, options)
        for one in beams
    ]
    if not facts.guesses.nearest or options.prefix:
        return sorted(drafts, key=worth, reverse=True)
    cuts = (shortened(one, beam.text, signs, judge, options) for one, beam in zip(drafts, beams, strict=True))
    drafts += [max(some, key=worth) for some in map(list, cuts) if some]
    # With its subject avoided, the next guess would be another thing. The decoder has a broader term for it.
    is_ruled_out = any(is_avoided(parse(one.phrase).head, options.avoid) for one in facts.guesses.nearest[:3])
    if facts.view.kind == "photo" and not is_ruled_out:
        drafts += guessed(drafts[0].text, facts, signs, judge, options)
    return best_first(drafts, facts, signs)


def photo_ways(
    draft: Draft, facts: Facts, signs: PhotoSigns, judge: Judge, options: Options
) -> Iterator[Draft]:
    """Ways to say it, the fullest first."""
    draft = _reworded(draft, with_capitals(with_possessive_its(draft.text)))
    composed = with_name(draft, facts) or with_text(draft, facts, options.read_text == "always")
    for way in filter(None, (composed, *with_landmark_added(draft, facts))):
        yield judge.judged(way, "composed", signs.of_composed(way, draft)) if way.is_composed else way
    yield from filter(None, (with_label(draft, facts), draft))


def drawn_subject(draft: Draft, facts: Facts) -> Draft | None:
    """What the decoder makes of an illustration, as a noun phrase."""
    if facts.view.kind != "illustration":
        return None
    return _reworded(draft, without_finite_verb(without_medium(draft.text).rstrip(".")))


def _judged(beam: Draft, text: str, facts: Facts, signs: PhotoSigns, judge: Judge, options: Options) -> Draft:
    """`text` is what is kept of the beam."""
    mended = with_capitals(renumbered(text, facts))
    if facts.view.kind == "photo" and (drawn := _DRAWN.match(mended)):
        mended = sentence(mended[drawn.end() :])
    draft = _reworded(beam, mended if fits(mended, options) else text)
    return judge.judged(draft, "sentence", signs.of_sentence(draft, beam.text))


def _reworded(draft: Draft, text: str) -> Draft:
    return replace(draft, text=text, decoded=text)
