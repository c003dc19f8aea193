"""The dictionary of subjects, a caller's context, and the kinds that go by their parent."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors import safe_open

from unicap.model.contract.facts import Name, Subject
from unicap.model.contract.reply import Keyword
from unicap.model.perception.context import own_phrases
from unicap.model.perception.lookalikes import Lookalikes
from unicap.model.perception.stored import RECOGNITION, read_groups, read_traits, subjects_digest
from unicap.model.perception.subjects import Subjects
from unicap.model.text.context import told_stems, word_runs
from unicap.model.text.english import article
from unicap.model.text.noun_phrases import parse

LISTED = read_groups(RECOGNITION / "subjects.txt")
SUBJECTS, PARENTS = Subjects(LISTED), read_groups(RECOGNITION / "lookalikes.txt")
LOOKALIKES, NOTHING = Lookalikes(PARENTS), frozenset()


def scores_for(*phrases):
    assert set(phrases) <= LISTED.keys()
    return np.array([0.1 * (phrase in phrases) - 1e-6 * row for row, phrase in enumerate(LISTED)], np.float32)


def test_the_vectors_are_those_of_the_lists():
    with safe_open(RECOGNITION / "subjects.safetensors", "np") as stored:
        assert stored.metadata() == {"texts": subjects_digest(RECOGNITION)}
    assert set(LISTED.values()) == {group for group, _ in read_traits(RECOGNITION / "traits.toml")} - {""}


def test_every_subject_keeps_a_fitting_article_with_a_colour():
    for phrase in LISTED:
        for colour in ("orange", "red"):
            text = parse(phrase).described(colour)
            found = re.search(rf"\b(an?) {colour} ", text)
            assert not found or found[1] == article(colour), text
            assert re.sub(r"\ban ", "a ", text.replace(f"{colour} ", "")) == re.sub(
                r"\ban ", "a ", phrase.replace(f"{colour} ", "")
            )


@pytest.mark.parametrize(
    ("word", "broader", "phrase"),
    [
        ("okapi", ("animal",), "an okapi"),
        ("rhinoceros", ("animal",), "a rhinoceros"),
        ("mirrored sunglasses", (), "a pair of mirrored sunglasses"),
        ("bagpipes", (), "bagpipes"),
        ("linguine", ("pasta", "food"), "linguine"),
        ("scone", ("bread", "food"), "a scone"),
    ],
)
def test_a_rare_keyword_gets_its_number(word, broader, phrase):
    assert SUBJECTS.of_keyword(Subject(word, 1, broader), 0.1).phrase == phrase


@pytest.mark.parametrize(
    "context",
    [
        "IMG_2661",
        "IMG_2661.JPG",
        "DCIM/DSC01234.jpg",
        "PXL_20240710_153050172",
        "assets/images/3.webp",
        "白灼虾",
        " ",
    ],
)
def test_a_cameras_name_says_nothing(context):
    assert word_runs(context) == []


@pytest.mark.parametrize(
    ("context", "subject", "phrase"),
    [
        ("recipes/courgette_lemon-risotto2.jpg", "a bowl of risotto", "courgette lemon risotto"),
        ("RoofBinoculars.jpg", "a pair of binoculars", "a pair of Roof Binoculars"),
        ("Instax Mini 9 Camera (Blue) 3.jpg", "an instant camera", "an Instax Mini 9 Camera"),
        ("We bought an ÖRFJÄLL chair for the office.", "an office chair", "an ÖRFJÄLL chair"),
    ],
)
def test_a_noun_phrase_is_taken_letter_for_letter_where_its_noun_fits(seeing, context, subject, phrase):
    def phrases(shown):
        return [
            one.phrase.partition(" ")[2]
            for one in own_phrases(context, SUBJECTS, scores_for(shown), seeing())
        ]

    assert phrase.partition(" ")[2] in phrases(subject)
    assert phrase.partition(" ")[2] not in phrases("a waterfall")


@pytest.mark.parametrize(
    ("chances", "shown"),
    [
        ({"woman": 0.6}, "a dress"),
        ({"person": 0.9}, "a dress"),
        ({}, "a portrait of a woman"),
        ({}, "a marble statue"),
    ],
)
def test_beside_a_face_no_word_of_the_context_is_copied(seeing, chances, shown):
    context = "Ada Lovelace\nAda Lovelace dress"
    assert own_phrases(context, SUBJECTS, scores_for("a dress"), seeing())
    assert own_phrases(context, SUBJECTS, scores_for(shown), seeing(**chances)) == []


@pytest.mark.parametrize(
    ("context", "secret"),
    [
        ("Router\nPassword: marmalade", "marmalade"),
        ("wifi password marmalade.jpg", "marmalade"),
        ("Mail jane.roe@example.com about the router", "roe"),
        ("12 Alder Street, front door", "Alder"),
        ("key wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY", "EXAMPLE"),
        ("Visa 4111 1111 1111 1111 card.jpg", "4111"),
    ],
)
def test_nothing_secret_may_be_copied(context, secret):
    assert secret not in " ".join(word for run in word_runs(context) for word in run)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.text(max_size=60) | st.text("aB é1_-./<>\"'\n%", max_size=40))
def test_only_plain_words_of_the_context_are_copied(context):
    for word in (word for run in word_runs(context) for word in run):
        assert word in context
        assert re.fullmatch(r"[\w'’-]+", word)  # noqa: RUF001
    assert all(stem == stem.lower() for stem in told_stems(context))


@pytest.mark.parametrize(
    ("text", "careful"),
    [
        ("A bowl of blueberries on a table.", "A bowl of berries on a table."),
        ("An almond next to two walnuts.", "A nut next to two nuts."),
        ("Chanterelles growing in moss.", "Mushrooms growing in moss."),
        ("An eastern coral snake is on a rock.", "A snake is on a rock."),
        ("A chestnut horse eating a blueberry muffin.", "A chestnut horse eating a blueberry muffin."),
    ],
)
def test_a_lookalike_gets_its_parent_unless_it_is_named(text, careful):
    assert LOOKALIKES.text(text, NOTHING) == careful
    assert LOOKALIKES.text(text, told_stems(text)) == text


def test_no_lookalike_is_left_among_the_keywords():
    for word, parent in PARENTS.items():
        found = LOOKALIKES.keywords([Name(word, 0.2), Keyword(parent, 0.1)], NOTHING)
        assert [(one.word, one.score) for one in found] == [(parent, 0.2)]
    assert LOOKALIKES.keywords([Name("conker", 0.2)], told_stems("conkers.jpg")) == [Name("conker", 0.2)]
