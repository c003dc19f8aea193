"""A diagram: its title or its subject, and its parts."""

from unicap.model.perception.text.layout import Block
from unicap.model.writers.graphics.clauses import Clause, about, naming, quoting
from unicap.model.writers.graphics.page import Page, is_short, titled

# How its parts are brought in: straight after its form, and after a title or a subject.
_PARTS = {
    "a diagram": (" of the relations between", ", showing"),
    "an architecture diagram": (" of a system whose parts include", ", whose parts include"),
    "a flowchart": (" whose steps include", ", whose steps include"),
    "a sequence diagram": (" of the messages between", ", with messages between"),
    "a class diagram": (" relating", ", relating"),
    "an entity-relationship diagram": (" of linked tables, with names such as", ", with names such as"),
    "a state diagram": (" of the transitions between", ", with transitions between"),
    "a tree diagram": (" of a hierarchy that includes", ", including"),
    "a network diagram": (" linking", ", linking"),
}
_MOST_PARTS, _FURTHER_PARTS = 5, 3
_TOP = 0.15  # Of the picture.


def diagram(page: Page) -> list[Clause]:
    title, topic, panels = page.title(), page.facts.graphic.topic("diagram"), page.panels()
    clauses = about(topic, " of")
    if panels and all(one in panels for one in title):
        clauses += quoting("panels", ", with parts headed" if clauses else " with parts headed", *panels)
        if not is_short(panels):
            return clauses
    elif title and not is_short(title) and title[0].text.isascii() and not page.is_full:
        return titled(title, " titled", " labeled")
    elif title:
        clauses += titled(title, *(f"{',' * bool(clauses)} {word}" for word in ("titled", "labeled")))
    else:
        top = [one for one in page.heading() if one.line.box[1] < _TOP and one.role != "node"]
        clauses += quoting("heading", ", labeled" if clauses else " labeled", *top)
    count = _MOST_PARTS + _FURTHER_PARTS * page.is_full - len(clauses)
    parts = page.labels(count, "node", besides=clauses)
    if page.form == "a class diagram":  # Its members are written small.
        parts = [
            one
            for one in page.labels(_MOST_PARTS * 4, "node", "heading", besides=clauses)
            if one.text[0].isupper()
        ][:count]
    if page.form == "a sequence diagram":  # What stands lower is a message.
        parts = [
            one
            for one in page.labels(_MOST_PARTS * 4, "node", "heading", besides=clauses)
            if one.line.box[1] < _TOP
        ]
        return clauses + naming("parts", _PARTS[page.form][bool(clauses)], *parts[:count]) * bool(parts[1:])
    if not parts[1:]:
        parts = page.labels(
            count, "node", "heading", "title", "axis", "legend", "item", least=0.2, besides=clauses
        )
    if not parts[1:]:
        return clauses + quoting(
            "labels",
            " with the text",
            *(page.sentence(clauses) or page.texts("body", "heading", "node", besides=clauses)[:1]),
        )
    alone, after = _PARTS.get(page.form, _PARTS["a diagram"])
    chain = _chain(page, parts) if page.form == "a diagram" and not clauses else []
    return chain or clauses + naming("parts", after if clauses else alone, *parts)


def _chain(page: Page, parts: list[Block]) -> list[Clause]:
    """All its nodes, if they stand in one row or one column."""
    boxes = [one.line.box for one in page.blocks if one.role == "node"]
    in_line = any(
        max(box[axis] for box in boxes) < min(box[axis + 2] for box in boxes) for axis in (0, 1) if boxes
    )
    if not (in_line and len(boxes) == len(parts) > 2):
        return []
    first, *middle, last = parts
    return (
        naming("chain", " that runs from", first)
        + naming("chain", " through", *middle)
        + naming("chain", " to", last)
    )
