import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unicap.model.text.courtesy import without_insults
from unicap.model.text.english import indefinite, plural
from unicap.model.text.sentences import Verbatim, spelling_key, to_sentence, training_text
from unicap.model.text.tokenizer import END, Tokenizer


@pytest.fixture(scope="module")
def full():
    return Tokenizer()


@pytest.fixture(scope="module")
def trimmed(full):
    return full.trimmed(["a dog on the beach"], 600)


def assert_equals_open_clip(tokenizer, texts):
    from open_clip.tokenizer import SimpleTokenizer

    reference = SimpleTokenizer()
    for text in texts:
        assert [token - 1 for token in tokenizer.encode(text)] == reference.encode(text), text


def test_the_encoding_is_clips(full):
    assert_equals_open_clip(full, ["A Toucan's 1,024 crêpes; mississippi!!", "東京 tower 🗼", "aaaaaaa"])


def test_the_encoding_is_clips_on_real_captions(full, shared_data):
    with gzip.open(shared_data / "text" / "coco.txt.gz", "rt") as file:
        assert_equals_open_clip(full, file.read().splitlines()[::60])


@given(st.text(st.characters(categories=["Ll", "Lo", "Nd", "Po", "So"]), max_size=30))
def test_a_trimmed_vocabulary_spells_anything(full, trimmed, text):
    assert END not in trimmed.encode(text)
    assert trimmed.decode(trimmed.encode(text)) == full.decode(full.encode(text))


@pytest.mark.parametrize(
    "sentence",
    [
        "A man's t-shirt, size 42.",
        "A clock at 10:30 on 5th street.",
        'A sign that says "stop" (in red).',
        "Look! I see 1,000 crêpes.",
        "Grade A eggs and vitamin A in an egg.",
        "An hour with a unicorn and an 18-wheeler.",
        "A 3.5-inch disk for $20, at 50% off.",
        "A black/white photo from the 1950s.",
    ],
)
def test_sentences_survive_the_round_trip(trimmed, sentence):
    assert to_sentence(trimmed.decode(trimmed.encode(training_text(sentence)))) == sentence


@given(st.lists(st.integers(0, 512), max_size=12))
def test_any_tokens_decode_to_text_that_encodes_to_the_same_words(trimmed, tokens):
    text = trimmed.decode(tokens)
    assert text.isprintable()
    assert trimmed.decode(trimmed.encode(text)) == text.lower()


def test_a_caption_that_was_cut_short_loses_its_dangling_words():
    assert to_sentence("a dog playing with a") == "A dog playing."


def test_known_spellings_are_restored():
    known = {spelling_key(text): text for text in ("iPhone", "R2D2", "jack-o'-lantern", "2 12-inch")}
    decoded = "iphone 1 5 on r 2 d 2 , a jack - o '- lantern and 2 1 2 - inch pizzas"
    assert (
        to_sentence(decoded, spellings=known) == "iPhone 15 on R2D2, a jack-o'-lantern and 2 12-inch pizzas."
    )


@pytest.mark.parametrize(
    "text", ["2 12-inch pizzas", "Grade A eggs", "Rooms 10 20 30", "Plan B is 1,000 3-way taps"]
)
def test_text_that_is_already_written_is_left_alone(text):
    assert to_sentence(text) == f"{text}."


@given(
    st.text(min_size=1),
    st.sampled_from(["", "a", "grade a", "7", "the dog -", "( i"]),
    st.sampled_from(["", "7", "th", "- inch"]),
)
def test_no_rule_changes_verbatim_text_or_joins_it_to_a_word(text, before, after):
    assert f" {text} " in f" {to_sentence(before, Verbatim(text), after, final_stop=False)} "


def test_the_words_around_verbatim_text_suit_it():
    assert to_sentence(Verbatim("sks dog, e.g. on"), "grass . it runs") == "sks dog, e.g. on grass. It runs."
    assert (
        to_sentence("a", Verbatim("SUV"), "'s door at the", Verbatim("The Shard"))
        == "An SUV's door at The Shard."
    )
    assert to_sentence("a", Verbatim("two dogs"), "at", Verbatim("Yahoo!")) == "two dogs at Yahoo!"


def test_plurals_and_articles():
    assert [*map(plural, ["bus", "old man", "knife", "sheep", "dogs"])] == [
        "buses",
        "old men",
        "knives",
        "sheep",
        "dogs",
    ]
    for phrase in ("an hour", "a unicorn", "an umbrella", "an x-ray", "a NASA van", "an 1800s map", "a 180"):
        assert indefinite(phrase.partition(" ")[2]) == phrase


@pytest.mark.parametrize(
    "marked",
    [
        "a [dead] man riding a bad wave on a gloomy day",
        "a group of [stupid] people near an ugly building",
        "a [stupid] group of tennis players",
        "a [very] [ugly] [and] [fat] young woman with a dead tree",
        "a [crazy] [looking] boy with an [ugly] face and dirty hands",
        "a man [is] [dead] on a couch that is dirty",
        "a woman [looks] [like] [a] [monkey] near a cat",
        "a cat like a monkey and a man with a monkey",
        "a dirty plate and a bad view of people",
        "a dead tree standing behind children",
    ],
)
def test_a_person_is_never_insulted_but_things_may_be(marked):
    said, polite = marked.replace("[", "").replace("]", ""), [w for w in marked.split() if w[0] != "["]
    assert without_insults([said]) == polite


def test_a_callers_own_words_stay_but_are_not_insulted():
    assert without_insults(["a", Verbatim("dead"), "man and stupid", Verbatim("Zoë")]) == [
        "a",
        "dead",
        "man",
        "and",
        "Zoë",
    ]
