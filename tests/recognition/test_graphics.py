import pytest

from tests.recognition.test_writers import large
from unicap.model.contract.facts import Facts, View


@pytest.mark.parametrize(
    ("kind", "form", "expected"),
    [
        ("chart", "a pie chart", 'A pie chart titled "Fruit sold".'),
        ("screenshot", "a screenshot of a form", 'A screenshot of a form headed "Fruit sold".'),
        ("document", "a slide", 'A slide titled "Fruit sold".'),
        ("logo", "a logo", 'A logo that reads "Fruit sold".'),
    ],
)
def test_a_graphic_has_its_form_and_its_words_and_never_the_decoders_scene(
    drafts, seeing, kind, form, expected
):
    read, unread = (Facts(View(kind, 1, form), seeing(), lines=lines) for lines in (large("Fruit sold"), ()))
    assert [drafts(facts, "A man.")[0].text for facts in (read, unread)] == [
        expected,
        f"{form.capitalize()}.",
    ]
