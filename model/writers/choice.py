"""Which writer a picture goes to."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from unicap.model.contract.draft import Draft
from unicap.model.contract.facts import Facts
from unicap.model.contract.options import Options
from unicap.model.contract.reply import Alternative
from unicap.model.writers.decoder.writer import drawn_subject, photo_drafts, photo_ways, plain_drafts
from unicap.model.writers.graphics.writer import graphic_ways
from unicap.model.writers.phrases import sentence
from unicap.model.writers.reliability import Calibration, readings
from unicap.model.writers.voice import Voice
from unicap.model.writers.wishes import fits


def write(
    facts: Facts | None,
    beams: Sequence[Alternative],
    options: Options,
    voice: Voice,
    calibration: Calibration,
) -> Iterator[Draft]:
    """A draft for each candidate, the best first: the fullest way to say it that keeps to the options."""
    drafts = [Draft(one.caption, one.confidence, decoded=one.caption) for one in beams]
    dictated = bool(options.prefix or options.keyword)
    if facts is None or not voice.composes(options):
        yield from drafts
        return
    if facts.view.kind == "photo":
        drafts = photo_drafts(drafts, facts, calibration, options, voice.is_plain(options))
    elif voice.is_plain(options):
        drafts = plain_drafts(drafts, facts, calibration, options)
    for draft in drafts:
        if facts.view.is_blank:  # The decoder knows their colours, and says nothing else of them.
            yield replace(draft, decoded="") if voice.is_plain(options) and not dictated else draft
        elif dictated and facts.view.kind == "illustration":
            yield draft
        else:
            is_photo = facts.view.kind == "photo"
            ways = (
                photo_ways(draft, facts, options, calibration)
                if is_photo
                else graphic_ways(facts, drawn_subject(draft, facts), options)
            )
            chosen = next((way for way in ways if fits(_written(way, options), options)), draft)
            yield chosen if chosen.text == draft.text else _finished(chosen, facts, options)


def _written(draft: Draft, options: Options) -> str:
    """With a capital and a stop, but the caller's prefix letter for letter."""
    text = sentence(draft.text)
    return draft.text[0] + text[1:] if (options.prefix or "").strip()[:1].islower() else text


def _finished(draft: Draft, facts: Facts, options: Options) -> Draft:
    """With no word of the decoder's, its confidence is that of its kind and of its least sure line."""
    text = _written(draft, options)
    if draft.decoded:
        return replace(draft, text=text, decoded=draft.decoded if draft.is_composed else text)
    return replace(draft, text=text, confidence=facts.view.chance * min(readings(draft, facts), default=1))
