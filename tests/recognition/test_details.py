"""Colours, skies and weather are said only where a second kind of evidence agrees."""

from dataclasses import replace

import numpy as np
import pytest

from unicap.model.contract.draft import Draft
from unicap.model.contract.facts import Facts, View
from unicap.model.contract.options import Options
from unicap.model.contract.proper_name import ProperName
from unicap.model.contract.sight import Evidence
from unicap.model.contract.things import Seen, Things
from unicap.model.perception.colours import colour_shares, count_colours, ground_colour
from unicap.model.perception.perceiver import Perceiver
from unicap.model.perception.stored import RECOGNITION, read_prompts
from unicap.model.writers.detailed import describe_in_detail

PROMPTS = read_prompts(RECOGNITION / "questions.toml")
PERCEIVER = Perceiver()
PAINTS = {"red": (200, 20, 20), "green": (40, 160, 40), "blue": (70, 130, 220), "white": (240, 240, 240)}


def filled(paint):
    return np.full((224, 224, 3), paint, np.uint8)


def scene(seen, pixels, light=""):
    cosines = np.array(
        [0.1 * (answer == (light if asked == "light" else "")) for asked, answer, _ in PROMPTS]
    )
    return PERCEIVER.scene(
        Evidence(cosines, (), (), seen.chances, seen.places, np.zeros(0), np.zeros(0)), seen, pixels
    )


def on_the_left(seen):
    cells = np.zeros((7, 7, seen.places.shape[1]), np.float32)
    cells[2:5, :3] = 9
    return replace(seen, places=cells.reshape(seen.places.shape))


def described(caption, seen, pixels, light="", named=None):
    facts = Facts(
        View("photo", 1, ""), seen, scene=scene(seen, pixels, light), colours=count_colours(pixels, seen)
    )
    return describe_in_detail(Draft(caption, named=named), facts, Options())[0].removeprefix(f"{caption} ")


def test_a_named_subject_is_not_listed_again(seeing):
    name, seen = ProperName("Routemaster", "a", "bus", "product"), seeing(bus=0.99, dog=0.99)
    assert "a bus" in described("A Routemaster.", seen, filled(0))
    text = described("A Routemaster.", seen, filled(0), named=name)
    assert text.startswith("The picture also shows a dog")
    assert "bus" not in text


def test_the_ground_is_what_is_around_the_subject():
    pixels = filled(PAINTS["white"])
    pixels[20:-20, 20:-20] = PAINTS["red"]
    assert (ground_colour(pixels), next(iter(colour_shares(pixels)))) == ("white", "red")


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
        return scene(seeing(), pixels, light).light

    roofs = filled(PAINTS[paint]) - np.random.default_rng(0).integers(60, size=(224, 224, 1), dtype=np.uint8)
    lake = filled(PAINTS[paint])
    lake[:60] = PAINTS["green"]
    others = [filled(PAINTS[other]) for other in PAINTS if other != paint]
    assert said(filled(PAINTS[paint])) == light
    assert not any(map(said, [roofs, lake, *others]))


def test_fog_needs_the_head_too_and_night_needs_nothing_more(seeing):
    assert scene(seeing(), filled(200), "in fog").light == ""
    assert scene(seeing(foggy=0.1), filled(200), "in fog").light == "in fog"
    assert scene(seeing(), filled(0), "at night").light == "at night"


@pytest.mark.parametrize("light", sorted({answer for asked, answer, _ in PROMPTS if asked == "light"}))
def test_a_head_that_knows_other_words_still_describes_a_photo(light):
    things = Things(objects=("bus",), words=("lamp",), object_of={"bus": "bus"}, word_of={"lamp": "lamp"})
    seen = on_the_left(Seen(things, np.ones(2, np.float32), np.zeros((49, 1), np.float32)))
    pixels = filled(PAINTS["green"])
    pixels[64:160, :96] = PAINTS["red"]
    text = described("A bus.", seen, pixels, light)
    assert text.startswith("The bus is on the left.")
    assert "fog" not in text
