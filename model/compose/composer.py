"""From the decoder's caption and what was recognised to the reply."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from model.api.reply import Alternative, CaptionReply, Keyword, TextLine
from model.arrays import Pixels
from model.compose.colours import Backdrop
from model.compose.detailed import more_sentences
from model.compose.doubts import without_doubted_details
from model.compose.endings import on_plain_ground, without_invented_ending
from model.compose.graphics import describe_graphic
from model.compose.light import light_phrase
from model.compose.photos import with_brand, with_landmark, with_maker, with_text
from model.compose.phrases import join_phrases, lower_first, sentence, split_phrases, without_medium
from model.compose.ranking import ranked
from model.compose.repairs import repaired
from model.compose.wishes import fits, is_avoided, with_dictated
from model.keywords import Name
from model.options import CHOSEN_AMONG, Options
from model.recognition.names import Recognised, recognise
from model.recognition.recognizer import Findings, Recognizer
from model.recognition.reliability import Calibration, Signs, composed_signs, decoded_signs
from model.text.capitals import with_capitals
from model.text.english import indefinite

_DECODER_KINDS = ("photo", "illustration")
_CLEAR_DRAWING = 0.11  # The least score for a rare word to be believed of an illustration.
_FAMILIAR = 0.6  # Below it, a photo is unlike those that the decoder learnt its endings from.


@dataclass(frozen=True)
class Picture:
    """One picture on its way to a reply."""

    options: Options
    findings: Findings
    keywords: list[Keyword]  # More than the prompt takes.
    lines: Sequence[TextLine]
    pixels: Pixels | None  # For a detailed caption.
    backdrop: Backdrop
    composed: bool  # Whether its style lets the decoder's caption be changed.
    plain: bool  # Whether that is the style for plain facts, which has no flourish to lose.

    @property
    def dictated(self) -> bool:
        return bool(self.options.prefix or self.options.keyword)

    @property
    def search_options(self) -> Options:
        """The composer chooses among all the beams of a plain caption, so there one more pays."""
        beams = self.options.beams if self.options.beam_size else max(self.options.beams, CHOSEN_AMONG)
        return self.options.model_copy(update={"n": beams}) if self.plain else self.options


class Composer:
    def __init__(self, recognizer: Recognizer, calibration: Calibration) -> None:
        self._questions, self._tagger, self._calibration = (
            recognizer.questions,
            recognizer.tagger,
            calibration,
        )

    def reply(self, picture: Picture, draft: CaptionReply) -> CaptionReply:
        options, findings = picture.options, picture.findings
        drafts = [Alternative(draft.caption, draft.confidence), *draft.alternatives]
        drafts = self._best_first(picture, drafts) if picture.plain else drafts
        best, signs = self.caption(picture, drafts[0])
        distinct = {best.caption: best}  # Two drafts may be trimmed to the same words.
        for one in drafts[1:]:
            if len(distinct) < options.n:
                other, _ = self.caption(picture, one)
                distinct.setdefault(other.caption, other)
        reliability = self._calibration.reliability(signs)
        if signs.decoded and findings.view.kind not in _DECODER_KINDS:
            reliability *= 1 - findings.view.chance  # The decoder sees a scene in every chart.
        caption, details = best.caption, None
        if picture.pixels is not None:
            implied = self._implied(caption, picture)
            more, parts = more_sentences(
                caption, implied, findings, self._questions, picture.pixels, picture.lines
            )
            caption = " ".join([caption, *(text for text in more if not is_avoided(text, options))])
            details = (parts[0], *(part for part in parts[1:] if not is_avoided(part.caption, options)))
        return draft.model_copy(
            update={
                "caption": caption,
                "confidence": best.confidence,
                "alternatives": tuple(distinct.values())[1:],
                "kind": findings.view.kind,
                "tags": self._tagger.tags(picture.keywords, findings.seen, findings.view),
                "reliability": reliability,
                "details": details,
            }
        )

    def caption(self, picture: Picture, draft: Alternative) -> tuple[Alternative, Signs]:
        options, findings, text = picture.options, picture.findings, draft.caption
        view, dictated = findings.view, picture.dictated
        if view.is_blank and picture.plain and not dictated:  # The decoder knows their colours.
            return draft, Signs((), composed_signs(findings, (), False))
        if not picture.composed or view.is_blank or (dictated and view.kind in _DECODER_KINDS):
            return draft, Signs(self._decoded_signs(picture, draft, text))
        text = with_capitals(self._mended(picture, text) if picture.plain else text)
        name = recognise(findings.matches, view, picture.lines, text)
        if view.kind == "photo":
            name = name or findings.maker
            text = _with_true_ending(text, picture) if picture.plain else text
            ways, own = [self._photo(picture, text, name), text], split_phrases(text)[0]
        else:
            own = self._subject(text, picture) if view.kind == "illustration" else ""
            listed_name = name.name if name else None
            # The more general forms are for a caller who avoids a word of the first.
            forms = (view.form, indefinite(view.kind) if view.kind != "other" else view.form, "a graphic")
            ways = [
                with_dictated(way, options)
                for form in dict.fromkeys(forms if options.avoid else forms[:1])
                for way in describe_graphic(replace(view, form=form), picture.lines, listed_name, own)
            ]
        fitting = (way for way in ways if fits(way, options))
        if (chosen := next(fitting, None)) is None:
            return draft, Signs(self._decoded_signs(picture, draft, draft.caption))

        readings = [line.confidence for line in picture.lines if '"' in chosen and line.text in chosen]
        named = name is not None and name.name.name in chosen
        composed = composed_signs(findings, readings, named) if chosen != text else ()
        ending = view.kind == "photo" and any(phrase in chosen for phrase in split_phrases(text)[1:])
        if ending or (own and own.split()[-1] in chosen):
            own_words = text if view.kind == "photo" else own
            written = Alternative(chosen if chosen == text else sentence(chosen), draft.confidence)
            return written, Signs(self._decoded_signs(picture, draft, own_words), composed)
        return Alternative(sentence(chosen), view.chance * min(readings, default=1)), Signs((), composed)

    def _best_first(self, picture: Picture, drafts: Sequence[Alternative]) -> list[Alternative]:
        """A photo's drafts are judged by what is left of them, before any name or text is put in."""
        seen = picture.findings.seen
        if picture.findings.view.kind != "photo":
            return ranked(drafts, seen, {})
        sources, chances = {}, {}
        for draft in drafts:
            text = draft.caption
            text = text if picture.dictated else _with_true_ending(self._mended(picture, text), picture)
            sources[left := Alternative(text, draft.confidence)] = draft
            chances[left] = self._calibration.reliability(Signs(self._decoded_signs(picture, draft, text)))
        return [sources[one] for one in ranked(list(sources), seen, chances)]

    def _mended(self, picture: Picture, text: str) -> str:
        text = repaired(text, picture.keywords[0].word, self._tagger) if picture.keywords else text
        return without_doubted_details(text, picture.findings.seen, picture.keywords, picture.backdrop.ground)

    def _implied(self, caption: str, picture: Picture) -> str:
        """What the caption's names are in everyday words: a Routemaster is a bus, and an okapi an animal."""
        kinds = [one.name.kind for one in picture.findings.matches if one.name.name in caption]
        used = (one.word for one in picture.keywords[:1] if one.word in caption.lower())
        return ", ".join([*kinds, *(term for word in used for term in self._tagger.broader(word))])

    def _photo(self, picture: Picture, text: str, found: Recognised | None) -> str:
        findings, seen = picture.findings, picture.findings.seen
        if found and found.goods and (made := with_maker(text, found.name, found.goods)):
            return made
        if found is None or found.goods:
            return with_text(
                text, picture.lines, findings.view.form, picture.options.read_text == "always", seen
            )
        if found.name.name in text:  # It was a keyword too.
            return text
        if found.name.group in ("landmark", "artwork"):
            light = light_phrase(findings, self._questions, picture.backdrop.sky)
            return with_landmark(text, found.name, light if found.name.group == "landmark" else "", seen)
        bearers = self._questions.ranked("bearer", findings.cosines)
        return with_brand(text, found.name, bearers, findings.view.form, seen)

    def _subject(self, caption: str, picture: Picture) -> str:
        """What an illustration shows. To the encoder, one with a title is mostly its title."""
        if sum(len(line.text.split()) for line in picture.lines) > 2:
            return ""
        seen, keywords = picture.findings.seen, picture.keywords[:5]
        trimmed = without_invented_ending(sentence(without_medium(caption)), seen, keywords, True)
        subject = lower_first(join_phrases(split_phrases(trimmed)[:2]))
        subject = re.sub(r" (?:is|are)(?= \w+ing\b)", "", subject)
        found = (one for one in keywords if re.search(rf"(?i)\b{re.escape(one.word)}\b", subject))
        named = max(found, key=lambda one: len(one.word), default=None)
        # A drawn mascot is a little like many animals, and is none of them.
        if named and named.score < _CLEAR_DRAWING and not seen.things.words_in(named.word):
            subject = _with_surer_animal(
                subject, named.word, self._tagger.sure_terms(named.word, picture.keywords)
            )
        return "" if "background" in subject.split()[:4] else subject

    def _decoded_signs(self, picture: Picture, draft: Alternative, text: str) -> tuple[float, ...]:
        named = any(isinstance(one, Name) and one.word in text.lower() for one in picture.keywords[:1])
        chance = self._tagger.name_chance(picture.keywords) if named else 1
        return decoded_signs(text, draft.confidence, picture.findings, chance)


def _with_true_ending(caption: str, picture: Picture) -> str:
    seen, ground = picture.findings.seen, picture.backdrop.ground
    unfamiliar = seen.familiarity < _FAMILIAR or _has_rare_subject(caption, picture)
    text = without_invented_ending(caption, seen, picture.keywords, unfamiliar)
    return on_plain_ground(text, ground, seen) if ground else text


def _has_rare_subject(caption: str, picture: Picture) -> bool:
    """The decoder has seen no caption about it, so it tells of something else's usual surroundings."""
    subject, things = split_phrases(caption)[0].lower(), picture.findings.seen.things
    names = (one.word for one in picture.keywords[:1] if isinstance(one, Name))
    return any(name in subject and not things.words_in(name.split()[-1]) for name in names)


def _with_surer_animal(subject: str, word: str, terms: Sequence[str]) -> str:
    if "animal" not in terms:
        return subject
    pattern = rf"(?i)\b(an? )?{re.escape(word)}\b"
    return re.sub(pattern, lambda found: indefinite(terms[0]) if found[1] else terms[0], subject)
