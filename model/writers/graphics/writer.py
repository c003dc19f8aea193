"""Captions for pictures that are not photos. They hold the picture's form and its own words, and no scene."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from unicap.model.contract.draft import Draft
from unicap.model.contract.facts import Facts, View
from unicap.model.contract.options import Options
from unicap.model.contract.proper_name import ProperName
from unicap.model.contract.reply import TextLine
from unicap.model.perception.text.headline import Headline, blocks, code_share, first_line, headline, labels
from unicap.model.text.english import indefinite
from unicap.model.writers.phrases import quotations
from unicap.model.writers.wishes import with_dictated

_BEFORE_TITLE = {
    **dict.fromkeys(["screenshot", "document"], "headed"),
    **dict.fromkeys(["chart", "diagram", "a slide"], "titled"),
    "a book cover": "with the text",  # The largest line is as often the author.
}
_CODE_FORMS = ("a screenshot of code", "a screenshot of a terminal")
_LABELS = 3


def graphic_ways(facts: Facts, subject: Draft | None, options: Options) -> Iterator[Draft]:
    """Ways to say it, the fullest first. `subject` is what the decoder makes of an illustration."""
    view, name = facts.view, facts.name.name if facts.name else None
    # The more general forms are for a caller who avoids a word of the first.
    for form in dict.fromkeys(
        [view.form, view.form if view.kind == "other" else indefinite(view.kind), "a graphic"]
    ):
        if view.kind in ("logo", "illustration"):
            ways = _drawing(view.kind, form, headline(facts.lines, on_page=False), name, subject)
        else:
            ways = _page(replace(view, form=form), facts.lines)
        for way in (*ways, Draft(form)):
            yield replace(way, text=with_dictated(way.text, options))


def _page(view: View, lines: Sequence[TextLine]) -> Iterator[Draft]:
    form, main = (
        _checked_for_code(view.form, lines) if view.kind == "screenshot" else view.form,
        headline(lines),
    )
    if form in _CODE_FORMS and not (main and main.is_far_ahead):
        if line := first_line(lines):
            yield _quoting(f"{form} with the line", line)
    else:
        if main and main.stands_out and view.kind in _BEFORE_TITLE and _may_be_title(main, view):
            yield _quoting(f"{form} {_BEFORE_TITLE.get(form, _BEFORE_TITLE[view.kind])}", main.text)
        count = _LABELS + (view.kind == "diagram")
        words = labels(blocks(lines, all_sizes=view.kind == "diagram"), count) or labels(lines, count)
        unsaid = main and not any(main.text in word for word in words)
        if (
            main
            and main.is_prose
            and unsaid
            and (main.stands_out or not (view.kind in ("chart", "diagram") and words))
        ):
            words = [main.text, *(word for word in words if word not in main.text)][:count]
        if words:
            noun = "text" if view.kind in ("screenshot", "document") else "labels" if words[1:] else "label"
            yield _quoting(f"{form} with the {noun}", *words)
    yield Draft(form)


def _quoting(opening: str, *texts: str) -> Draft:
    return Draft(f"{opening} {quotations(texts)}", quoted=texts)


def _checked_for_code(form: str, lines: Sequence[TextLine]) -> str:
    """The encoder reads a little, and takes any window with a programmer's word in it for code."""
    share = code_share(lines)
    if form in _CODE_FORMS:
        return form if share >= 0.4 or not lines else "a screenshot"
    return _CODE_FORMS[0] if form == "a screenshot" and share >= 0.55 and len(lines) > 3 else form


def _may_be_title(main: Headline, view: View) -> bool:
    """A diagram's first box is on top too, and a chart may have a button there."""
    if view.kind == "diagram":
        return main.on_top and main.lead >= 1.25 and not main.text.endswith(":") and not main.text.islower()
    if view.kind == "chart":
        centred = abs(main.box[0] + main.box[2] - 1) < 0.2
        long = main.is_far_ahead and main.text.count(" ") > 2
        return long or (main.on_top and (centred or (" " in main.text and main.lead >= 1)))
    return True


def _drawing(
    kind: str, form: str, main: Headline | None, name: ProperName | None, subject: Draft | None
) -> Iterator[Draft]:
    if kind == "logo":
        yield from [Draft(f"the {name.name} logo", named=name)] if name else []
        yield from [_quoting("a logo that reads", main.text)] if main else []
        return
    if name and name.group in ("artwork", "landmark"):
        text = (
            f"{name.phrase}, {indefinite(name.kind)}"
            if name.group == "artwork"
            else f"{form} of {name.phrase}"
        )
        yield Draft(text, named=name)
    shown = Draft(form)
    if subject and form != "a poster":  # Not "a cartoon of a cartoon character".
        said = form.split()[-1] in subject.text.split()
        shown = replace(subject, text=subject.text if said else f"{form} of {subject.text}")
    if main:
        yield replace(
            shown, text=f"{shown.text} with the text {quotations([main.text])}", quoted=(main.text,)
        )
    yield shown
