"""Composing, given what was recognised."""

import numpy as np
import pytest

from model.api.reply import Alternative, Keyword, TextLine
from model.compose.colours import colour_shares, is_black_and_white, plain_ground
from model.compose.endings import on_plain_ground, without_invented_ending
from model.compose.graphics import describe_graphic
from model.compose.photos import with_brand, with_landmark, with_maker, with_text
from model.compose.phrases import sentence
from model.compose.ranking import ranked
from model.compose.repairs import repaired
from model.keywords import Name
from model.recognition.goods import GOODS
from model.recognition.proper_name import ProperName
from model.recognition.questions import Answer, View
from model.recognition.tags import Lineage, Tagger
from model.text.capitals import with_capitals

TOWER = ProperName("Eiffel Tower", "the", "tower", "landmark")
PEPSI = ProperName("Pepsi", "", "soft drink", "product")
BIRDS = ("toucan", "hornbill", "macaw", "parrot", "puffin", "cockatoo")
TAGGER = Tagger(
    {
        **dict.fromkeys(BIRDS, Lineage(("bird", "animal"), False)),
        "bird": Lineage(("animal",), False),
        "sunflower": Lineage(("flower", "plant"), False),
    }
)


def large(text, confidence=0.99):
    return [TextLine(text, (0.2, 0.05, 0.8, 0.2), confidence, 40)]


@pytest.mark.parametrize(
    ("decoded", "expected"),
    [
        ("A tall clock tower in a city.", "the Eiffel Tower at night"),
        ("A dog sitting in front of a tower.", "A dog, with the Eiffel Tower in the background"),
        ("A horse standing next to a tower.", "the Eiffel Tower at night"),
    ],
)
def test_a_landmark_keeps_only_what_is_surely_in_front_of_it(seeing, decoded, expected):
    assert with_landmark(decoded, TOWER, "at night", seeing(dog=0.95, horse=0.3)) == expected


@pytest.mark.parametrize(
    ("decoded", "name", "form", "expected"),
    [
        ("A cup on a table.", PEPSI, "a can", "a can of Pepsi"),
        ("A truck on a road.", ProperName("IKEA", "", "shop", "brand"), "", "An IKEA truck on a road."),
        ("A red car on a road.", ProperName("Audi TT", "an", "car", "product"), "", "an Audi TT on a road."),
    ],
)
def test_a_brand_goes_with_what_bears_it(seeing, decoded, name, form, expected):
    bearers = [Answer("a jar of {}", 0.5), Answer("a can of {}", 0.4), Answer("{a} sign", 0.1)]
    assert sentence(with_brand(decoded, name, bearers, form, seeing())) == sentence(expected)


@pytest.mark.parametrize(
    ("decoded", "kind", "expected"),
    [
        ("A red sports car on a road.", "car maker", "A red Acme sports car on a road."),
        ("A t shirt.", "sports team", "an Acme t shirt."),
        ("A cart on a road.", "car maker", ""),
    ],
)
def test_a_maker_is_named_only_before_what_it_makes(decoded, kind, expected):
    assert with_maker(decoded, ProperName("Acme", "", kind, "brand"), GOODS[kind].nouns) == expected


def test_peoples_and_places_get_their_capitals():
    assert (
        with_capitals("A bengal tiger and a turkey on french china.")
        == "A Bengal tiger and a turkey on French china."
    )


def test_a_package_is_quoted_by_its_two_largest_texts(seeing):
    lines = [
        TextLine(text, (0.3, top, 0.7, top + 0.1), 0.99, size)
        for text, top, size in [("Acme", 0.1, 50), ("Net weight", 0.4, 10), ("Green Tea", 0.7, 60)]
    ]
    assert with_text("A box.", lines, "a box", False, seeing()) == 'a box labeled "Acme" and "Green Tea"'


def test_a_sign_is_quoted_as_it_was_read_or_not_at_all(seeing):
    decoded = "A white sign that says stop."
    assert (
        with_text(decoded, large("No Entry"), "a sign", False, seeing()) == 'A white sign reading "No Entry"'
    )
    assert with_text(decoded, large("Mo Entiy", 0.9), "a sign", False, seeing()) == decoded


def test_text_that_happens_to_be_in_a_scene_is_quoted_only_on_request(seeing):
    ways = [with_text("A bus.", large("Route Nine"), "", asked, seeing(bus=0.99)) for asked in (False, True)]
    assert ways == ["A bus.", 'A bus, with the text "Route Nine"']


@pytest.mark.parametrize(
    ("kind", "form", "expected"),
    [
        ("chart", "a pie chart", 'a pie chart titled "Fruit sold"'),
        ("screenshot", "a screenshot of a form", 'a screenshot of a form headed "Fruit sold"'),
        ("document", "a slide", 'a slide titled "Fruit sold"'),
        ("logo", "a logo", 'a logo that reads "Fruit sold"'),
    ],
)
def test_a_graphic_has_its_form_and_its_words_and_never_the_decoders_scene(kind, form, expected):
    view = View(kind, 1, form)
    assert describe_graphic(view, large("Fruit sold"), None, "a man")[0] == expected
    assert describe_graphic(view, (), None, "a man") == [form]


def test_an_ending_stays_only_if_the_head_supports_it(seeing):
    decoded = "A cat sitting on a desk next to a keyboard."
    assert (
        without_invented_ending(decoded, seeing(cat=1, desk=0.5, dining_table=0.6, keyboard=0.9)) == decoded
    )
    assert without_invented_ending(decoded, seeing(cat=1, desk=0.5, dining_table=0.6)) == (
        "A cat sitting on a desk."
    )
    assert without_invented_ending(decoded, seeing(cat=1)) == "A cat."


def test_the_draft_whose_words_are_supported_beats_a_more_fluent_one(seeing):
    drafts = [Alternative("A dog on a couch.", 0.6), Alternative("A dog on a bed.", 0.5)]
    assert ranked(drafts, seeing(dog=0.9, bed=0.9), {}) == drafts[::-1]
    assert ranked(drafts, seeing(dog=0.9, couch=0.9), {}) == drafts


def test_of_two_supported_drafts_the_more_reliable_wins(seeing):
    drafts = [Alternative("A dog on a couch.", 0.6), Alternative("A dog on a bed.", 0.6)]
    for best in drafts:
        reliabilities = {one: 0.9 if one is best else 0.4 for one in drafts}
        assert ranked(drafts, seeing(dog=0.9, bed=0.9, couch=0.9), reliabilities)[0] is best


@pytest.mark.parametrize(
    ("decoded", "keyword", "expected"),
    [
        ("A statue of a stone statue.", "buddha", "A stone statue."),
        ("A bongos on a stand.", "bongos", "Bongos on a stand."),
        ("A group of puffin on a rock.", "puffin", "A group of puffins on a rock."),
        ("A sunflower with flowers in it.", "sunflower", "A sunflower."),
        ("A rhinoceros in a field.", "rhinoceros", "A rhinoceros in a field."),
        ("A cat licking it's paw.", "cat", "A cat licking its paw."),
        ("A red car next to a rear.", "rear", "A red car."),
        ("A cactus with flowers.", "cactus", "A cactus with flowers."),
    ],
)
def test_slips_around_a_rare_word_are_mended(decoded, keyword, expected):
    assert repaired(decoded, keyword, TAGGER) == expected


def test_a_thing_on_a_plain_ground_stands_on_nothing_else(seeing):
    pixels = np.full((224, 224, 3), 255, np.uint8)
    pixels[70:150, 70:150] = (200, 20, 20)
    assert (plain_ground(pixels), plain_ground(pixels[60:160, 60:160] // 2)) == ("white", "")
    assert (list(colour_shares(pixels))[:2], is_black_and_white(pixels)) == (["white", "red"], False)
    assert on_plain_ground("A box sitting on a table.", "white", seeing()) == "A box on a white background."


def test_a_rare_name_gives_way_to_its_parent_unless_it_leads_its_siblings():
    siblings = [Keyword(word, 0.1) for word in BIRDS[1:]]
    assert TAGGER.plainer([Name("toucan", 0.101), *siblings])[0].word == "bird"
    assert TAGGER.plainer([Name("toucan", 0.13), *siblings])[0].word == "toucan"
    assert TAGGER.sure_terms("toucan", [Name("toucan", 0.101), *siblings]) == ["bird", "animal"]


def test_tags_have_broader_terms_and_a_graphic_has_none_of_a_scene(seeing):
    keywords = [Name("toucan", 0.13), *(Keyword(word, 0.1) for word in BIRDS[1:])]
    seen = seeing(bird=0.9, bowl=0.6, banana=0.2)

    def words(view):
        return sorted(tag.word for tag in TAGGER.tags(keywords, seen, view))

    assert words(View("photo", 1, "")) == ["animal", "bird", "bowl", "toucan"]
    assert words(View("chart", 1, "a bar chart")) == ["bar chart", "chart"]
