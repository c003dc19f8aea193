import pytest

from unicap.model.contract.options import Options
from unicap.model.writers.wishes import framed, with_dictated


def test_only_the_sentence_after_the_frame_loses_its_verb():
    assert framed("A photo of", "A dog is running.", Options()) == "A photo of a dog running."
    assert (
        framed("A photo of", "A dog. It is on the left.", Options()) == "A photo of a dog. It is on the left."
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Farm buildings under a blue sky.", "farm buildings under a blue sky."),
        ("Close-up shoes.", "close-up shoes."),
        ("French fries.", "French fries."),
        ("Brussels sprouts.", "Brussels sprouts."),
        ("Big Ben at night.", "Big Ben at night."),
        ("LEGO bricks.", "LEGO bricks."),
        ("T-shirts on a rail.", "T-shirts on a rail."),
    ],
)
def test_after_a_frame_only_a_name_keeps_its_capital(text, expected):
    spelt = ["farm buildings", "Brussels sprouts", "Big Ben"]
    assert framed("A photo of", text, Options(), spelt) == f"A photo of {expected}"


@pytest.mark.parametrize(
    ("prefix", "text", "expected"),
    [
        ("The", 'a bar chart titled "Sales"', 'The bar chart titled "Sales"'),
        ("A bar chart of", 'a bar chart titled "Sales"', 'A bar chart of "Sales"'),
        ("Chart showing", "a line chart of rainfall", "Chart showing rainfall"),
        ("Screenshot of", "a screenshot of RStudio", "Screenshot of RStudio"),
        ("A colorful", "a bar chart", "A colorful bar chart"),
        ("Survey results", "a bar chart", "Survey results: a bar chart"),
        ("Survey results,", "a bar chart", "Survey results, a bar chart"),
        ("A slide with", "a bar chart of sales", "A slide with a bar chart of sales"),
    ],
)
def test_a_graphics_sentence_carries_on_from_a_prefix(prefix, text, expected):
    assert with_dictated(text, Options(prefix=prefix)) == expected
