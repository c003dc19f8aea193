"""Sentences from lines, through the trained roles."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.graphics.lines import COUNTRIES, NODES, SCALE, YEARS, at, upward
from unicap.model.contract.graphic import Graphic, Marks, Topic
from unicap.model.perception.forms import read_forms
from unicap.model.perception.text.layout import trained_layout
from unicap.model.perception.topics import read_topics
from unicap.model.text.gender import GENDERED
from unicap.model.text.secrets import holds_secret
from unicap.model.writers.thresholds import USABLE

TITLE = at("Fruit sold in the last year", 0.5, 0.06, 26)
CHILE = (0.35, 0.2, 0.49, 0.86)


@pytest.mark.parametrize(
    ("form", "word"),
    [
        ("a pie chart", "titled"),
        ("a screenshot of a form", "headed"),
        ("a slide", "titled"),
        ("a logo", "that reads"),
    ],
)
def test_a_graphic_has_its_form_and_its_words_and_never_the_decoders_scene(write, form, word):
    assert write(form, [TITLE]).text == f'{form.capitalize()} {word} "{TITLE.text}".'
    assert write(form).text == f"{form.capitalize()}."


def test_a_chart_with_no_title_is_about_its_axes(write):
    assert write("a bar chart", [upward("Population (millions)"), *SCALE, *COUNTRIES]).text.startswith(
        "A bar chart of Population (millions), for categories such as "
    )
    lines = [upward("Rainfall (mm)"), *SCALE, *YEARS, at("Year", 0.53, 0.96)]
    assert write("a line chart", lines).text == "A line chart of Rainfall (mm) against Year."


@pytest.mark.parametrize(
    ("form", "side", "expected"),
    [
        ("a histogram", [upward("count")], "A histogram of the distribution of height."),
        ("a density plot", [], "A density plot of the distribution of height."),
        ("a scatter plot", [], "A scatter plot of values against height."),
        (
            "a scatter plot",
            [replace(upward("weight"), box=(0, 0.43, 0.03, 0.53))],
            "A scatter plot of weight against height.",
        ),
    ],
)
def test_a_chart_is_about_its_foot_where_its_side_tells_nothing(write, form, side, expected):
    foot = [at(str(150 + 10 * step), 0.15 + 0.25 * step, 0.89, 11) for step in range(4)]
    assert write(form, [*side, *SCALE, *foot, at("height", 0.53, 0.96)]).text == expected


def test_the_tallest_bar_is_named_only_by_a_clear_label_right_under_it(write):
    def caption(labels):
        return write("a bar chart", [TITLE, *SCALE, *labels], Graphic(marks=Marks(column=CHILE))).text

    assert caption(COUNTRIES).endswith(', where the tallest bar is "Chile".')
    others = [one for one in COUNTRIES if one.text != "Chile"]
    for labels in (
        others,
        [*others, at("Chile", 0.42, 0.89, 11, 0.8)],
        [*others, at("Chile", 0.49, 0.89, 11)],
    ):
        assert "tallest" not in caption(labels)


def test_a_line_rises_only_on_a_scale_that_counts_upward(write):
    ranks = [at(str(step), 0.08, 0.15 * step, 11) for step in range(1, 6)]
    captions = [
        write("a line chart", [TITLE, *scale], Graphic(marks=Marks(direction=1))).text
        for scale in (SCALE, ranks, [])
    ]
    assert ["rising" in one for one in captions] == [True, False, False]


def test_a_diagram_names_its_subject_and_its_parts(write):
    caption = write("a diagram", NODES, Graphic((Topic("diagram", "caching", 1),))).text
    assert caption.startswith("A diagram of caching, showing ")
    assert all(node.text in caption for node in NODES)
    row = [at(text, 0.17 + 0.33 * step, 0.5) for step, text in enumerate(["Novice", "Learner", "Expert"])]
    assert write("a diagram", row).text == "A diagram that runs from Novice through Learner to Expert."


def test_a_screen_is_named_by_its_sort_its_program_and_its_language(write):
    topics = (
        Topic("screen", "a sign-in page", 1),
        Topic("program", "GitHub", 1),
        Topic("language", "Arabic", 1),
    )
    assert write("a screenshot of a form", (), Graphic(topics)).text == (
        "An Arabic-language screenshot of a sign-in page in GitHub."
    )
    assert write("a screenshot of a form", (), Graphic(topics), avoid=["arabic"]).text == "A screenshot."


def test_a_screens_highlighted_text_is_said(write):
    caption = write("a screenshot", [TITLE, *NODES], Graphic(framed=(NODES[2].box,))).text
    assert caption == f'A screenshot headed "{TITLE.text}", with "Cache" highlighted.'


def test_a_terminal_has_its_command(write):
    lines = [at("ana@box:~$ git status", 0.2, 0.1), at("On branch main", 0.15, 0.15)]
    assert write("a screenshot of a terminal", lines).text.endswith(' running the command "git status".')


def test_a_meme_has_both_its_texts_if_there_is_room(write):
    lines = [at("TESTS CODE", 0.5, 0.1, 40), at("IN PRODUCTION", 0.5, 0.9, 40), at("memes", 0.05, 0.98, 8)]
    wolf = Graphic((Topic("meme", "a wolf", 1),))
    assert (
        write("a meme", lines, wolf).text
        == 'A meme of a wolf, with the text "TESTS CODE" and "IN PRODUCTION".'
    )
    assert write("a meme", lines, wolf, max_tokens=10).text == 'A meme of a wolf, with the text "TESTS CODE".'


def test_a_meme_keeps_its_sentence_beside_a_keyword(write):
    lines, wolf = [at("TESTS CODE", 0.5, 0.1, 40)], Graphic((Topic("meme", "a wolf", 1),))
    usual = write("a meme", lines, wolf).text
    assert write("a meme", lines, wolf, keyword="meme").text == usual
    assert write("a meme", lines, wolf, keyword="QA").text == f"{usual[:-1]}, about QA."


def test_no_topic_has_a_gendered_word_in_a_neutral_caption(write):
    for group in ("meme", "character"):
        for words in read_topics()[group].entries:
            caption = write("a meme", (), Graphic((Topic(group, words, 1),)), neutral=True).text
            assert len(caption.split()) == len(words.split()) + 3
            assert set(caption.rstrip(".").split()).isdisjoint(GENDERED)


def test_a_title_needs_no_review_and_a_bare_form_or_stray_labels_do(write):
    titled, bare, stray = (
        write("a bar chart", [TITLE, *SCALE]),
        write("a bar chart"),
        write("a screenshot", NODES),
    )
    assert titled.reliability >= titled.usable >= USABLE > max(bare.usable, stray.usable)
    assert bare.reliability > 0.8


STEPS = [*NODES, at("retry", 0.3, 0.33, 8), at("on timeout", 0.68, 0.64, 8)]


@pytest.mark.parametrize("context", ["docs/img/03-retry-on-timeout.png", "IMG_2661\nretry on timeout"])
def test_context_that_the_text_bears_out_is_used_letter_for_letter(write, context):
    assert write("a diagram", STEPS, context=context).text.endswith(', about "retry on timeout".')


@pytest.mark.parametrize(
    "context",
    [
        "IMG_2661.png",
        "holiday/golden-retriever.jpg",
        "retry payments",
        "no retry on timeout",
        "retry 7 timeouts",
        "../\\",
    ],
)
def test_other_context_changes_nothing(write, context):
    assert write("a diagram", STEPS, context=context) == write("a diagram", STEPS)


def test_lines_that_are_a_secret_once_joined_are_in_no_block():
    halves = [at("Our Wi-Fi password is", 0.5, 0.3, 20), at("tangerine for all guests", 0.5, 0.36, 20)]
    harmless = [at("Our little garden is", 0.5, 0.3, 20), at("open now for all guests", 0.5, 0.36, 20)]
    assert len(trained_layout().blocks(harmless, "scene")) == 1
    assert not any(holds_secret(one.text) for one in halves)
    assert trained_layout().blocks(halves, "scene") == []


TEXTS = st.text(min_size=1, max_size=30).map(lambda text: " ".join(text.split())).filter(bool)
LINES = st.builds(at, TEXTS, st.floats(0, 1), st.floats(0, 1), st.sampled_from([0, 9, 30]), st.floats(0.6, 1))


@settings(max_examples=80)
@given(
    st.sampled_from([form for _, form, _ in read_forms() if form]),
    st.lists(LINES | st.sampled_from([TITLE, *NODES, *YEARS]), max_size=10),
    st.text(max_size=30),
)
def test_any_lines_give_a_sentence_that_quotes_only_what_was_read(write, form, lines, context):
    draft, read = write(form, lines, context=context), "".join(one.text for one in lines)
    assert 0 <= draft.usable <= draft.reliability <= 1
    assert draft.text.count('"') % 2 == 0
    assert all(span in draft.text and set(span) - set(" '") <= set(read) for span in draft.quoted)


@pytest.mark.parametrize(
    ("line", "is_quoted"),
    [
        ("TypeError: this is not a function", True),
        ("Error: cannot open /Users/jane/taxes", False),
        ("The reign of terror ended", False),
    ],
)
def test_a_terminals_error_is_sought_out_unless_it_may_name_someone(write, line, is_quoted):
    assert ("with the message" in write("a screenshot of a terminal", [at(line, 0.4, 0.3)]).text) == is_quoted
