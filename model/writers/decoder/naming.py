"""Putting a proper name into a photo's caption."""

import re
from collections.abc import Iterator
from dataclasses import replace

from unicap.model.contract.draft import Draft
from unicap.model.contract.facts import Facts, Recognised
from unicap.model.contract.proper_name import ProperName
from unicap.model.contract.things import Seen
from unicap.model.text.english import article, indefinite
from unicap.model.writers.phrases import join_phrases, split_phrases
from unicap.model.writers.thresholds import CLEAR_BEARER, SURE_OBJECT

PACKAGES = ("a package", "a box", "a bag", "a bottle", "a can", "a jar", "a carton", "a wrapper")

_ADJECTIVES = r"(?:(?!(?:of|on|in|at|with|and|to|near|by|an?|the|is|\w+ing)\b)[\w-]+ ){0,4}"
_BUILDINGS = """tower building castle church cathedral bridge statue monument temple palace mountain mosque
    fountain arch pyramid pagoda skyscraper structure clock"""
_BUILDING = re.compile(rf"(?i)\b(?:an?|the) {_ADJECTIVES}(?:{'|'.join(_BUILDINGS.split())})s?\b(?: tower\b)?")
# What a brand's name can stand before, in a wider scene.
_BRANDED = (
    r"(?:(?:delivery|pickup|passenger|commercial|cell|smart) )?"
    r"(truck|van|bus|train|car|motorcycle|airplane|plane|jet|airliner|laptop|phone|store|restaurant|sign)"
)
_IN_FRONT = ("person", "bus", "boat", "dog", "horse", "kite", "airplane", "train", "elephant", "bird")
_DRINKS = ("soft drink", "beer", "bottled water", "liquor", "energy drink", "champagne")
_HOLDS_NO_DRINK = re.compile(r"\b(?:jar|box|bag|carton|tub|bar)\b")


def with_name(draft: Draft, facts: Facts) -> Draft | None:
    """Nothing if the photo has no name, or the caption no place for it."""
    if (found := facts.name) is None:
        return None
    name, draft = found.name, replace(draft, named=found.name)
    if found.goods:
        return _before_goods(draft, name, found.goods)
    if name.name in draft.text:  # It was a keyword too.
        return draft
    if name.group != "landmark" and name.name.split()[0].lower() in draft.text.lower().split()[1:]:
        return None  # "A Lego figure" says more than "LEGO bricks".
    if name.group in ("landmark", "artwork"):
        return _with_landmark(draft, name, facts.scene.light if name.group == "landmark" else "", facts.seen)
    if name.article in ("a", "an"):  # The name is the thing's own: "an iPhone".
        return _in_place_of_its_kind(draft, name, facts.seen)
    bearer = facts.view.form
    return (None if bearer else _before_goods(draft, name, _BRANDED)) or _with_brand(draft, found, bearer)


def with_landmark_added(draft: Draft, facts: Facts) -> Iterator[Draft]:
    """Ways that keep the rest of the sentence, for a caller whose own words are in it."""
    if facts.name and (name := facts.name.name).group == "landmark":
        if building := _BUILDING.search(text := draft.text):
            before, after = text[: building.start()], text[building.end() :]
            yield Draft(
                before + name.phrase + after, draft.confidence, (before + after).strip(" ."), named=name
            )
        yield replace(draft, text=f"{text.rstrip('.')}, with {name.phrase} in view", named=name)


def is_in_front(subject: str, seen: Seen) -> bool:
    """Whether the decoder's subject is surely there, and is not its own word for a building or a sign."""
    objects = [name for name in seen.things.objects_in(subject) if name in _IN_FRONT]
    if _BUILDING.search(subject):
        return False
    return seen.object_chance(objects[0]) >= SURE_OBJECT if objects else subject.endswith(" street")


def _with_landmark(draft: Draft, name: ProperName, light: str, seen: Seen) -> Draft:
    """The decoder's words stay only if they are about someone or something in front of the place."""
    if is_in_front(subject := split_phrases(draft.text)[0], seen):
        subject = join_phrases([subject])
        return replace(draft, text=f"{subject}, with {name.phrase} in the background", decoded=subject)
    if light or " " in name.name:
        return Draft(f"{name.phrase} {light}".strip(), named=name)
    return Draft(f"{name.phrase}, {indefinite(name.kind)}", named=name)  # One word alone is no caption.


def _in_place_of_its_kind(draft: Draft, name: ProperName, seen: Seen) -> Draft:
    own = seen.things.objects_in(name.kind)[:1]
    for match in re.finditer(rf"(?i)\b(?:an?|the) {_ADJECTIVES}\w+", draft.text):
        nouns = [
            one for one in re.finditer(r"\w+", match[0]) if own and seen.things.objects_in(one[0]) == own
        ]
        if nouns:
            before, after = draft.text[: match.start()], draft.text[match.start() + nouns[-1].end() :]
            return replace(draft, text=before + name.phrase + after, decoded=(before + after).strip(" ."))
    return Draft(name.phrase, named=name)


def _before_goods(draft: Draft, name: ProperName, goods: str) -> Draft | None:
    """With the name before the first noun that the pattern `goods` finds."""
    text = re.sub(rf"(?i)\b{re.escape(name.name)} (?=(?:{goods})\b)", "", draft.text)
    if (noun := re.search(rf"(?i)\b(?:{goods})\b", text)) is None:
        return None
    before = re.sub(r"(?i)\ban? $", f"{article(name.name)} ", text[: noun.start()])
    return replace(draft, text=f"{before}{name.name} {text[noun.start() :]}")


def _with_brand(draft: Draft, found: Recognised, bearer: str) -> Draft:
    """`bearer` is what the photo seems to be of, such as "a can", or nothing."""
    name = found.name
    # A company's name is no stuff that a can holds.
    fitting = [one for one in found.bearers if name.group == "product" or " of " not in one.words]
    fitting = [one for one in fitting if not (name.kind in _DRINKS and _HOLDS_NO_DRINK.search(one.words))]
    if fitting[0].chance >= CLEAR_BEARER * sum(one.chance for one in fitting):
        return Draft(fitting[0].words.format(name.name, a=indefinite(name.name)), named=name)
    if bearer in PACKAGES and name.group == "product":
        holder = bearer if bearer in ("a bottle", "a can", "a jar") else "a package"
        return Draft(f"{holder} of {name.name}", named=name)
    logo = f"the {name.name} logo"
    return (
        Draft(logo, named=name) if bearer else replace(draft, text=f"{draft.text.rstrip('.')}, with {logo}")
    )
