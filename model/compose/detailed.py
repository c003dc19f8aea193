"""The sentences that follow the main caption in a detailed description. Each rests on evidence of its own."""

import re
from collections.abc import Sequence

from model.api.reply import Detail, TextLine
from model.arrays import Pixels
from model.compose.colours import colour_shares, colours_within, is_black_and_white, sky_colour
from model.compose.light import light_phrase
from model.compose.phrases import COLOURS, listed, quoted, sentence
from model.reading.headline import blocks, labels
from model.recognition.questions import Questions
from model.recognition.recognizer import Findings
from model.recognition.tags import scenery
from model.recognition.things import Seen
from model.regions import WHOLE, Box
from model.text.english import indefinite, plural

_LEAST_OBJECT, _LEAST_COLOUR = 0.8, 0.12
_MOST_OBJECTS, _MOST_TEXTS = 5, 6
_SAID_AS = {"tv": "screen", "dining table": "table", "sports ball": "ball", "remote": "remote control"}
_PAIRS = ("skis", "scissors")
_UNCOUNTED = ("broccoli",)
# These fill their box. That of a thin thing, or of one that is sat on, mostly holds something else.
_SOLID = (
    *"bus car motorcycle train truck bear bird cat cow dog horse sheep".split(),
    *"cake keyboard kite laptop suitcase tie umbrella vase".split(),
    *("fire hydrant", "teddy bear"),
)
_WATERS = re.compile(r"\b(?:ocean|sea|lake|river|pond|waves?)\b")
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
        told = _WATERS.sub(r"\g<0> water", f"{caption} {shot}".lower())
        around = [word for word in scenery(seen) if word in _SURROUNDINGS and word not in told]
        shown = [f"{_phrase(name, seen, pixels)} {_place(seen.box(name))}".strip() for name in others]
        shown += [_SURROUNDINGS[word] for word in around]
        sentences = [
            _layout(main, caption, seen, pixels),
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
    phrase = f"{_colour(name, seen, pixels)} {_SAID_AS.get(called := seen.called(name), called)}".strip()
    return phrase if name in (*_PAIRS, *_UNCOUNTED) else indefinite(phrase)


def _layout(names: Sequence[str], caption: str, seen: Seen, pixels: Pixels) -> str:
    """Where the caption's own things are and their colours, in the caption's own words for them."""
    coloured = any(word in COLOURS for word in re.findall(r"\w+", caption.lower()))
    nouns_at: dict[str, list[str]] = {}
    for name in names[:2]:
        words = [
            word for word in caption.lower().rstrip(".").split() if seen.things.object_of.get(word) == name
        ]
        noun = name if name in caption.lower() and " " in name else words[0] if words else name
        colour = "" if coloured or _is_plural(noun) else _colour(name, seen, pixels)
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


def _colour(name: str, seen: Seen, pixels: Pixels) -> str:
    """Only if the pixels and the head agree, since the box is rough and holds some background."""
    if name not in _SOLID or is_black_and_white(pixels):
        return ""
    known = (colour for colour in colours_within(pixels, seen.box(name)) if colour in seen.things.word_rows)
    return next((colour for colour in known if seen.word_chance(colour) >= _LEAST_COLOUR), "")


def _place(box: Box) -> str:
    """Nothing for a thing whose evidence is spread over the picture."""
    x0, y0, x1, y1 = box
    if x1 < 0.55 or x0 > 0.45:
        return "on the left" if x0 + x1 < 1 else "on the right"
    if y1 < 0.55 or y0 > 0.45:
        return "toward the top" if y0 + y1 < 1 else "toward the bottom"
    return "near the middle" if x0 > 0.15 and x1 < 0.85 else ""


def _shot(caption: str, findings: Findings, questions: Questions, pixels: Pixels) -> str:
    def unsaid(words: str) -> str:
        noun = words.rpartition(" ")[2].partition("-")[0]
        return "" if noun in caption.lower() or plural(noun) in caption.lower() else words

    shot = _SHOTS.get(unsaid(questions.answer("framing", findings.cosines, 0.6)), "photo")
    setting = unsaid(questions.answer("setting", findings.cosines, 0.45))
    weather = unsaid(light_phrase(findings, questions, sky_colour(pixels)))
    if taken := " ".join(filter(None, [setting, weather])):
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
