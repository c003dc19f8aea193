"""Colours, skies and weather are said only where a second kind of evidence agrees."""

from dataclasses import replace

import numpy as np
import pytest

from model.compose.colours import colour_shares, sky_colour
from model.compose.detailed import more_sentences
from model.compose.light import light_phrase
from model.recognition.questions import Questions, View, read_prompts
from model.recognition.recognizer import RECOGNITION, Findings
from model.recognition.things import Seen, Things

PROMPTS = read_prompts(RECOGNITION / "questions.toml")
QUESTIONS = Questions(PROMPTS)
PAINTS = {"red": (200, 20, 20), "green": (40, 160, 40), "blue": (70, 130, 220), "white": (240, 240, 240)}


def filled(paint):
    return np.full((224, 224, 3), paint, np.uint8)


def found(seen, light=""):
    cosines = np.array(
        [0.1 * (answer == (light if asked == "light" else "")) for asked, answer, _ in PROMPTS]
    )
    return Findings(View("photo", 1, ""), cosines, (), None, seen)


def on_the_left(seen):
    cells = np.zeros((7, 7, seen.places.shape[1]), np.float32)
    cells[2:5, :3] = 9
    return replace(seen, places=cells.reshape(seen.places.shape))


def described(caption, seen, pixels):
    return " ".join(more_sentences(caption, "", found(seen), QUESTIONS, pixels, ())[0])


@pytest.mark.parametrize("colour", PAINTS)
@pytest.mark.parametrize("thing", ["bird", "bus", "kite", "baseball_bat", "sports_ball"])
def test_a_thing_does_not_take_the_colour_of_what_is_around_it(seeing, thing, colour):
    pixels = filled(PAINTS[colour])
    pixels[-8:] = (230, 200, 20)  # So that a white picture is not black and white.
    text = described("A view.", on_the_left(seeing(**{thing: 0.99, colour: 0.9})), pixels)
    assert text.startswith(f"The picture also shows a {thing.removeprefix('sports_').replace('_', ' ')} on")


@pytest.mark.parametrize(
    ("caption", "chance", "expected"),
    [
        ("A view.", 0.9, "The picture also shows a red bus on the left."),
        ("A bus.", 0.9, "The red bus is on the left."),
        ("A red bus.", 0.9, "The bus is on the left."),
        ("Two buses.", 0.9, "The buses are on the left."),
        ("A bus.", 0.01, "The bus is on the left."),
    ],
)
def test_a_things_own_colour_is_said_once_if_the_head_agrees(seeing, caption, chance, expected):
    pixels = filled(PAINTS["green"])
    pixels[64:160, :96] = PAINTS["red"]
    assert described(caption, on_the_left(seeing(bus=0.99, red=chance)), pixels).startswith(expected)


@pytest.mark.parametrize("paint", [(224, 160, 105), (198, 134, 66), (210, 160, 100), (193, 154, 107)])
def test_skin_wood_and_sand_are_not_orange(paint):
    assert set(colour_shares(filled(paint))) <= {"tan", "beige"}


@pytest.mark.parametrize("paint", [(255, 140, 0), (235, 110, 30)])
def test_a_strong_orange_is(paint):
    assert list(colour_shares(filled(paint))) == ["orange"]


@pytest.mark.parametrize(("place", "said"), [("the ocean", False), ("a lake", False), ("a dock", True)])
def test_water_is_not_said_again(seeing, place, said):
    assert ("water" in described(f"A view of {place}.", seeing(water=0.9), filled(PAINTS["blue"]))) == said


@pytest.mark.parametrize(("light", "paint"), [("under a blue sky", "blue"), ("under a cloudy sky", "white")])
def test_a_sky_is_said_only_if_the_top_of_the_picture_shows_it(seeing, light, paint):
    def said(pixels):
        return light_phrase(found(seeing(), light), QUESTIONS, sky_colour(pixels))

    roofs = filled(PAINTS[paint]) - np.random.default_rng(0).integers(60, size=(224, 224, 1), dtype=np.uint8)
    lake = filled(PAINTS[paint])
    lake[:60] = PAINTS["green"]
    others = [filled(PAINTS[other]) for other in PAINTS if other != paint]
    assert said(filled(PAINTS[paint])) == light
    assert not any(map(said, [roofs, lake, *others]))


def test_fog_needs_the_head_too_and_night_needs_nothing_more(seeing):
    assert light_phrase(found(seeing(), "in fog"), QUESTIONS, "pale") == ""
    assert light_phrase(found(seeing(foggy=0.1), "in fog"), QUESTIONS, "pale") == "in fog"
    assert light_phrase(found(seeing(), "at night"), QUESTIONS, "") == "at night"


@pytest.mark.parametrize("light", sorted({answer for asked, answer, _ in PROMPTS if asked == "light"}))
def test_a_head_that_knows_other_words_still_describes_a_photo(light):
    things = Things(objects=("bus",), words=("lamp",), object_of={"bus": "bus"}, word_of={"lamp": "lamp"})
    seen = on_the_left(Seen(things, np.ones(2, np.float32), np.zeros((49, 1), np.float32)))
    pixels = filled(PAINTS["green"])
    pixels[64:160, :96] = PAINTS["red"]
    sentences, _ = more_sentences("A bus.", "", found(seen, light), QUESTIONS, pixels, ())
    assert sentences[0] == "The bus is on the left."
    assert "fog" not in sentences[-1]
