"""Which writer a picture goes to."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from unicap.model.contract.draft import Draft
from unicap.model.contract.facts import SCENE_KINDS, Facts
from unicap.model.contract.options import Options
from unicap.model.contract.reply import Alternative
from unicap.model.writers.decoder.signs import PhotoSigns, readings
from unicap.model.writers.decoder.writer import drawn_subject, photo_ways, scene_drafts
from unicap.model.writers.graphics.writer import graphic_ways
from unicap.model.writers.judge import Judge
from unicap.model.writers.phrases import sentence
from unicap.model.writers.voice import Voice
from unicap.model.writers.wishes import fits


def write(
    facts: Facts | None, beams: Sequence[Alternative], options: Options, voice: Voice, judge: Judge
) -> Iterator[Draft]:
    """A draft for each candidate, the best first: the fullest way to say it that keeps to the options."""
    drafts = [Draft(one.caption, one.confidence, decoded=one.caption) for one in beams] or [Draft("")]
    if facts is None:
        yield from drafts
        return
    signs, view = PhotoSigns(facts, [one.text for one in drafts]), facts.view
    is_scene, dictated = view.kind in SCENE_KINDS, bool(options.prefix or options.keyword)
    # With dictated words the decoder's sentence is no noun phrase, so it is all of the caption or none of it.
    is_wordless = view.kind == "illustration" and not (facts.lines or facts.graphic.topic("meme"))
    if is_scene and voice.composes(options):
        drafts = scene_drafts(drafts, facts, signs, judge, options, voice.is_plain(options))
    for draft in drafts:
        if view.is_blank and voice.is_plain(options) and not dictated:  # The decoder knows their colours.
            yield replace(draft, decoded="", reliability=view.chance)
        elif view.is_blank or not voice.composes(options) or (dictated and is_wordless):
            yield _as_decoded(draft, facts, signs, judge)
        else:
            ways = (
                photo_ways(draft, facts, signs, judge, options)
                if view.kind == "photo"
                else graphic_ways(facts, None if dictated else drawn_subject(draft, facts), options)
            )
            if (chosen := next((way for way in ways if fits(_written(way, options), options)), None)) is None:
                yield _as_decoded(draft, facts, signs, judge)
                continue
            if chosen.reliability is None:
                chosen = judge.judged(chosen, "composed", signs.of_composed(chosen, draft))
            yield chosen if chosen.text == draft.text else _finished(chosen, facts, options)


def _as_decoded(draft: Draft, facts: Facts, signs: PhotoSigns, judge: Judge) -> Draft:
    """The decoder sees a scene in every chart."""
    if draft.reliability is not None:
        return draft
    true = judge.chance("sentence_true", signs.of_sentence(draft, draft.text))
    return replace(draft, reliability=true * (1 if facts.view.kind in SCENE_KINDS else 1 - facts.view.chance))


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
