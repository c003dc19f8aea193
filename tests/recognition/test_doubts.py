"""Leaving out the details that the picture does not support."""

from random import Random

import pytest

from model.api.reply import Keyword
from model.compose.doubts import without_doubted_details
from model.compose.endings import without_invented_ending
from model.compose.phrases import COLOURS
from model.text.english import indefinite


@pytest.mark.parametrize(
    ("decoded", "expected"),
    [
        ("A red bus on a street.", "A red bus on a street."),
        ("A red and white airplane.", "An airplane."),
        ("White boats in a harbor.", "Boats in a harbor."),
        ("A man in a blue shirt on a bench.", "A man on a bench."),
        ("A man in a blue shirt and tie.", "A man in a shirt and tie."),
        ("A man dressed in black on a bench.", "A man dressed in black on a bench."),
        ("A woman with purple hair.", "A woman with purple hair."),
        ("An orange sitting on a plate.", "An orange sitting on a plate."),
        ("A woman wearing a white top hat.", "A woman wearing a top hat."),
        ("A man is wearing a blue shirt.", "A man is wearing a shirt."),
        ("A black cat and a white cat.", "A black cat and a white cat."),
        ("A red or blue bus.", "A bus."),
        ("A dog near the white house.", "A dog near the white house."),
        ("A dog on a white background with a ball.", "A dog with a ball."),
        ("A great blue heron.", "A great blue heron."),
        ("A black and white photo of a dog.", "A black and white photo of a dog."),
    ],
)
def test_a_doubted_colour_goes_if_the_sentence_can_do_without_it(seeing, decoded, expected):
    keywords = [Keyword("great blue heron", 0.1)]
    assert without_doubted_details(decoded, seeing(red=0.6), keywords, "") == expected


@pytest.mark.parametrize(("ground", "stays"), [("white", True), ("black", False), ("", False)])
def test_a_background_stays_only_if_the_pixels_have_it(seeing, ground, stays):
    decoded = "A watch sitting on a white background."
    assert without_doubted_details(decoded, seeing(white=0.9), [], ground) == (
        decoded if stays else "A watch."
    )


def test_any_run_of_doubted_colours_goes_whole_and_the_article_follows(seeing):
    random = Random(0)
    for _ in range(200):
        first, second, third = random.sample(COLOURS, 3)
        colours = random.choice([f"{first} and {second}", f"{first}, {second} and {third}"])
        noun = random.choice(["umbrella", "bus", "old truck"])
        decoded = f"A dog near {indefinite(f'{colours} {noun}')}."
        assert without_doubted_details(decoded, seeing(), [], "") == f"A dog near {indefinite(noun)}."


@pytest.mark.parametrize(
    ("decoded", "expected"),
    [
        ("A pizza with cheese and cheese.", "A pizza with cheese."),
        ("A pizza with cheese, sauce and cheese.", "A pizza with cheese and sauce."),
        ("A pizza with cheese, next to a corral.", "A pizza with cheese."),
        ("Two pizzas side by side.", "Two pizzas side by side."),
        ("A pizza next to another pizza.", "A pizza next to another pizza."),
        ("A pizza with cheese is uneaten.", "A pizza with cheese is uneaten."),
        ("A pizza next to a corral.", "A pizza."),
        ("A pizza with anchovies.", "A pizza with anchovies."),
    ],
)
def test_an_ending_goes_if_it_repeats_a_noun_or_nothing_knows_its_noun(seeing, decoded, expected):
    seen = seeing(pizza=1, cheese=0.5, sauce=0.5, side=0.5)
    assert without_invented_ending(decoded, seen, [Keyword("anchovies", 0.1)]) == expected
