"""A guess as a sentence: its phrase, with a colour and a setting where those are likely enough to pay."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from unicap.model.contract.guesses import Guess, Guesses, Trait
from unicap.model.text.noun_phrases import parse, stems
from unicap.model.writers.decoder.signs import PhotoSigns
from unicap.model.writers.judge import Judge
from unicap.model.writers.phrases import split_phrases
from unicap.model.writers.thresholds import LEAST_COLOUR, LEAST_SETTING

_CLOSE_UP = "seen up close"
_RIVALS = 6  # Of a group's settings, those with the most gain are judged, and any that the pixels show.
COLOURED = ("thing", "clothing", "vehicle", "building", "plant")  # In "a red panda" it is no colour.
# A phrase with one word of a kind takes no setting with another: not "a bowl of soup on a plate".
_KINDS = [
    frozenset(stems(words))
    for words in (
        "bowl plate pan pot tray dish board basket box jar glass cup bottle can packet package bag potted",
        "sunset sunrise night dusk dawn evening moon moonlight sky sunny cloud starry",
        "tree forest woods wooded forested jungle rainforest leaf",
        "mountain mountaintop peak summit hill hillside hilltop",
        "sea ocean wave underwater water",
        "snow snowy snowdrift skier",
        "mist misty fog foggy hazy",
        "above aerial view rooftop",
        "people crowd crowded",
        "table desk workbench counter surface",
    )
]
_MATERIAL = re.compile(r"wood|metal|steel|iron|plastic|rubber|glass|paper|leather|stone|brick|ceramic")
# What a person is "in" or "on" is seldom where the thing is: "in a red shirt", "on his knees".
_PERSONAL = re.compile(
    r"(?i)\b(?:(?:wo)?m[ae]n|people|person|boys?|girls?|child(?:ren)?|baby|players?|his|her|their|its)\b"
)
_PLACED = re.compile(r"\b(?:on|in|at|under|through|across|along|around|by)\b")


class Way(NamedTuple):
    text: str
    traits: float  # The chance that its colour and its listed setting are true.
    has_decoders_place: bool


class Phrasing:
    """For one photo. `allows` says whether the caller's options let some words be used."""

    def __init__(
        self, guesses: Guesses, signs: PhotoSigns, judge: Judge, allows: Callable[[str], bool], decoded: str
    ) -> None:
        """`decoded` is the decoder's best sentence, whose place a guess may borrow."""
        subject, place, *_ = *split_phrases(decoded), ""
        is_place = _PLACED.match(place, 1) and not _PERSONAL.search(subject + place)
        self._place = place.strip() if is_place else ""
        self._signs, self._judge, self._allows = signs, judge, allows
        self._colours = self._likely("colour", guesses.colours, LEAST_COLOUR)
        self._settings = cache(lambda group: self._likely("setting", guesses.settings[group], LEAST_SETTING))

    def ways(self, guess: Guess) -> Iterator[Way]:
        colours = [one for one in self._colours[:1] if _takes_colour(guess, one[0], self._signs)]
        settings = dict(
            itertools.islice(
                (one for one in self._settings(guess.group) if _takes_setting(guess.phrase, one[0])), 1
            )
        )
        plain, borrowed = ("", 1.0), self._place not in settings and _takes_setting(guess.phrase, self._place)
        places = [plain, *settings.items(), *[(self._place, 1.0)] * bool(self._place and borrowed)]
        for (colour, first), (setting, second) in itertools.product([plain, *colours], places):
            text = _coloured(guess.phrase, colour) if colour else guess.phrase
            text = f"a close-up of {text}" if setting == _CLOSE_UP else f"{text} {setting}".strip()
            yield Way(text, first * second, bool(setting) and setting == self._place)

    def _likely(self, question: str, traits: Sequence[Trait], least: float) -> list[tuple[str, float]]:
        """The likeliest first."""
        chances = (
            (one.words, self._judge.chance(question, signs))
            for one, signs in trait_signs(traits, self._signs)
            if self._allows(one.words)
        )
        return sorted((one for one in chances if one[1] >= least), key=lambda one: -one[1])


def trait_signs(traits: Sequence[Trait], signs: PhotoSigns) -> list[tuple[Trait, dict[str, float]]]:
    """For those that are worth judging."""
    ranked = sorted(traits, key=lambda one: -one.gain)
    return [
        (one, signs.of_trait(one, ranked[0].gain))
        for rank, one in enumerate(ranked)
        if (rank < _RIVALS or (one.pixels or 0) > 0.5) and one.pixels != 0
    ]


def _takes_colour(guess: Guess, colour: str, signs: PhotoSigns) -> bool:
    parts = parse(guess.phrase)
    if signs.names_colour(guess.phrase) or (colour == "wooden" and _MATERIAL.search(guess.phrase)):
        return False
    if parts.rest.startswith(" wearing "):
        return colour != "wooden"
    is_whole = parts.measure in ("", "a pair of ", "a set of ") or bool(parts.article)
    is_plain_green = guess.group == "plant" and (
        colour == "green" or not re.search("flower|^a [a-z]+$", guess.phrase)
    )
    return guess.group in COLOURED and is_whole and not is_plain_green


def _coloured(phrase: str, colour: str) -> str:
    wearer, wearing, thing = phrase.rpartition(" wearing ")
    return wearer + wearing + parse(thing).described(colour)


def _takes_setting(phrase: str, setting: str) -> bool:
    own, added = set(stems(phrase)), set(stems(setting))
    if own & added or any(own & kind and added & kind for kind in _KINDS):
        return False
    if setting == _CLOSE_UP:
        return " of " not in phrase and " view" not in phrase
    is_backdrop = setting.endswith((" background", " sky"))
    return is_backdrop or not (
        _PLACED.search(parse(phrase).rest) or (" with " in phrase and "with " in setting)
    )
