"""A screenshot or a document: its program, its heading, and what it offers or says."""

from dataclasses import replace

import regex

from unicap.model.perception.text.headline import SURE_OF_LABEL, is_quotable
from unicap.model.perception.text.layout import Block, Role
from unicap.model.writers.graphics.clauses import Clause, about, naming, quoting
from unicap.model.writers.graphics.page import Page, in_reading_order

_OF = "a screenshot of "
_ITEMS = {
    "a form": "fields such as",
    "a dialog box": "options such as",
    "a menu": "items such as",
    "a table": "entries such as",
    "a dashboard": "panels such as",
}
_PLAIN_SORTS = ("", "a web page", "an application", "a form", "a dialog box", "a table", "a phone app")
# Chosen on the labelled pictures, out of fold. A title of so many words needs nothing after it.
_TITLE, _HEADING, _SURE_OF_PROSE, _FULL_TITLE = 0.35, 0.5, 0.98, 6
_MOST_FRAMED = 2
_SENTENCE = regex.compile(r"\p{Lu}[^|]* [^|]* [^|]*[.!?]")
_COMMAND = regex.compile(r"(?:\$|.*[\w~\]] ?[$#%>]) ?([a-z][\w.-]+(?: [^$#]*)?)$")
_DEFINITION = regex.compile(r"\b(def|class|function|func|fn|struct|interface) +\w+")


def screen_form(page: Page) -> list[Clause]:
    """The opening words, which are more exact than the form where its sort or its program is known."""
    graphic, sort = page.facts.graphic, page.form.removeprefix(_OF).removeprefix("a screenshot")
    known = (
        graphic.topic("code") if sort == "code" else graphic.topic("screen") if sort in _PLAIN_SORTS else None
    )
    program = graphic.topic("program")
    if known:
        device = [Clause("form", " on a phone")] if sort == "a phone app" and not program else []
        return about(known, _OF.strip()) + device + about(program, " in")
    if program and sort in ("", "an application", "a web page"):
        return about(program, _OF.strip())
    return [Clause("form", page.form), *about(program, " in")]


def screen(page: Page, before: list[Clause]) -> list[Clause]:
    sort = page.form.removeprefix(_OF)
    if sort in ("a terminal", "code") and (line := _program_line(page, sort == "code")):
        return line
    title = [one for one in page.title(_TITLE) if _is_new(one, before)]
    word = " titled" if sort in ("a dialog box", "a slide") or "cover" in sort else " headed"
    clauses = quoting("title", word, *title)
    if not title:
        clauses = quoting("heading", " showing", *page.heading(before))
    if framed := _framed(page, before + clauses):
        highlight = quoting("highlight", ", with" if clauses else " with", *framed)[0]
        return [*clauses, replace(highlight, text=f"{highlight.text} highlighted")]
    if title and len(title[0].text.split()) >= _FULL_TITLE and sort not in ("a menu", "a table"):
        return clauses
    contents = _contents(page, sort, before + clauses, ", " if clauses else " ")
    if contents or clauses:
        return clauses + contents
    others = page.labels(3, "title", "heading", "item", "button", "tab", besides=before)
    return quoting("labels", " with the text", *others)


def _contents(page: Page, sort: str, before: list[Clause], join: str) -> list[Clause]:
    roles: tuple[Role, ...] = ("item", "tab") if sort == "a menu" else ("item",)
    items = page.labels(4 if sort in ("a menu", "a table") else 3, *roles, besides=before)
    if sort in _ITEMS and items[1:]:
        return naming("items", f"{join}with {_ITEMS[sort]}", *items)
    prose = page.texts("body", least=0.5, besides=before)
    whole = [one for one in prose if _SENTENCE.fullmatch(one.text) and one.line.confidence >= _SURE_OF_PROSE]
    if whole and not items[2:]:
        return quoting("sentence", f"{join}reading", min(whole, key=lambda one: one.line.box[1]))
    if (headings := page.labels(3, "heading", "title", least=_HEADING, besides=before))[1:]:
        return naming("headings", f"{join}with sections for", *headings)
    if items[1:]:
        return naming("entries", f"{join}with entries such as", *items)
    return []


def _framed(page: Page, besides: list[Clause]) -> list[Block]:
    boxes = page.facts.graphic.framed
    found = [one for one in page.texts("title", least=0, besides=besides) if one.line.box in boxes]
    return in_reading_order(found) if len(boxes) <= _MOST_FRAMED else []


def _program_line(page: Page, is_code: bool) -> list[Clause]:
    """The first command or definition. Such lines are never joined."""
    for line in page.facts.lines:
        found = (_DEFINITION.search if is_code else _COMMAND.match)(line.text)
        if found and line.confidence >= SURE_OF_LABEL and is_quotable(replace(line, text=found[not is_code])):
            block = Block(replace(line, text=found[not is_code]), {"body": 1}, 1)
            return quoting("command", " with the definition" if is_code else " running the command", block)
    return []


def _is_new(block: Block, before: list[Clause]) -> bool:
    return not any(one.topic and block.text.lower() in one.topic.words.lower() for one in before)
