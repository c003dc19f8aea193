import pytest

from tests.recognition.conftest import drafts, seeing  # noqa: F401
from unicap.model.contract.facts import Facts, View
from unicap.model.contract.graphic import Graphic
from unicap.model.perception.forms import read_forms

KINDS = {form: kind for kind, form, _ in read_forms()}


@pytest.fixture(scope="session")
def write(drafts, seeing):  # noqa: F811
    """The best draft for a graphic of this form with these lines. The decoder saw a man in it."""

    def written(form, lines=(), graphic=None, **options):
        facts = Facts(
            View(KINDS[form], 0.95, form), seeing(), lines=tuple(lines), graphic=graphic or Graphic()
        )
        return drafts(facts, "A man.", **options)[0]

    return written
