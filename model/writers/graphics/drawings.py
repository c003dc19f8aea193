"""An illustration, a meme or a logo: who or what it shows, and its words."""

from unicap.model.contract.draft import Draft
from unicap.model.writers.graphics.clauses import Clause, about, quoting
from unicap.model.writers.graphics.page import LIKELY, Page, in_reading_order

_SPOKEN = ("a meme", "a comic")  # All of their text matters, not only a title.
_ONLY_TEXT = (
    "a poster",
    "a banner",
    "a video game cover",
    "an abstract pattern",
    "a logo",
    "a collection of logos",
)
_MOST_TEXTS, _STRAY_LETTERS = 2, 3


def drawing(page: Page, subject: Draft | None) -> list[Clause]:
    """`subject` is what the decoder makes of it. Only a full sentence has it."""
    graphic, clauses = page.facts.graphic, [Clause("form", page.form)]
    known = (graphic.topic("meme") if page.form == "a meme" else None) or graphic.topic("character")
    if page.form in _ONLY_TEXT:
        pass
    elif known:
        clauses += about(known, " of") + about(
            graphic.topic("activity") if known.group == "character" else None, ""
        )
    elif subject and page.is_full:
        is_said = page.form.split()[-1] in subject.text.split()  # Not "a cartoon of a cartoon character".
        clauses = (
            [Clause("decoded", subject.text)]
            if is_said
            else [*clauses, Clause("decoded", f" of {subject.text}")]
        )
    if page.form in _SPOKEN:
        return clauses + _speech(page, ", with the text" if clauses[1:] else " with the text")
    texts = page.texts("title", "heading", "body", least=0 if page.form == "a logo" else LIKELY)
    main = sorted(
        (one for one in texts if page.form in _ONLY_TEXT or len(one.text) > _STRAY_LETTERS),
        key=lambda one: -one.chances["title"] * len(one.text) ** 0.5,
    )[:1]
    second = page.texts("title", "heading", besides=quoting("title", "", *main))[:1]
    if page.form in _ONLY_TEXT and (page.form != "a logo" or page.is_full):
        main = in_reading_order(main + second)
    return clauses + quoting(
        "title",
        " that reads" if page.form in ("a logo", "a banner") else "," * bool(clauses[1:]) + " with the text",
        *main,
    )


def _speech(page: Page, opening: str) -> list[Clause]:
    """Its larger texts from the start, each a clause, so that the last are dropped if there is no room."""
    found = page.texts("title", least=0)
    large = [one for one in found if 2 * one.line.size > max(other.line.size for other in found)]
    first = in_reading_order(large)[:_MOST_TEXTS]
    return [
        clause for at, one in enumerate(first) for clause in quoting("speech", " and" if at else opening, one)
    ]
