"""The decoder's sentences, cut back to what is supported, with a name or a sign's words put in."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from unicap.model.contract.draft import Draft
from unicap.model.contract.facts import Facts
from unicap.model.contract.options import Options
from unicap.model.text.capitals import with_capitals
from unicap.model.text.english import with_possessive_its
from unicap.model.writers.decoder.endings import is_unfamiliar, without_invented_ending
from unicap.model.writers.decoder.lettering import with_text
from unicap.model.writers.decoder.naming import with_landmark_added, with_name
from unicap.model.writers.decoder.ranking import merit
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


def photo_ways(draft: Draft, facts: Facts, options: Options) -> Iterator[Draft]:
    """Ways to say it, the fullest first."""
    draft = _reworded(draft, with_capitals(with_possessive_its(draft.text)))
    if composed := with_name(draft, facts) or with_text(draft, facts, options.read_text == "always"):
        yield composed
    yield from with_landmark_added(draft, facts)
    yield draft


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
