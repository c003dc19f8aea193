"""The sentences that follow the main caption in a detailed description. Each rests on evidence of its own."""

import re
from collections.abc import Sequence

from unicap.model.contract.boxes import WHOLE, Box
from unicap.model.contract.draft import Draft
from unicap.model.contract.facts import Colours, Facts
from unicap.model.contract.options import Options
from unicap.model.contract.reply import Detail
from unicap.model.contract.things import Seen
from unicap.model.perception.tags import scenery
from unicap.model.perception.text.frames import frame_of
from unicap.model.perception.text.headline import blocks, labels
from unicap.model.text.avoiding import is_avoided
from unicap.model.text.english import indefinite, plural
from unicap.model.writers.phrases import COLOURS, listed, quotations, sentence
from unicap.model.writers.thresholds import (
    GRAPHIC_COLOUR,
    HALF,
    MARGIN,
    MOST_OBJECTS,
    MOST_TEXTS,
    PHOTO_COLOUR,
    SURE_OBJECT,
)

_SAID_AS = {"tv": "screen", "dining table": "table", "sports ball": "ball", "remote": "remote control"}
_PAIRS = ("skis", "scissors")
_UNCOUNTED = ("broccoli",)
_WATERS = re.compile(r"\b(?:ocean|sea|lake|river|pond|waves?)\b")
_SURROUNDINGS = {
    **{word: word for word in ("grass", "sand", "snow", "water")},
    **{word: f"a {word}" for word in ("building", "bridge", "fence", "hill", "sidewalk", "sign", "window")},
    **{word: f"{word}s" for word in ("flower", "mountain", "tree", "wave")},
    "sky": "the sky",
}
_SHOTS = {"close-up": "close-up", "wide": "wide shot", "overhead": "overhead shot"}


def describe_in_detail(draft: Draft, facts: Facts, options: Options) -> tuple[str, tuple[Detail, ...]]:
    """The caption with more sentences, which say nothing of it again. Also the parts that were described."""
    colours = facts.colours
    assert colours is not None
    if facts.view.kind == "photo":
        sentences, details = _scene(draft, facts, colours)
    else:
        sentences, details = [f"it is {_palette(colours, GRAPHIC_COLOUR)}"], []
    unsaid = [line for line in blocks(facts.lines) if line.text.lower() not in draft.text.lower()]
    if texts := labels(unsaid, MOST_TEXTS):
        sentences.append(f"{'other text' if draft.quoted else 'the text'} reads {quotations(texts)}")
        boxes = {line.text: frame_of(facts.lines).in_picture(line.box) for line in reversed(unsaid)}
        details += [Detail(sentence(f"the text {quotations([text])}"), boxes[text]) for text in texts]
    more = [sentence(text) for text in sentences if text and not is_avoided(text, options.avoid)]
    parts = [part for part in details if not is_avoided(part.caption, options.avoid)]
    return " ".join([draft.text, *more]), (Detail(draft.text, WHOLE), *parts)


def _scene(draft: Draft, facts: Facts, colours: Colours) -> tuple[list[str], list[Detail]]:
    caption, seen, subject = draft.text, facts.seen, facts.subject
    # A Routemaster is a bus, and an okapi an animal.
    implied = [draft.named.kind] if draft.named else []
    implied += subject.broader if subject and subject.word in caption.lower() else ()
    said = list(dict.fromkeys(seen.things.objects_in(caption)))
    known = {*said, *seen.things.objects_in(", ".join(implied))}
    others = [name for name in seen.objects(SURE_OBJECT) if name not in known][:MOST_OBJECTS]
    main = [name for name in said if seen.object_chance(name) >= SURE_OBJECT]
    shot = _shot(caption, facts, colours)
    told = _WATERS.sub(r"\g<0> water", f"{caption} {shot}".lower())
    shown = [f"{_phrase(name, seen, colours)} {_place(seen.box(name))}".strip() for name in others]
    shown += [_SURROUNDINGS[word] for word in scenery(seen) if word in _SURROUNDINGS and word not in told]
    return (
        [
            _layout(main, caption, seen, colours),
            f"the picture also shows {listed(shown)}" * bool(shown),
            shot,
        ],
        [Detail(sentence(_phrase(name, seen, colours)), seen.box(name)) for name in main + others],
    )


def _phrase(name: str, seen: Seen, colours: Colours) -> str:
    phrase = f"{colours.of_things.get(name, '')} {_SAID_AS.get(called := seen.called(name), called)}".strip()
    return phrase if name in (*_PAIRS, *_UNCOUNTED) else indefinite(phrase)


def _layout(names: Sequence[str], caption: str, seen: Seen, colours: Colours) -> str:
    """Where the caption's own things are and their colours, in the caption's own words for them."""
    coloured = any(word in COLOURS for word in re.findall(r"\w+", caption.lower()))
    nouns_at: dict[str, list[str]] = {}
    for name in names[:2]:
        words = [
            word for word in caption.lower().rstrip(".").split() if seen.things.object_of.get(word) == name
        ]
        noun = name if name in caption.lower() and " " in name else words[0] if words else name
        colour = "" if coloured or _is_plural(noun) else colours.of_things.get(name, "")
        if place := _place(seen.box(name)):
            nouns_at.setdefault(place, []).append(f"the {colour} {noun}" if colour else f"the {noun}")
        elif colour:
            nouns_at.setdefault(colour, []).append(f"the {noun}")
    return " and ".join(
        f"{listed(nouns)} {'are' if nouns[1:] or _is_plural(nouns[0]) else 'is'} {place}"
        for place, nouns in nouns_at.items()
    )


def _is_plural(noun: str) -> bool:
    return plural(noun) == noun and not noun.endswith(_UNCOUNTED)


def _place(box: Box) -> str:
    """Nothing for a thing whose evidence is spread over the picture."""
    x0, y0, x1, y1 = box
    if x1 < HALF or x0 > 1 - HALF:
        return "on the left" if x0 + x1 < 1 else "on the right"
    if y1 < HALF or y0 > 1 - HALF:
        return "toward the top" if y0 + y1 < 1 else "toward the bottom"
    return "near the middle" if x0 > MARGIN and x1 < 1 - MARGIN else ""


def _shot(caption: str, facts: Facts, colours: Colours) -> str:
    def unsaid(words: str) -> str:
        noun = words.rpartition(" ")[2].partition("-")[0]
        return "" if noun in caption.lower() or plural(noun) in caption.lower() else words

    grey = "black and white" * (colours.is_black_and_white and "black and white" not in caption)
    shot = " ".join(
        filter(None, [colours.brightness, grey, _SHOTS.get(unsaid(facts.scene.framing), "photo")])
    )
    if taken := f"{unsaid(facts.scene.setting)} {unsaid(facts.scene.light)}".strip():
        taken = f" taken {taken}"
    if not colours.is_black_and_white:
        told = f"it is {indefinite(shot)}{taken}," if taken or shot != "photo" else "the photo is"
        return f"{told} {_palette(colours, PHOTO_COLOUR)}"
    return f"it is {indefinite(shot)}{taken}" if taken or shot != "photo" else ""


def _palette(colours: Colours, least: float) -> str:
    main = [name for name, share in colours.shares.items() if share >= least]
    return f"mostly in shades of {listed(main[:3])}"
