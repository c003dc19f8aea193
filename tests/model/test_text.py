import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.text.sentences import to_sentence, training_text
from model.text.tokenizer import END, Tokenizer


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


def test_the_callers_spelling_is_restored():
    assert to_sentence("an iphone 1 5 on r 2 d 2", "", ["iPhone 15", "R2D2"]) == "An iPhone 15 on R2D2."
    assert to_sentence("on a desk", "iPhone") == "iPhone on a desk."
    assert to_sentence("grass . it runs", "sks dog, e.g. on") == "sks dog, e.g. on grass. It runs."
