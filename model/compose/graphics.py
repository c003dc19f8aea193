"""Captions for pictures that are not photos. They hold the picture's form and its own words, and no scene."""

from collections.abc import Sequence

from model.api.reply import TextLine
from model.compose.phrases import listed, quoted
from model.reading.headline import Headline, blocks, code_share, first_line, headline, labels
from model.recognition.proper_name import ProperName
from model.recognition.questions import View
from model.text.english import indefinite

_BEFORE_TITLE = {
    **dict.fromkeys(["screenshot", "document"], "headed"),
    **dict.fromkeys(["chart", "diagram", "a slide"], "titled"),
    "a book cover": "with the text",  # The largest line is as often the author.
}
_CODE_FORMS = ("a screenshot of code", "a screenshot of a terminal")
_LABELS = 3


def describe_graphic(
    view: View, lines: Sequence[TextLine], name: ProperName | None, subject: str
) -> list[str]:
    """Ways to say it, the fullest first. `subject` is what the decoder makes of an illustration."""
    form, main = view.form, headline(lines, on_page=view.kind not in ("logo", "illustration"))
    if view.kind == "logo":
        spelt = [f"a logo that reads {quoted(main.text)}"] if main else []
        return [*([f"the {name.name} logo"] if name else []), *spelt, form]
    if view.kind == "illustration":
        return _illustration(form, main.text if main else "", name, subject)
    form = _checked_for_code(form, lines) if view.kind == "screenshot" else form
    if form in _CODE_FORMS and not (main and main.is_far_ahead):
        return [*([f"{form} with the line {quoted(line)}"] if (line := first_line(lines)) else []), form]
    ways = []
    drawn = view.kind in ("chart", "diagram")
    if main and main.stands_out and view.kind in _BEFORE_TITLE and _may_be_title(main, view):
        ways.append(f"{form} {_BEFORE_TITLE.get(form, _BEFORE_TITLE[view.kind])} {quoted(main.text)}")
    count = _LABELS + (view.kind == "diagram")
    words = labels(blocks(lines, all_sizes=view.kind == "diagram"), count) or labels(lines, count)
    unsaid = main and not any(main.text in word for word in words)
    if main and main.is_prose and unsaid and (main.stands_out or not (drawn and words)):
        words = [main.text, *(word for word in words if word not in main.text)][:count]
    if words:
        noun = "text" if view.kind in ("screenshot", "document") else "labels" if words[1:] else "label"
        ways.append(f"{form} with the {noun} {listed([quoted(word) for word in words])}")
    return [*ways, form]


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


def _illustration(form: str, text: str, name: ProperName | None, subject: str) -> list[str]:
    ways = []
    if name and name.group == "artwork":
        ways.append(f"{name.phrase}, {indefinite(name.kind)}")
    elif name and name.group == "landmark":
        ways.append(f"{form} of {name.phrase}")
    shown = f"{form} of {subject}" if subject and form != "a poster" else form
    shown = (
        subject if form.split()[-1] in subject.split() else shown
    )  # Not "a cartoon of a cartoon character".
    if text:
        ways.append(f"{shown} with the text {quoted(text)}")
    return [*ways, shown, form]
