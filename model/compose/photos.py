"""Putting a proper name, or the text on a sign or a package, into a photo's caption."""

import re
from collections.abc import Sequence

from model.api.reply import TextLine
from model.compose.phrases import join_phrases, listed, quoted, split_phrases
from model.reading.headline import headline, labels, package_labels
from model.recognition.proper_name import ProperName
from model.recognition.questions import Answer
from model.recognition.things import Seen
from model.text.english import article, indefinite

_ADJECTIVES = r"(?:(?!(?:of|on|in|at|with|and|to|near|by|an?|the|is|\w+ing)\b)[\w-]+ ){0,4}"
_BUILDINGS = """tower building castle church cathedral bridge statue monument temple palace mountain mosque
    fountain arch pyramid pagoda skyscraper structure clock"""
_BUILDING = re.compile(rf"(?i)\b(?:an?|the) {_ADJECTIVES}(?:{'|'.join(_BUILDINGS.split())})s?\b(?: tower\b)?")
# What a brand's name can stand before, in a wider scene.
_BRANDED = (
    r"(?:(?:delivery|pickup|passenger|commercial|cell|smart) )?"
    r"(truck|van|bus|train|car|motorcycle|airplane|plane|jet|airliner|laptop|phone|store|restaurant|sign)"
)
_SIGN = re.compile(r"\b(?:sign|billboard|banner|poster)\b")
_IN_FRONT = ("person", "bus", "boat", "dog", "horse", "kite", "airplane", "train", "elephant", "bird")
_LABELLED = ("a package", "a box", "a bag", "a bottle", "a can", "a jar", "a carton", "a wrapper")
_SHIRT = "a shirt"
_DRINKS = ("soft drink", "beer", "bottled water", "liquor", "energy drink", "champagne")
_HOLDS_NO_DRINK = re.compile(r"\b(?:jar|box|bag|carton|tub|bar)\b")
_CLEAR_BEARER = 0.5
_LONGEST_SIGN = 5  # Words before "sign", for it to be the subject.
_PLACES = (" on ", " in ", " at ", " next to ", " near ")
_SURE_READING = 0.95
_LEAST_HEIGHT = 0.05  # Of the picture. Smaller text is not what a photo is of.


def with_landmark(caption: str, name: ProperName, light: str, seen: Seen) -> str:
    """The decoder's words stay only if they are about someone or something in front of the place."""
    phrases = split_phrases(caption)
    if not _is_in_front(phrases[0], seen):
        # One word alone is no caption: "Petra, an ancient site".
        return (
            f"{name.phrase} {light}".strip()
            if light or " " in name.name
            else f"{name.phrase}, {indefinite(name.kind)}"
        )
    return f"{join_phrases(phrases[:1])}, with {name.phrase} in the background"


def _is_in_front(subject: str, seen: Seen) -> bool:
    """Whether the decoder's subject is surely there, and is not its own word for a building or a sign."""
    objects = [name for name in seen.things.objects_in(subject) if name in _IN_FRONT]
    if _BUILDING.search(subject):
        return False
    return seen.object_chance(objects[0]) >= 0.8 if objects else subject.endswith(" street")


def with_brand(caption: str, name: ProperName, bearers: Sequence[Answer], bearer: str, seen: Seen) -> str:
    """`bearers` ranks what the name may be on. `bearer` is as in `with_text`."""
    if name.article in ("a", "an"):  # The name is the thing's own: "an iPhone".
        own = seen.things.objects_in(name.kind)[:1]
        for match in re.finditer(rf"(?i)\b(?:an?|the) {_ADJECTIVES}\w+", caption):
            words = match[0].split()
            if ends := [
                end
                for end in range(2, len(words) + 1)
                if own and seen.things.objects_in(words[end - 1]) == own
            ]:
                rest = caption[match.start() + len(" ".join(words[: ends[-1]])) :]
                return caption[: match.start()] + name.phrase + rest
        return name.phrase
    if not bearer and (made := with_maker(caption, name, _BRANDED)):
        return made
    # A company's name is no stuff that a can holds.
    fitting = [one for one in bearers if name.group == "product" or " of " not in one.words]
    fitting = [one for one in fitting if not (name.kind in _DRINKS and _HOLDS_NO_DRINK.search(one.words))]
    if fitting[0].chance >= _CLEAR_BEARER * sum(one.chance for one in fitting):
        return fitting[0].words.format(name.name, a=indefinite(name.name))
    if bearer in _LABELLED and name.group == "product":
        return f"{bearer if bearer in ('a bottle', 'a can', 'a jar') else 'a package'} of {name.name}"
    return f"the {name.name} logo" if bearer else f"{caption.rstrip('.')}, with the {name.name} logo"


def with_maker(caption: str, name: ProperName, goods: str) -> str:
    """With the name before the first noun that the pattern `goods` finds, or nothing if there is none."""
    if (noun := re.search(rf"\b(?:{goods})\b", caption)) is None:
        return ""
    before = re.sub(r"(?i)\ban? $", f"{article(name.name)} ", caption[: noun.start()])
    return f"{before}{name.name} {caption[noun.start() :]}"


def _is_likely_place(phrase: str, seen: Seen) -> bool:
    nouns = seen.things.words_in(phrase.split()[-1])
    return phrase.startswith(_PLACES) and any(seen.word_chance(noun) >= 0.15 for noun in nouns)


def with_text(caption: str, lines: Sequence[TextLine], bearer: str, asked: bool, seen: Seen) -> str:
    """`bearer` is what the photo seems to be of, such as "a sign", or nothing. `asked` is for any text."""
    main = headline(lines, on_page=False)
    if main is None or main.text.lower() in caption.lower():
        return caption
    text, height = quoted(main.text), main.box[3] - main.box[1]
    if bearer in _LABELLED and (both := package_labels(lines)):
        return f"{bearer} labeled {listed([quoted(one) for one in both])}"
    if main.confidence < _SURE_READING:  # Then only those of its lines that were read beyond doubt.
        if not (sure := [quoted(one) for one in labels(lines, 3) if one in main.text]):
            return caption
        text = listed(sure)
    subject, *rest = split_phrases(caption)
    sign = _SIGN.search(subject)
    if sign and len(subject[: sign.start()].split()) <= _LONGEST_SIGN and bearer not in _LABELLED:
        # A decoder that cannot read makes up what the sign says, so only its place is kept.
        place = rest[0] if rest and _is_likely_place(rest[0], seen) else ""
        return f"{subject[: sign.end()]} reading {text}{place}"
    staged = bearer not in _LABELLED and (
        _is_in_front(subject, seen) or "signs" in subject or bearer == _SHIRT
    )
    if bearer and height >= _LEAST_HEIGHT and not staged:
        return f"{bearer} {'labeled' if bearer in _LABELLED else 'that reads'} {text}"
    large = ("signs" in subject or bearer == _SHIRT) and height >= _LEAST_HEIGHT
    return f"{caption.rstrip('.')}, with the text {text}" if asked or large else caption
