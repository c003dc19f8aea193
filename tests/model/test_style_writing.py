import pytest
import torch

from tests.toys import STYLES, ToyEncoder, toy_bundle, toy_pixels
from unicap.model.contract.options import Options
from unicap.model.contract.reply import TextLine
from unicap.model.search.generator import Generator
from unicap.model.text.sentences import to_sentence, training_text
from unicap.model.text.style_writing import StyleWriting
from unicap.model.text.tokenizer import split_words
from unicap.train.styles.copying import Copying, Reading
from unicap.train.styles.spelling import learn_spelling

BRANDS = ("Zorvex", "KalTek", "Big Sky", "Lumora")


def lines(*texts):
    """The first is the tallest."""
    return tuple(
        TextLine(text, (0, at / 9, 1, at / 9 + 0.1 / (at + 1)), 0.99) for at, text in enumerate(texts)
    )


def learned(template, printed):
    fields = [
        {"brand": brand, "BRAND": brand.upper(), "code": f"XR-{100 + 10 * at + len(thing)}", "thing": thing}
        for at, brand in enumerate(BRANDS)
        for thing in ("Mug", "Lamp", "Kettle")
    ]
    readings = [
        Reading(template.format(**one), lines(*(text.format(**one) for text in printed))) for one in fields
    ]
    everyday = {"Mug", "Lamp", "Kettle", "Big", "Sky", "Red"}.__contains__
    return Copying(readings, [one.caption for one in readings], everyday)


@pytest.mark.parametrize(
    "captions",
    [
        [
            "Steel Kettle with LED Light, 1.7L - White",
            "2 12-inch Pizzas | McCain",
            "Box of Grade A Eggs (6 Pack)",
        ],
        ["A dog in New York.", "An iPhone 15 on a U.S. flag!", "A C++ book, 3rd edition."],
        ["just a dog #mood", "coffee & cake"],
        ["FRESH EGGS, 12 FOR $3", "A RED MUG"],
    ],
)
def test_a_styles_captions_survive_the_decoders_lower_case(captions):
    writing = learn_spelling(captions)
    for caption in captions:
        decoded = " ".join(split_words(training_text(caption)))
        written = to_sentence(
            decoded, spellings=writing.spellings, case=writing.case, final_stop=writing.final_stop
        )
        assert written == caption


@pytest.mark.parametrize(
    ("template", "marked"),
    [
        ("{brand} {code} {thing}, 500ml", "^ ~ Mug, 500ml"),
        ("{thing} {code} by {brand}", "Mug ~ by ^"),
        ("Red {brand} {thing} ({code})", "Red ^ Mug ~"),
    ],
)
def test_names_and_codes_are_left_to_the_print_wherever_titles_put_them(template, marked):
    copying = learned(template, ["{brand}", "{thing}", "Model {code}"])
    assert copying.marked(template.format(brand="Big Sky", code="XR-123", thing="Mug")) == marked


def test_known_and_new_brands_are_copied_as_the_titles_would_write_them():
    writing = learned("{brand} {code} {thing}", ["{BRAND}", "{thing}", "{code}"]).added_to(StyleWriting())
    assert writing.printed(lines("MUG", "KALTEK®", "QT-7")) == ("KalTek", "QT-7")
    assert writing.printed(lines("Kaltex")) == ("Kaltex",)
    assert writing.printed(lines("BIG", "SKY")) == ("Big Sky",)
    assert writing.printed(lines("KETTLE", "NORWELL", "since 1999")) == ("Norwell",)
    assert writing.printed(lines("Lamp")) == writing.printed(()) == ()


def test_no_new_brand_is_guessed_where_no_rule_found_the_known_ones():
    writing = learned("{brand} {code} {thing}", ["NYHET", "{brand}"]).added_to(StyleWriting())
    assert writing.printed(lines("Norwell", "XR-5")) == ()
    assert writing.printed(lines("NYHET", "Lumoro")) == ("Lumora",)
    assert not writing.writes_numbers


def test_model_numbers_that_no_picture_shows_are_not_learned():
    copying = Copying([], [f"Kettle K{number}, 2-pack" for number in range(100, 120)], bool)
    assert copying.has_model_numbers
    assert not copying.copies
    assert copying.marked("Kettle K101 2-pack") == "Kettle 2-pack"


def test_captions_that_ignore_the_print_are_not_copying():
    assert not learned("A photo of a {thing}", ["{brand}"]).copies


@pytest.mark.parametrize("keywords", [(), ("KalTek",), ("XR-5", "KalTek", "東京")])
def test_only_the_print_fills_a_mark_and_no_number_is_invented(keywords):
    writing = StyleWriting(
        case="title", final_stop=False, copies_print=True, code_shapes=("A-9",), writes_numbers=False
    )
    bundle = toy_bundle().with_manifest(writing={STYLES[1]: writing})
    with torch.no_grad():
        bundle.network.output_bias[bundle.tokenizer.encode("^ ~ 7")] += 40
    options = [Options(style=STYLES[1], keyword=keywords, max_tokens=8)] * 3
    for reply in Generator(bundle).generate(ToyEncoder().encode(toy_pixels(3)), [[]] * 3, options):
        words = reply.beams[0].caption.split()
        assert sorted(word for word in words if word in keywords) == sorted(keywords)
        assert all(word.isalpha() for word in words if word not in keywords)
