"""The real reader, and the choice of a picture's main line."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from tests.recognition.drawings import bar_chart, sign_in_page, write
from unicap.model.contract.reply import TextLine
from unicap.model.perception.text.headline import blocks, headline, labels
from unicap.model.perception.text.layout import trained_layout
from unicap.model.perception.text.networks import without_subnormals, worst_doubt
from unicap.model.perception.text.reader import TextReader, whole_columns
from unicap.model.perception.text.spelling import seems_misread


@pytest.fixture(scope="module")
def read():
    reader = TextReader()
    return lambda image: reader.read(np.asarray(image))


def line(text, top, size=10, left=0.1, confidence=0.99):
    box = (left, top, left + len(text) * size / 1500, top + size / 400)
    return TextLine(text, box, confidence, size)


BODY = [line(f"Some small print, part {word}.", 0.4 + at / 15) for at, word in enumerate("abcdefg")]


def test_lines_come_from_the_top_down_with_their_boxes(read):
    lines = read(bar_chart())
    assert lines[0].text == "Sales by region"
    assert lines[0].box == pytest.approx((0.35, 0.04, 0.65, 0.11), abs=0.03)
    assert {one.text for one in lines} >= {"North", "South", "East", "West"}


@pytest.mark.parametrize("heading", ["Sign in to your account", "Order 66 of 2024", "What's new?"])
def test_a_pages_heading_is_its_headline_exactly_as_printed(read, heading):
    (title,) = (
        one for one in trained_layout().blocks(read(sign_in_page(heading)), "screen") if one.role == "title"
    )
    assert title.text == heading


@pytest.mark.parametrize("angle", [90, 270])
def test_text_that_runs_up_or_down_is_read_and_is_no_headline(read, angle):
    write(ImageDraw.Draw(image := Image.new("RGB", (400, 200), "white")), (40, 80), "Yearly rainfall", 36)
    lines = read(image.rotate(angle, expand=True))
    assert ([one.text for one in lines], headline(lines)) == (["Yearly rainfall"], None)


def box(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom]]


def test_only_the_touching_pieces_of_a_vertical_line_are_made_one():
    apart = [box(10, 300, 30, 360), box(40, 100, 60, 200), box(100, 10, 200, 30), box(100, 31, 200, 51)]
    pieces = [box(10, 95, 30, 150), box(11, 50, 31, 100), box(10, 153, 30, 220)]
    found = whole_columns(np.array(pieces + apart, np.float32))
    assert sorted(found.tolist()) == sorted([*apart, box(10, 50, 31, 220)])


@pytest.mark.parametrize(
    ("middle", "doubt"),
    [
        ([0.6, 0.4, 0, 0, 0], 0),  # The first letter lasts a place longer.
        ([0.4, 0.6, 0, 0, 0], 0),
        ([0.6, 0, 0, 0, 0.4], 0),  # A space.
        ([0.6, 0, 0, 0.4, 0], 0.4),  # A letter may have been passed over.
        ([0.3, 0, 0, 0.7, 0], 0.3),  # It may not be there.
    ],
)
def test_a_lines_doubt_is_the_chance_of_another_spelling(middle, doubt):
    assert worst_doubt(np.array([[0, 1, 0, 0, 0], middle, [0, 0, 1, 0, 0]])) == pytest.approx(doubt)


@pytest.mark.parametrize("size", [(1, 1), (1600, 1), (2, 1600), (300, 200)])
def test_a_picture_of_any_shape_without_text_has_no_lines(read, size):
    assert read(Image.new("RGB", size, "teal")) == ()


def test_of_a_dense_page_only_so_much_is_read_and_the_heading_is_in_it(read):
    draw = ImageDraw.Draw(image := Image.new("RGB", (700, 900), "white"))
    write(draw, (40, 20), "Terms of service", 36)
    for row in range(36):
        write(draw, (40, 90 + 22 * row), f"Clause {row} says much the same as the one before it did.", 15)
    lines = read(image)
    assert lines[0].text == "Terms of service"
    assert 3 < len(lines) < 20


def test_a_heading_over_two_lines_is_one_headline():
    lines = [line("How we cut our", 0.1, 30), line("build times", 0.18, 30), *BODY]
    assert headline(lines).text == "How we cut our build times"


@pytest.mark.parametrize(
    "after",
    [
        [],
        [
            "(select all of the answers that apply to you and to",
            "any of the others on your team at this time of year)",
        ],
    ],
)
def test_a_title_no_larger_than_the_labels_is_quoted_to_the_end_of_its_sentence(after):
    texts = ["How often does your team release a", "new version of its software?", *after]
    lines = [line(text, 0.03 + at * 0.027) for at, text in enumerate(texts)]
    assert headline([*lines, *BODY]).text == " ".join(texts[:2])


@pytest.mark.parametrize(
    "unfit",
    [
        line("Smudged heading", 0.05, 40, confidence=0.7),
        line("https://example.org/docs", 0.05, 40),
        line("12:45 100%", 0.05, 40),
    ],
)
def test_doubtful_lines_addresses_and_numbers_are_passed_over(unfit):
    assert headline([unfit, line("Release notes", 0.25, 24), *BODY]).text == "Release notes"


def test_a_menu_is_no_title():
    menu = [line(word, 0.02, 12, 0.1 + at / 5) for at, word in enumerate(["File", "Edit", "View", "Help"])]
    assert [one.role for one in trained_layout().blocks([*menu, *BODY], "screen")[:4]] == ["tab"] * 4


def test_labels_do_not_repeat_each_other():
    lines = [line(text, at / 10) for at, text in enumerate(["Load balancer", "Server 1", "Server 2", "a=b"])]
    assert labels(lines, 4) == ["Load balancer", "Server 1"]


FRACTIONS = st.floats(0, 0.9)
LINES = st.builds(
    line,
    st.text(min_size=1, max_size=40).map(lambda text: " ".join(text.split())).filter(bool),
    FRACTIONS,
    st.sampled_from([0, 8, 12, 30]),
    FRACTIONS,
    st.floats(0.6, 1),
)


@given(st.lists(LINES | st.sampled_from(BODY), max_size=14), st.booleans())
def test_whatever_is_quoted_was_read(lines, on_page):
    main, everything = headline(lines, on_page), " ".join(one.text for one in lines)
    quotes = [*labels(blocks(lines, on_page), 3), main.text if main else ""]
    assert all(word in everything for quote in quotes for word in quote.split())


@given(st.lists(st.floats(width=32, allow_nan=False)))
def test_only_subnormal_weights_are_zeroed(values):
    weights = np.array(values, np.float32)
    kept = without_subnormals(weights)
    assert kept.dtype == np.float32
    assert kept.tolist() == [value if abs(value) >= 2**-126 else 0 for value in weights.tolist()]


def test_lines_that_are_read_side_by_side_come_out_as_they_do_in_turn(read):
    assert TextReader(3).read(np.asarray(page := sign_in_page("Welcome back"))) == read(page)


@pytest.mark.parametrize(
    ("printed", "misread"),
    [
        ("Technical", "Technicai"),
        ("Inventory", "Invehtory"),
        ("Queue", "Queve"),
        ("ServiceAmbassador", "erviceAmbassador"),
    ],
)
def test_a_slip_of_the_reader_is_told_from_the_word(printed, misread):
    assert (seems_misread(printed), seems_misread(misread)) == (False, True)


@pytest.mark.parametrize(
    "text",
    [
        "Kubernetes",
        "SQLite",
        "OAuth",
        "XGBoost",
        "Locale",
        "Dipodomys merriami",
        "REST APIs",
        "Benachrichtigung",
        "数据库",
    ],
)
def test_a_word_that_is_only_unknown_is_no_slip(text):
    assert not seems_misread(text)
