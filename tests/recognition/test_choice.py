"""The choice among the decoder's sentences and the dictionary's guesses."""

import numpy as np
import pytest

from unicap.model.contract.facts import Facts, Name, Subject, View
from unicap.model.contract.guesses import Guess, Guesses, Trait
from unicap.model.contract.reply import Keyword
from unicap.model.text.noun_phrases import stems
from unicap.model.writers.decoder.number import renumbered
from unicap.model.writers.decoder.phrasing import Phrasing
from unicap.model.writers.decoder.signs import PhotoSigns
from unicap.model.writers.judge import Judge
from unicap.model.writers.thresholds import USABLE
from unicap.train.recognition.choice import GRADES, Example, fit_judge, held_out_auc, read_grades


@pytest.fixture
def photo(seeing):
    """Facts in which all the evidence is for one phrase, one colour and one setting."""

    def facts(phrase, group, colour="black", setting="on a white background", subject=None, **more):
        words = {word: 0.6 for word in (colour, *setting.split()) if word in seeing().things.word_rows}
        guesses = Guesses(
            (Guess(phrase, group, 0.13), Guess("a cardboard box", group, 0.07)),
            colours=(Trait(colour, 0.04, 1.0), Trait("pink", -0.02, 0.01)),
            settings={group: (Trait(setting, 0.02, 1.0), Trait("on a bed", -0.02))},
            **more,
        )
        first = Name(subject.word, 0.1) if subject else Keyword(phrase.split()[-1], 0.12)
        return Facts(View("photo", 1, ""), seeing(**words), (first,), subject, guesses=guesses)

    return facts


@pytest.mark.parametrize(
    ("phrase", "group", "setting", "fullest", "is_worth_the_risk"),
    [
        ("a pair of sunglasses", "clothing", "on a table", "A pair of black sunglasses on a table.", False),
        ("an old television", "thing", "on a shelf", "An old black television on a shelf.", False),
        ("a man wearing a hat", "people", "under a hat", "A man wearing a black hat.", True),
        ("a bowl of soup", "food", "on a plate", "A bowl of soup.", True),
        ("a sunrise", "scenery", "at sunset", "A sunrise.", True),
        ("a beetle", "animal", "seen up close", "A close-up of a beetle.", True),
    ],
)
def test_a_clear_guess_beats_a_garbled_sentence(
    drafts, photo, phrase, group, setting, fullest, is_worth_the_risk
):
    facts, garbled = photo(phrase, group, setting=setting), "A lard with a lard."
    assert drafts(facts, garbled)[0].text == (fullest if is_worth_the_risk else f"{phrase.capitalize()}.")
    phrasing = Phrasing(facts.guesses, PhotoSigns(facts, [garbled]), Judge.shipped(), bool, garbled)
    assert f"{[*phrasing.ways(facts.guesses.nearest[0])][-1].text.capitalize()}." == fullest


@pytest.mark.parametrize(
    ("phrase", "said", "expected"),
    [
        ("a pair of binoculars", "A red and black binoculars.", "A pair of red and black binoculars."),
        ("jumper wires", "A red wires.", "Red wires."),
        ("a spatula", "Three spatula sitting on a table.", "Three spatulas sitting on a table."),
        ("a spatula", "Two men and a spatula.", "Two men and a spatula."),
        ("a pair of skis", "A man with skis on a hill.", "A man with skis on a hill."),
        ("a cactus", "A cactus in a pot.", "A cactus in a pot."),
    ],
)
def test_the_decoders_noun_gets_the_dictionarys_number(photo, phrase, said, expected):
    assert renumbered(said, photo(phrase, "thing")) == expected


def test_only_a_well_supported_caption_is_spared_review(drafts, photo):
    best, *others = drafts(photo("a pair of sunglasses", "clothing"), "A lard.")
    assert USABLE < best.usable <= best.reliability < 1
    assert others
    assert all(one.usable < USABLE for one in others)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "A black jacket worn by a man."),
        ({"neutral": True}, "A black jacket."),
        ({"avoid": "black"}, "A jacket worn by a man."),
        ({"max_tokens": 3}, "A black jacket."),
        ({"keyword": "lard"}, "A lard."),
        ({"prefix": "A lard"}, "A lard."),
    ],
)
def test_every_candidate_keeps_to_the_options(drafts, photo, options, expected):
    found = drafts(photo("a jacket", "clothing", setting="worn by a man"), "A lard.", **options)
    assert found[0].text == expected
    assert len(found) == 1 or not options.keys() & {"keyword", "prefix"}


def test_a_word_that_the_bundles_owner_added_is_said(drafts, photo):
    for is_added in (False, True):
        facts = photo("a croissant", "food", subject=Subject("kouign-amann", 0.3, (), is_added))
        assert ("kouign-amann" in drafts(facts, "A kouign-amann on a plate.")[0].text) == is_added


@pytest.mark.parametrize(("score", "is_said"), [(0.14, True), (0.1, False)])
def test_a_name_in_the_context_is_said_only_if_it_fits(drafts, photo, score, is_said):
    facts = photo("a temple", "building", "gold", label=Guess("Kinkakuji", "", score, "context"))
    assert drafts(facts, "A lard.")[0].text.endswith(" (Kinkakuji).") == is_said


@pytest.mark.parametrize(("score", "is_said"), [(0.15, True), (0.11, False)])
def test_the_contexts_own_phrase_is_said_if_it_fits_better_than_any_listed(drafts, photo, score, is_said):
    facts = photo(
        "a pot pie",
        "food",
        named=(Guess("a winter chicken pie", "food", score, "context"),),
        told=frozenset(stems("winter chicken pie")),
    )
    assert ("winter chicken pie" in drafts(facts, "A pie.")[0].text) == is_said


def test_the_fit_finds_the_sign_that_matters():
    rng = np.random.default_rng(0)
    found = [
        Example("setting", f"repo{row % 20}", luck < 1 / (1 + np.exp(1 - 2 * a)), {"a": a, "b": b})
        for row, (a, b, luck) in enumerate(zip(*rng.normal(size=(2, 2000)), rng.random(2000), strict=True))
    ]
    assert fit_judge(found).root["setting"] == pytest.approx({"a": 2, "b": 0, "bias": -1}, abs=0.25)
    assert held_out_auc(found, "setting") == pytest.approx(0.87, abs=0.03)


def test_each_graded_photo_is_listed_once():
    sources = [(one.repo, one.path) for one in read_grades(GRADES)]
    assert len(set(sources)) == len(sources) > 400


@pytest.mark.parametrize(
    ("decoded", "borrowed"),
    [
        ("A bird on a branch.", True),
        ("A man in a red shirt.", False),
        ("A cat on its back.", False),
        ("A bird with a worm.", False),
    ],
)
def test_a_guess_borrows_only_a_place_from_the_decoder(photo, decoded, borrowed):
    facts = photo("a toucan", "animal")
    phrasing = Phrasing(facts.guesses, PhotoSigns(facts, [decoded]), Judge.shipped(), lambda _: True, decoded)
    assert any(way.has_decoders_place for way in phrasing.ways(facts.guesses.nearest[0])) == borrowed
