"""The sentences that follow the main caption in a detailed description. Each rests on evidence of its own."""

from collections.abc import Sequence

from model.api.reply import Detail, TextLine
from model.arrays import Pixels
from model.compose.colours import colour_shares, is_black_and_white
from model.compose.phrases import listed, quoted, sentence
from model.reading.headline import blocks, labels
from model.recognition.questions import Questions
from model.recognition.recognizer import Findings
from model.recognition.tags import scenery
from model.recognition.things import Seen
from model.regions import WHOLE, Box
from model.text.english import indefinite, plural

_LEAST_OBJECT = 0.84
_MOST_OBJECTS, _MOST_TEXTS = 5, 6
_SAID_AS = {"tv": "screen", "dining table": "table", "sports ball": "ball", "remote": "remote control"}
_PAIRS = ("skis", "scissors")
_UNCOUNTED = ("broccoli",)
_COLOURLESS = ("person", "zebra", "giraffe", "pizza", "sandwich", "potted plant", "orange", "broccoli", "tv")
_SURROUNDINGS = {
    **{word: word for word in ("grass", "sand", "snow", "water")},
    **{word: f"a {word}" for word in ("building", "bridge", "fence", "hill", "sidewalk", "sign", "window")},
    **{word: f"{word}s" for word in ("flower", "mountain", "tree", "wave")},
    "sky": "the sky",
}
_SHOTS = {"close-up": "close-up", "wide": "wide shot", "overhead": "overhead shot"}


def more_sentences(
    caption: str,
    implied: str,
    findings: Findings,
    questions: Questions,
    pixels: Pixels,
    lines: Sequence[TextLine],
) -> tuple[list[str], list[Detail]]:
    """Nothing in `caption` or `implied` is said again. Also the parts that were described."""
    details, seen = [Detail(caption, WHOLE)], findings.seen
    if findings.view.kind == "photo":
        said = list(dict.fromkeys(seen.things.objects_in(caption)))
        known = {*said, *seen.things.objects_in(implied)}
        others = [name for name in seen.objects(_LEAST_OBJECT) if name not in known][:_MOST_OBJECTS]
        main = [name for name in said if seen.object_chance(name) >= _LEAST_OBJECT]
        details += [Detail(sentence(_phrase(name, seen, pixels)), seen.box(name)) for name in main + others]
        shot = _shot(caption, findings, questions, pixels)
        around = [
            word
            for word in scenery(seen)
            if word in _SURROUNDINGS and word not in f"{caption} {shot}".lower()
        ]
        shown = [f"{_phrase(name, seen, pixels)} {_place(seen.box(name))}".strip() for name in others]
        shown += [_SURROUNDINGS[word] for word in around]
        sentences = [
            _layout(main, caption, seen),
            f"the picture also shows {listed(shown)}" * bool(shown),
            shot,
        ]
    else:
        sentences = [f"it is {_palette(pixels, 0.02)}"]
    unsaid = [line for line in blocks(lines) if line.text.lower() not in caption.lower()]
    if texts := labels(unsaid, _MOST_TEXTS):
        opening = "other text" if '"' in caption else "the text"
        sentences.append(f"{opening} reads {listed([quoted(text) for text in texts])}")
        boxes = {line.text: line.box for line in reversed(unsaid)}
        details += [Detail(sentence(f"the text {quoted(text)}"), boxes[text]) for text in texts]
    return [sentence(text) for text in sentences if text], details


def _phrase(name: str, seen: Seen, pixels: Pixels) -> str:
    colour = "" if name in _COLOURLESS else _colour(pixels, seen.box(name), seen)
    phrase = f"{colour} {_SAID_AS.get(called := seen.called(name), called)}".strip()
    return phrase if name in (*_PAIRS, *_UNCOUNTED) else indefinite(phrase)


def _layout(names: Sequence[str], caption: str, seen: Seen) -> str:
    """Where the caption's own things are, in the caption's own words for them."""
    nouns_at: dict[str, list[str]] = {}
    for name in names[:2]:
        words = [
            word for word in caption.lower().rstrip(".").split() if seen.things.object_of.get(word) == name
        ]
        noun = name if name in caption.lower() and " " in name else words[0] if words else name
        if place := _place(seen.box(name)):
            nouns_at.setdefault(place, []).append(f"the {noun}")
    return " and ".join(
        f"{listed(nouns)} {'are' if nouns[1:] or _is_plural(nouns[0]) else 'is'} {place}"
        for place, nouns in nouns_at.items()
    )


def _is_plural(noun: str) -> bool:
    return plural(noun) == noun and not noun.endswith(_UNCOUNTED)


def _colour(pixels: Pixels, box: Box, seen: Seen) -> str:
    """Only if the pixels and the head agree, since the box is rough and holds some background."""
    colour, share = next(iter(colour_shares(pixels, box).items()))
    agreed = colour in seen.things.word_rows and seen.word_chance(colour) >= 0.15
    return colour if share >= 0.55 and agreed else ""


def _place(box: Box) -> str:
    """Nothing for a thing whose evidence is spread over the picture."""
    x0, y0, x1, y1 = box
    if x1 < 0.55 or x0 > 0.45:
        return "on the left" if x0 + x1 < 1 else "on the right"
    if y1 < 0.55 or y0 > 0.45:
        return "toward the top" if y0 + y1 < 1 else "toward the bottom"
    return "near the middle" if x0 > 0.15 and x1 < 0.85 else ""


def _shot(caption: str, findings: Findings, questions: Questions, pixels: Pixels) -> str:
    def unsaid(question: str, least: float) -> str:
        words = questions.answer(question, findings.cosines, least)
        noun = words.rpartition(" ")[2].partition("-")[0]
        return "" if noun in caption.lower() or plural(noun) in caption.lower() else words

    shot = _SHOTS.get(unsaid("framing", 0.6), "photo")
    setting = unsaid("setting", 0.45)
    if taken := " ".join(filter(None, [setting, unsaid("light", 0.6)])):
        taken = f" taken {taken}"
    level = float(pixels.mean())
    light = "dark " if level < 60 else "bright " if level > 175 else ""
    if not is_black_and_white(pixels):
        told = (
            f"it is {indefinite(light + shot)}{taken},"
            if light or taken or shot != "photo"
            else "the photo is"
        )
        return f"{told} {_palette(pixels, 0.1)}"
    grey = "" if "black and white" in caption else "black and white "
    return f"it is {indefinite(light + grey + shot)}{taken}" if light or grey or taken else ""


def _palette(pixels: Pixels, least: float) -> str:
    main = [colour for colour, share in colour_shares(pixels).items() if share >= least][:3]
    return f"mostly in shades of {listed(main)}"
