import re
from random import Random

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.train.conftest import write_wordnet
from unicap.model.bundle.dictionary import Dictionary
from unicap.model.contract.errors import DataError
from unicap.train.data.filters import dangles, screened, stutters
from unicap.train.keywords.dictionary import choose_words, describe_words
from unicap.train.keywords.marks import Marker
from unicap.train.keywords.phrases import Phrases
from unicap.train.keywords.wordnet import WordNet
from unicap.train.recipe import Words
from unicap.train.sources import Sample, Skipped
from unicap.train.text_only.nearest import Nearest

WORDS = ("bird", "toucan", "owl", "killer whale", "branch", "bath", "sit")


@pytest.fixture(scope="module")
def wordnet(tmp_path_factory):
    return WordNet(write_wordnet(tmp_path_factory.mktemp("wordnet")))


@pytest.fixture(scope="module")
def marker(wordnet):
    return Marker(Dictionary(WORDS, np.eye(len(WORDS), dtype="f4"), np.zeros(len(WORDS), "f4")), wordnet)


def test_lists_of_things_lose_their_people_slurs_and_ideas(wordnet, tmp_path):
    (tmp_path / "plain.txt").write_text("bird\nsit\nkiller\n")
    (tmp_path / "a.txt").write_text("toucan\nKiller whale, orca\nbaker\ncracker\nfreedom\nowl\n")
    (tmp_path / "b.txt").write_text("owl\n")
    config = Words(
        lists=[tmp_path / "plain.txt"], things=[tmp_path / "a.txt", tmp_path / "b.txt"], prior=0.01
    )
    words = choose_words(config, wordnet)
    assert words == ["bird", "sit", "owl", "toucan", "killer whale"]
    traits = describe_words(words, config, wordnet, ["Two birds sit."])
    assert traits.things.tolist() == [True, False, True, True, True]
    assert traits.everyday.tolist() == [True, True, False, False, False]
    assert (traits.priors < 0).tolist() == [False, False, False, True, True]


def test_a_folder_that_is_not_wordnet_is_refused(tmp_path):
    with pytest.raises(DataError, match=r"data\.noun"):
        WordNet(tmp_path)
    (tmp_path / "data.noun").write_text("some words\n")
    with pytest.raises(DataError, match="WordNet 3"):
        WordNet(tmp_path)


@given(st.integers(0, 9999), st.lists(st.integers(0, len(WORDS) - 1), max_size=3))
def test_a_marked_word_is_in_its_caption_with_the_right_article(marker, seed, keywords):
    marked = marker.mark("A bird on a branch by a bird bath, and two birds", keywords, Random(seed))
    assert WORDS[marked.entry] in marked.caption
    assert marked.caption.endswith("a bird bath, and two birds") or WORDS[marked.entry] == "bath"
    assert not re.search(r"\ba owl|\ban [^o]", marked.caption)


def test_a_general_noun_gives_way_to_its_kinds_and_most_often_to_the_retrieved_one(marker):
    captions = [
        marker.mark("A bird flies.", [WORDS.index("owl")], Random(seed)).caption for seed in range(60)
    ]
    assert "a toucan flies." in captions
    assert max(captions, key=captions.count) == "an owl flies."
    assert marker.mark("Nothing here.", [0], Random(0)) is None


def test_the_longest_entry_is_found_and_plurals_are_known():
    found = Phrases(["dog", "hot dog", "bun"]).find("a hot dog, buns and a dog")
    assert [(one.entry, one.plural, one.following) for one in found] == [
        (1, False, ","),
        (2, True, "and"),
        (0, False, ""),
    ]


def test_cleaning_drops_stutters_and_broken_ends_and_lists_them():
    sound = ["A man in a hat and a boy in a cap.", "room 1 1 is what she is sitting on"]
    faulty = [
        "a a dog",
        "a wooden cabinet with a wooden cabinet",
        "a portrait with a",
        "travel, communication,",
    ]
    assert [stutters(text) or dangles(text) for text in sound + faulty] == [False] * 2 + [True] * 4
    samples = [Sample(text, (text,), None) for text in sound + faulty]
    kept = list(screened(samples, True, re.compile("^[Aa] ")))
    assert [isinstance(one, Skipped) for one in kept] == [False, True, True, True]


def test_an_item_that_matches_everything_is_not_everyones_nearest():
    queries = torch.eye(12)
    vectors = torch.cat([0.7 * queries[:2], torch.full((1, 12), 0.8)])
    assert Nearest(["first", "second", "hub"], vectors, queries).find(queries[:2], 1) == [
        ["first"],
        ["second"],
    ]
