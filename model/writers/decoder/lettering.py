"""Putting the text on a sign or a package into a photo's caption."""

import re
from dataclasses import replace

from unicap.model.contract.draft import Draft
from unicap.model.contract.facts import Facts
from unicap.model.contract.things import Seen
from unicap.model.perception.text.headline import headline, labels, package_labels
from unicap.model.writers.decoder.naming import PACKAGES, is_in_front
from unicap.model.writers.phrases import quotations, split_phrases
from unicap.model.writers.thresholds import LARGE_TEXT, LIKELY_PLACE, SURE_READING, WORDS_BEFORE_SIGN

_SIGN = re.compile(r"\b(?:sign|billboard|banner|poster)\b")
_PLACES = (" on ", " in ", " at ", " next to ", " near ")


def with_text(draft: Draft, facts: Facts, asked: bool) -> Draft | None:
    """Nothing unless the text is what the photo is of, or any text was `asked` for."""
    bearer, main = facts.view.form, headline(facts.lines, on_page=False)
    if main is None or main.text.lower() in draft.text.lower():
        return None
    if (is_package := bearer in PACKAGES) and (both := package_labels(facts.lines)):
        return Draft(f"{bearer} labeled {quotations(both)}", quoted=tuple(both))
    texts = (
        (main.text,)
        if main.confidence >= SURE_READING
        else tuple(one for one in labels(facts.lines, 3) if one in main.text)
    )
    if not texts:
        return None
    subject, *rest = split_phrases(draft.text)
    words, is_large = quotations(texts), main.box[3] - main.box[1] >= LARGE_TEXT
    sign = _SIGN.search(subject)
    if sign and len(subject[: sign.start()].split()) <= WORDS_BEFORE_SIGN and not is_package:
        # A decoder that cannot read makes up what the sign says, so only its place is kept.
        subject, place = subject[: sign.end()], rest[0] if rest and _is_likely(rest[0], facts.seen) else ""
        return replace(draft, text=f"{subject} reading {words}{place}", decoded=subject + place, quoted=texts)
    in_scene = "signs" in subject or bearer == "a shirt"
    if bearer and is_large and (is_package or not (in_scene or is_in_front(subject, facts.seen))):
        return Draft(f"{bearer} {'labeled' if is_package else 'that reads'} {words}", quoted=texts)
    if asked or (in_scene and is_large):
        return replace(draft, text=f"{draft.text.rstrip('.')}, with the text {words}", quoted=texts)
    return None


def _is_likely(place: str, seen: Seen) -> bool:
    nouns = seen.things.words_in(place.split()[-1])
    return place.startswith(_PLACES) and any(seen.word_chance(noun) >= LIKELY_PLACE for noun in nouns)
