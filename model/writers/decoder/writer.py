"""The decoder's sentences, cut back to what is supported, with a name or a sign's words put in."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from unicap.model.contract.draft import Draft
from unicap.model.contract.facts import Facts
from unicap.model.contract.options import Options
from unicap.model.text.avoiding import is_avoided
from unicap.model.text.capitals import with_capitals
from unicap.model.text.english import with_possessive_its
from unicap.model.text.noun_phrases import parse
from unicap.model.writers.decoder.candidates import (
    best_first,
    guessed,
    judged,
    judged_as_composed,
    with_label,
)
from unicap.model.writers.decoder.endings import is_unfamiliar, without_invented_ending
from unicap.model.writers.decoder.lettering import with_text
from unicap.model.writers.decoder.naming import with_landmark_added, with_name
from unicap.model.writers.decoder.number import renumbered
from unicap.model.writers.decoder.ranking import merit
from unicap.model.writers.decoder.signs import Signs
from unicap.model.writers.phrases import (
    join_phrases,
    lower_first,
    sentence,
    split_phrases,
    without_finite_verb,
    without_medium,
)
from unicap.model.writers.reliability import Calibration
from unicap.model.writers.thresholds import TITLED_DRAWING
from unicap.model.writers.wishes import fits


def plain_drafts(
    drafts: Sequence[Draft], facts: Facts, calibration: Calibration, options: Options
) -> list[Draft]:
    """The best first. A photo's are judged by what is left of them, before any name or text is put in."""
    is_photo = facts.view.kind == "photo"
    if is_photo:
        drafts = [
            _reworded(one, without_invented_ending(one.text, facts, options, is_unfamiliar(one.text, facts)))
            for one in drafts
        ]
    return sorted(
        drafts,
        key=lambda one: -merit(one, facts.seen, calibration.reliability(one, facts) if is_photo else 1),
    )


def photo_drafts(
    beams: Sequence[Draft], facts: Facts, calibration: Calibration, options: Options, is_plain: bool
) -> list[Draft]:
    """Judged, the best first. In the plain style the dictionary's guesses compete with the decoder."""
    drafts = plain_drafts(beams, facts, calibration, options) if is_plain else list(beams)
    if not facts.guesses.nearest:
        return drafts
    mended = (_reworded(one, renumbered(one.text, facts)) for one in drafts)
    drafts = [new if fits(new.text, options) else old for new, old in zip(mended, drafts, strict=True)]
    signs = Signs(facts, [one.text for one in beams])
    drafts = [judged(one, facts, signs, calibration) for one in drafts]
    # With its subject avoided, the next guess would be another thing. The decoder has a broader term for it.
    if not is_plain or any(
        is_avoided(parse(one.phrase).head, options.avoid) for one in facts.guesses.nearest[:3]
    ):
        return drafts
    return best_first(drafts, list(guessed(facts, signs, calibration.judge, options)), facts, signs)


def photo_ways(draft: Draft, facts: Facts, options: Options, calibration: Calibration) -> Iterator[Draft]:
    """Ways to say it, the fullest first."""
    draft = _reworded(draft, with_capitals(with_possessive_its(draft.text)))
    composed = with_name(draft, facts) or with_text(draft, facts, options.read_text == "always")
    for way in filter(None, (composed, *with_landmark_added(draft, facts))):
        yield judged_as_composed(way, draft, facts, calibration)
    yield from filter(None, (with_label(draft, facts), draft))


def drawn_subject(draft: Draft, facts: Facts) -> Draft | None:
    """What the decoder makes of an illustration, as a noun phrase."""
    if (
        facts.view.kind != "illustration"
        or sum(len(one.text.split()) for one in facts.lines) > TITLED_DRAWING
    ):
        return None
    trimmed = without_invented_ending(
        sentence(without_medium(with_capitals(draft.text))), facts, Options(), strict=True
    )
    subject = without_finite_verb(lower_first(join_phrases(split_phrases(trimmed)[:2])))
    return None if "background" in subject.split()[:4] else _reworded(draft, subject)


def _reworded(draft: Draft, text: str) -> Draft:
    return replace(draft, text=text, decoded=text)
