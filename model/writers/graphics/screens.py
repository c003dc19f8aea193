"""A screenshot or a document: its program, its heading, and what it offers or says."""

from dataclasses import replace

import regex

from unicap.model.perception.text.headline import SURE_OF_LABEL, is_quotable
from unicap.model.perception.text.layout import Block, Role
from unicap.model.writers.graphics.clauses import Clause, about, naming, quoting
from unicap.model.writers.graphics.page import Page, in_reading_order, is_short, titled

_OF = "a screenshot of "
_ITEMS = {
    "a form": "fields such as",
    "a dialog box": "options such as",
    "a menu": "items such as",
    "a table": "entries such as",
}
_PLAIN_SORTS = (
    "",
    "a web page",
    "an application",
    "a form",
    "a dialog box",
    "a table",
    "a phone app",
    "a dashboard",
)
# Chosen on the labelled pictures, out of fold. A title of so many words needs nothing after it.
_TITLE, _HEADING, _SURE_OF_PROSE, _FULL_TITLE = 0.35, 0.5, 0.98, 6
_MOST_FRAMED = 2
_SENTENCE = regex.compile(r"\p{Lu}[^|]* [^|]* [^|]*[.!?]")
_COMMAND = regex.compile(r"(?:\$|.*[\w~\]] ?[$#%>]) ?([a-z][\w.-]+(?: [^$#]*)?)$")
_COMPLAINT = regex.compile(
    r"(?:\b[Ee]|[a-z]E)rror\b|(?i:\b(?:warning|failed|unable to|not (?:found|available|defined))\b)"
)
_WHOSE = regex.compile(r"(?i)[/\\](?:users|home)[/\\]|\buser\b")  # An error often names whose it is.
_TYPED = ("a terminal", "code", "a code editor")
_DEFINITION = regex.compile(r"\b(def|class|function|func|fn|struct|interface) +\w+")


def screen_form(page: Page) -> list[Clause]:
    """The opening words, which are more exact than the form where its sort or its program is known."""
    graphic, sort = page.facts.graphic, page.form.removeprefix(_OF).removeprefix("a screenshot")
    known = graphic.topic("code") if sort == "code" else None
    program, screen = graphic.topic("program"), graphic.topic("screen")
    if sort in _PLAIN_SORTS or (sort == "code" and not known):
        known = screen
    elif sort in ("a terminal", "a code editor") and (held := screen or graphic.topic("code")):
        return about(held, _OF.strip()) + (about(program, " in") or [Clause("form", f" in {sort}")])
    if known:
        device = [Clause("form", " on a phone")] if sort == "a phone app" and not program else []
        return about(known, _OF.strip()) + device + about(program, " in")
    if program and sort in ("", "an application", "a web page"):
        return about(program, _OF.strip())
    return [Clause("form", page.form), *about(program, " in")]


def screen(page: Page, before: list[Clause]) -> list[Clause]:
    sort = page.form.removeprefix(_OF)
    if sort in _TYPED and (line := _program_line(page, sort != "a terminal") + _complaint(page, before)):
        return [line[0], *(replace(one, text=f",{one.text}") for one in line[1:] if page.is_full)]
    title = [one for one in page.title(_TITLE) if _is_new(one, before)]
    word = " titled" if sort in ("a dialog box", "a slide") or "cover" in sort else " headed"
    clauses = titled(title, word, " showing")
    if not title:
        clauses = quoting("heading", " showing", *page.heading(before))
    if framed := _framed(page, before + clauses):
        highlight = quoting("highlight", ", with" if clauses else " with", *framed)[0]
        return [*clauses, replace(highlight, text=f"{highlight.text} highlighted")]
    if sort == "a table" and page.is_full and (header := page.header()):
        return clauses + naming("columns", "," * bool(clauses) + " whose columns include", *header)
    is_told = title and len(title[0].text.split()) >= _FULL_TITLE and sort not in ("a menu", "a table")
    if is_told and not page.is_full:
        return clauses
    if page.is_full and (
        told := _complaint(page, before + clauses)
        or quoting("sentence", " with the text", *page.sentence(before + clauses))
    ):
        return [*clauses, replace(told[0], text="," * bool(clauses) + told[0].text)]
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


def _complaint(page: Page, besides: list[Clause]) -> list[Clause]:
    found = [
        one
        for one in page.texts("title", least=0, besides=besides)
        if _COMPLAINT.search(one.text) and not (is_short([one]) or _WHOSE.search(one.text))
    ]
    return quoting("complaint", " with the message", *in_reading_order(found)[:1])


def _program_line(page: Page, is_code: bool) -> list[Clause]:
    """The first command or definition. Such lines are never joined."""
    for line in page.facts.lines:
        found = (_DEFINITION.search if is_code else _COMMAND.match)(line.text)
        if (
            found
            and line.confidence >= SURE_OF_LABEL
            and line.text.count("'") % 2 == 0
            and not _WHOSE.search(found[not is_code])
            and is_quotable(replace(line, text=found[not is_code]))
        ):
            block = Block(replace(line, text=found[not is_code]), {"body": 1}, 1)
            return quoting("command", " with the definition" if is_code else " running the command", block)
    return []


def _is_new(block: Block, before: list[Clause]) -> bool:
    return not any(one.topic and block.text.lower() in one.topic.words.lower() for one in before)
