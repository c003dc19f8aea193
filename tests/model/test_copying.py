import re

import pytest
import torch
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from tests.toys import TEXT, ToyEncoder, toy_bundle, toy_pixels
from unicap.model.contract.errors import OptionError
from unicap.model.contract.facts import Name
from unicap.model.contract.options import Options
from unicap.model.contract.reply import Keyword
from unicap.model.search.generator import Generator
from unicap.model.text.gender import GENDERED
from unicap.model.text.tokenizer import split_words

MODES = st.sampled_from(
    [
        {},
        {"beam_size": 1},
        {"n": 4},
        {"temperature": 2, "top_p": 1, "seed": 0},
        {"prefix": "My", "neutral": True},
    ]
)
KEYWORDS = st.text(st.characters(exclude_categories=["Cs"], exclude_characters=","), min_size=1, max_size=64)
HARD = [
    "2024",
    "Boeing 747",
    "İstanbul",
    "jack-o'-lantern",
    "C++",
    "東京",
    "👩‍🚀",
    "2 12-inch pizzas",
    "e\u0301",
]


@pytest.fixture(scope="module")
def generators():
    bundle = toy_bundle(marks=True)
    return (
        Generator(bundle),
        Generator(bundle, graphed=True),
        Generator(toy_bundle(marks=True), quantized=True),
    )


def captions(generator, keywords=(), count=1, seed=0, **options):
    features = ToyEncoder().encode(toy_pixels(count, seed))
    replies = generator.generate(
        features, [keywords] * count, [Options(**{"max_tokens": 12} | options)] * count
    )
    return [one.caption for reply in replies for one in reply.beams]


def times(keyword, caption):
    """As a whole: between spaces, or before the mark that ends a clause."""
    return len(re.findall(rf"(?<!\S){re.escape(keyword)}(?=\.?(?: |$))", caption))


@settings(max_examples=60)
@given(KEYWORDS, MODES, st.integers(2, 12), st.integers(0, 2))
@example("dog", {}, 12, 0)
@example("a", {"n": 4}, 12, 1)
@example("\\1 </w> <end>", {}, 2, 2)
def test_any_keyword_comes_back_unchanged_and_once(generators, keyword, mode, room, which):
    options = mode | {"keyword": keyword, "max_tokens": room + 2 * ("prefix" in mode)}
    wanted = Options(**options).keyword
    assume(wanted and not set(split_words(keyword)) & set(GENDERED))
    for caption in captions(generators[which], **options):
        assert wanted[0] in caption
        assert "temperature" in mode or times(wanted[0], caption) == 1


@settings(max_examples=15)
@given(
    st.lists(st.sampled_from(HARD), min_size=1, max_size=5, unique=True),
    MODES,
    st.integers(3, 20),
    st.integers(0, 2),
)
def test_several_keywords_each_come_back_once_however_little_room_there_is(
    generators, keywords, mode, room, which
):
    for caption in captions(generators[which], keyword=keywords, max_tokens=room, **mode):
        assert [caption.count(keyword) for keyword in keywords] == [1] * len(keywords)


def test_a_keyword_inside_the_prefix_or_another_keyword_is_not_written_again(generators):
    for caption in captions(
        generators[0], count=4, prefix="Rex,", keyword=["Rex", "York", "New York", "York"]
    ):
        assert [caption.count(word) for word in ("Rex", "York", "New York")] == [1, 1, 1]


def eager_to_copy():
    """A network that points at a keyword token whenever it may, and begins no word of its own in pieces."""
    bundle = toy_bundle(marks=True)
    with torch.no_grad():
        for layer in (bundle.network.copy_query, bundle.network.copy_key):
            layer.weight.mul_(0.1)
            layer.bias.fill_(2)
        bundle.network.output_bias[1:513] -= 30
    return Generator(bundle)


@pytest.mark.parametrize("name", ["Coca-Cola", "7-Eleven", "McDonald's", "The North Face", "東京タワー"])
def test_a_name_is_copied_whole_and_once(name):
    for caption in captions(eager_to_copy(), [Name(name, 1)], count=3, max_tokens=20, temperature=1, seed=0):
        assert caption.count(name) == 1
        assert set(re.findall(r"\w+", caption.replace(name, "").lower())) <= set(TEXT.split())


def test_a_name_that_does_not_fit_is_left_out_whole():
    (caption,) = captions(eager_to_copy(), [Name("Pepsi", 1)], prefix="a red", max_tokens=3)
    assert "Pepsi" in caption or caption.lower().rstrip(".").split()[-1] in TEXT.split()


def test_the_pieces_of_dictionary_words_are_copied_only_in_their_order():
    found = captions(
        eager_to_copy(), [Keyword("toucan", 1), Keyword("kiwi", 1)], count=6, temperature=1, seed=0
    )
    written = {word for caption in found for word in re.findall(r"\w+", caption.lower())}
    assert written - set(TEXT.split()) == {"toucan", "kiwi"}


@pytest.mark.parametrize(
    ("word", "form"), [("bus", "buses"), ("man", "men"), ("knife", "knives"), ("cat", "cats")]
)
def test_avoiding_a_word_avoids_its_plural(word, form):
    generator, keywords = eager_to_copy(), [Keyword(form, 1)]
    assert form in captions(generator, keywords)[0].lower()
    assert form not in captions(generator, keywords, avoid=word)[0].lower()
    with pytest.raises(OptionError, match="both"):
        generator.check(Options(keyword=form, avoid=word))


def test_bans_hold_across_the_start_of_a_keyword_even_if_a_graph_has_no_room_for_them(generators):
    keywords, before = [f"dog {number}" for number in range(5)], TEXT.split()[:14]
    avoid = [f"{word} dog" for word in before]
    plain, graphed = (
        captions(one, count=3, keyword=keywords, avoid=avoid, max_tokens=30) for one in generators[:2]
    )
    assert graphed == plain
    assert not any(phrase in caption.lower() for caption in plain for phrase in avoid)
