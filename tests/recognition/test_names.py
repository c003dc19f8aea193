"""When a name is believed, and the lists that names come from."""

import json
from collections import Counter
from typing import get_args

import pytest

from unicap.model.contract.errors import DataError
from unicap.model.contract.facts import View
from unicap.model.contract.proper_name import Group, ProperName
from unicap.model.contract.reply import TextLine
from unicap.model.contract.sight import Match
from unicap.model.perception.names import recognise, recognise_maker
from unicap.model.perception.stored import RECOGNITION, read_names, texts_digest
from unicap.train.keywords.new_words import read_entries

NAMES = read_names(RECOGNITION / "names")
LISTED = {name.name: (name, standing) for name, standing in NAMES}
PHOTO, LOGO = View("photo", 1, ""), View("logo", 1, "a logo")
OBSCURE = ProperName("Zorbex", "", "brand", "brand")


def match(name, score, lead):
    return Match(*LISTED.get(name, (OBSCURE, "obscure")), score, lead)


def named(matches, view=PHOTO, *texts):
    lines = [TextLine(text, (0.2, at / 3, 0.8, at / 3 + 0.1), 0.99, 30) for at, text in enumerate(texts)]
    found = recognise([*matches, match("Stonehenge", 0.04, -0.05)], view, lines)
    return found and found.name.name


def test_there_are_thousands_of_names_each_once_and_with_its_facts():
    assert len(NAMES) >= 5000
    assert Counter(name.name.casefold() for name, _ in NAMES).most_common(1)[0][1] == 1
    assert {name.article for name, _ in NAMES} == {"", "the", "a", "an"}
    assert {name.group for name, _ in NAMES} == set(get_args(Group))
    assert all(name.kind and name.name == name.name.strip() for name, _ in NAMES)


def test_the_stored_vectors_are_those_of_the_listed_texts():
    stored = json.loads((RECOGNITION / "manifest.json").read_bytes())["texts_sha256"]
    assert stored == texts_digest(RECOGNITION), "run: python -m train.recognition vectors"


def test_a_landmark_has_to_fit_better_than_ordinary_words():
    assert named([match("Eiffel Tower", 0.15, 0.05)]) == "Eiffel Tower"
    assert named([match("Eiffel Tower", 0.15, -0.01)]) is None
    assert named([match("Eiffel Tower", 0.09, 0.05)]) is None


def test_two_brands_that_tie_are_told_apart_by_print_or_not_at_all():
    tie = [match("Coca-Cola", 0.1, 0.02), match("Pepsi", 0.099, 0.019)]
    assert (named(tie), named(tie, PHOTO, "PEPSI")) == (None, "Pepsi")


def test_a_maker_has_to_be_well_ahead_of_the_next():
    best = match("Hyundai", 0.1, 0.03)
    assert recognise_maker(best, match("Kia", 0.06, -0.01)).name.name == "Hyundai"
    assert recognise_maker(best, match("Kia", 0.09, 0.02)) is None


def test_the_decoders_word_breaks_a_tie_between_neighbours():
    tie = [match("Palace of Westminster", 0.14, 0.06), match("Big Ben", 0.135, 0.055)]
    found = [recognise(tie, PHOTO, (), text).name.name for text in ("A river.", "A tall clock tower.")]
    assert found == ["Palace of Westminster", "Big Ben"]


def test_food_is_named_in_its_package_and_not_on_a_plate():
    likely = [match("Hobnobs", 0.13, 0.04)]
    assert (named(likely), named(likely, View("photo", 1, "a package"))) == (None, "Hobnobs")


@pytest.mark.parametrize("name", ["Eiffel Tower", "Taj Mahal", "Golden Gate Bridge"])
def test_a_landmark_that_the_decoder_wrote_is_a_proper_name_even_below_its_bar(name):
    assert recognise([match(name, 0.1, 0)], PHOTO, (), f"A {name.lower()} at night.").name.name == name


def test_an_obscure_brand_has_to_be_printed_whole():
    likely = [match("Zorbex", 0.12, 0.03)]
    assert named(likely) is None
    assert named(likely, PHOTO, "Zorbex Street") is None
    assert named(likely, PHOTO, "ZORBEX") == "Zorbex"


def test_a_logo_that_spells_something_else_is_not_its_look_alike():
    likely = [match("Pepsi", 0.11, 0.02)]
    assert (named(likely, LOGO), named(likely, LOGO, "Pipsqueak")) == ("Pepsi", None)


@pytest.mark.parametrize("view", [View("screenshot", 1, "a screenshot"), View("photo", 1, "a road sign")])
def test_a_page_or_a_signpost_that_mentions_a_place_is_not_that_place(view):
    assert named([match("Eiffel Tower", 0.2, 0.1)], view, "Eiffel Tower") is None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_added_names_take_an_article_and_a_kind(tmp_path, encoding):
    text = "quokka, setonix\r\n\r\nÅby Tower | The | Tower\r\nFizzo\t\tsoft drink\r\nlamp\t\t\r\n"
    (path := tmp_path / "words.txt").write_bytes(text.encode(encoding))
    assert read_entries(path) == [
        "quokka",
        ProperName("Åby Tower", "the", "tower", "landmark"),
        ProperName("Fizzo", "", "soft drink", "product"),
        "lamp",
    ]


@pytest.mark.parametrize("line", ["Fizzo | drink", "Fizzo | some | drink", "| the | tower", "A | a | b | c"])
def test_a_name_with_faulty_facts_is_refused_by_its_line(tmp_path, line):
    (path := tmp_path / "words.txt").write_text(f"quokka\n{line}\n")
    with pytest.raises(DataError, match="line 2"):
        read_entries(path)
