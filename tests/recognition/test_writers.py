"""The writers, given a picture's facts and the decoder's sentences."""

import pytest

from unicap.model.contract.facts import Answer, Facts, Recognised, Scene, View
from unicap.model.contract.proper_name import ProperName
from unicap.model.contract.reply import Keyword, TextLine
from unicap.model.perception.goods import GOODS
from unicap.model.text.sentences import training_text
from unicap.model.writers.phrases import without_medium

PHOTO = View("photo", 1, "")
TOWER = ProperName("Eiffel Tower", "the", "tower", "landmark")
PEPSI = ProperName("Pepsi", "", "soft drink", "product")
BEARERS = (Answer("a jar of {}", 0.5), Answer("a can of {}", 0.4), Answer("{a} sign", 0.1))


def large(text, confidence=0.99):
    return (TextLine(text, (0.2, 0.05, 0.8, 0.2), confidence, 40),)


@pytest.mark.parametrize(
    ("decoded", "expected", "kept"),
    [
        ("A tall clock tower in a city.", "The Eiffel Tower at night.", ""),
        ("A dog sitting in front of a tower.", "A dog, with the Eiffel Tower in the background.", "A dog"),
        ("A horse standing next to a tower.", "The Eiffel Tower at night.", ""),
    ],
)
def test_a_landmark_keeps_only_what_is_surely_in_front_of_it(drafts, seeing, decoded, expected, kept):
    facts = Facts(
        PHOTO, seeing(dog=0.95, horse=0.3, tower=0.5), name=Recognised(TOWER), scene=Scene("at night")
    )
    (draft,) = drafts(facts, decoded)
    assert (draft.text, draft.decoded, draft.named) == (expected, kept, TOWER)


@pytest.mark.parametrize(
    ("decoded", "name", "form", "expected"),
    [
        ("A cup on a table.", PEPSI, "a can", "A can of Pepsi."),
        ("A truck on a road.", ProperName("IKEA", "", "shop", "brand"), "", "An IKEA truck on a road."),
        ("A red car on a road.", ProperName("Audi TT", "an", "car", "product"), "", "An Audi TT on a road."),
    ],
)
def test_a_brand_goes_with_what_bears_it(drafts, seeing, decoded, name, form, expected):
    facts = Facts(View("photo", 1, form), seeing(car=0.9, road=0.5), name=Recognised(name, bearers=BEARERS))
    assert drafts(facts, decoded)[0].text == expected


@pytest.mark.parametrize(
    ("decoded", "kind", "expected"),
    [
        ("A red sports car.", "car maker", "A red Acme sports car."),
        ("A t shirt.", "sports team", "An Acme t shirt."),
        ("A white t-shirt.", "sports team", "A white Acme T-shirt."),
        ("A blue acme camera.", "camera maker", "A blue Acme camera."),
        ("A cart.", "car maker", "A cart."),
    ],
)
def test_a_maker_is_named_once_and_only_before_what_it_makes(drafts, seeing, decoded, kind, expected):
    name = Recognised(ProperName("Acme", "", kind, "brand"), GOODS[kind].nouns)
    assert drafts(Facts(PHOTO, seeing(), name=name), decoded)[0].text == expected


def test_the_decoders_spelling_is_put_right(drafts, seeing):
    facts = Facts(PHOTO, seeing())
    assert drafts(facts, "A bengal tiger licking it's paw.")[0].text == "A Bengal tiger licking its paw."
    assert training_text("It's a dog on it's side.") == "It's a dog on its side"


@pytest.mark.parametrize(
    ("decoded", "expected"),
    [
        ("A usb hub and a raspberry pi.", "A USB hub and a Raspberry Pi."),
        ("A man in a t-shirt.", "A man in a T-shirt."),
        ("A 3 d printer.", "A 3D printer."),
        ("A 3 d rendering of a circuit board.", "A circuit board."),
    ],
)
def test_abbreviations_are_spelt_and_a_photo_is_never_called_a_rendering(drafts, seeing, decoded, expected):
    facts = Facts(PHOTO, seeing(shirt=0.9), (Keyword("pi", 0.1),))
    assert drafts(facts, decoded)[0].text == expected


def test_a_package_is_quoted_by_its_two_largest_texts(drafts, seeing):
    lines = tuple(
        TextLine(text, (0.3, top, 0.7, top + 0.1), 0.99, size)
        for text, top, size in [("Acme", 0.1, 50), ("Net weight", 0.4, 10), ("Green Tea", 0.7, 60)]
    )
    (draft,) = drafts(Facts(View("photo", 1, "a box"), seeing(), lines=lines), "A box.")
    assert (draft.text, draft.quoted) == ('A box labeled "Acme" and "Green Tea".', ("Acme", "Green Tea"))


def test_a_sign_is_quoted_as_it_was_read_or_not_at_all(drafts, seeing):
    decoded, view = "A white sign that says stop.", View("photo", 1, "a sign")
    found = [
        drafts(Facts(view, seeing(), lines=large(*line)), decoded)[0].text
        for line in (["No Entry"], ["Mo Entiy", 0.9])
    ]
    assert found == ['A white sign reading "No Entry".', decoded]


def test_text_that_happens_to_be_in_a_scene_is_quoted_only_on_request(drafts, seeing):
    facts = Facts(PHOTO, seeing(bus=0.99), lines=large("Route Nine"))
    found = [drafts(facts, "A bus.", read_text=mode)[0].text for mode in ("auto", "always")]
    assert found == ["A bus.", 'A bus, with the text "Route Nine".']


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
        ("A pizza next to a keyboard.", "A pizza."),
        ("A pizza with anchovies.", "A pizza with anchovies."),
        ("A pizza on a white background.", "A pizza on a white background."),
        ("A pizza on a black background.", "A pizza."),
    ],
)
def test_an_ending_stays_only_if_something_supports_it(drafts, seeing, decoded, expected):
    seen = seeing(pizza=1, cheese=0.5, sauce=0.5, side=0.5, background=0.5)
    facts = Facts(PHOTO, seen, (Keyword("anchovies", 0.1),), ground="white")
    assert drafts(facts, decoded)[0].text == expected


def test_the_sentence_whose_words_are_supported_beats_a_more_fluent_one(drafts, seeing):
    beams = ("A dog near a couch.", "A dog near a bed.")
    found = [
        drafts(Facts(PHOTO, seeing(dog=0.9, **{thing: 0.9})), *beams)[0].text for thing in ("couch", "bed")
    ]
    assert tuple(found) == beams


def test_what_follows_a_prefix_is_judged_too(drafts, seeing):
    beams, facts = (
        ("A man with a dog and an elephant.", "A man with a dog."),
        Facts(PHOTO, seeing(person=0.99, man=0.8, dog=0.99)),
    )
    assert drafts(facts, *beams, prefix="A man")[0].text == beams[1]


@pytest.mark.parametrize("caption", ["Rollmops.", "Dogs in the grass.", "A dog.", "Two dogs in the grass."])
def test_the_decoders_words_are_never_taken_for_certain(drafts, seeing, caption):
    facts = Facts(PHOTO, seeing(dog=0.6, grass=0.3))
    assert drafts(facts, caption)[0].reliability < 0.95


@pytest.mark.parametrize(
    ("prefix", "decoded", "expected"),
    [
        ("A pepper grinder", "A pepper grinder next to a vase.", "A pepper grinder."),
        ("A lemon bar", "A lemon bar that has cake on it.", "A lemon bar."),
        ("A lemon bar", "A lemon bar sitting on a table.", "A lemon bar sitting on a table."),
        ("A cake", "A cake next to a vase.", "A cake next to a vase."),
        ("A cake on", "A cake on a corral.", "A cake on a corral."),
        ("a yellow", "a yellow cake next to a corral.", "a yellow cake."),
    ],
)
def test_a_caption_may_end_with_its_prefix_and_never_inside_it(drafts, seeing, prefix, decoded, expected):
    facts = Facts(PHOTO, seeing(cake=0.9, vase=0.9, dining_table=0.9, table=0.5, sitting=0.3))
    assert drafts(facts, decoded, prefix=prefix)[0].text == expected


@pytest.mark.parametrize(
    ("options", "decoded", "expected"),
    [
        ({"keyword": "top"}, "The top of a tall tower.", "The top of the Eiffel Tower."),
        ({"keyword": "Paris"}, "A river in Paris.", "A river in Paris, with the Eiffel Tower in view."),
        ({"prefix": "Clouds over"}, "Clouds over a tower.", "Clouds over the Eiffel Tower."),
    ],
)
def test_the_callers_words_do_not_cost_a_landmark_its_name(drafts, seeing, options, decoded, expected):
    facts = Facts(PHOTO, seeing(tower=0.5), name=Recognised(TOWER))
    assert drafts(facts, decoded, **options)[0].text == expected


@pytest.mark.parametrize(
    ("caption", "subject"),
    [
        ("A black and white drawing of a cat", "a cat"),
        ("Pixel art of a cat", "a cat"),
        ("A man holding an icon of a saint", "a man holding an icon of a saint"),
        ("A wall with art of a bird", "a wall with art of a bird"),
    ],
)
def test_only_the_pictures_own_medium_is_taken_off_its_subject(caption, subject):
    assert without_medium(caption) == subject


@pytest.mark.parametrize("beam", [".", "...", "A"])
def test_a_beam_with_next_to_no_words_is_still_judged(drafts, seeing, beam):
    assert 0 <= drafts(Facts(PHOTO, seeing()), beam)[0].reliability <= 1
