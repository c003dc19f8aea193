"""A chart: its title or its axes, what it compares, and what it shows beyond doubt."""

import itertools
import re
from collections.abc import Sequence

from unicap.model.perception.text.headline import LONGEST_LABEL, SURE_OF_LABEL, is_label
from unicap.model.perception.text.layout import Block
from unicap.model.writers.graphics.clauses import Clause, about, naming, quoting
from unicap.model.writers.graphics.page import Page, is_short, titled

_YEAR = re.compile(r"\b(?:1[89]|20)\d\d\b")
_NUMBER = re.compile(r"[$€£]?(-?\d[\d,]*\.?\d*)%?")
_TITLE, _AXIS, _WHOLE = 0.5, 0.5, 0.8  # Least chances, chosen on the labelled pictures, out of fold.
_DISTRIBUTIONS = ("a histogram", "a density plot", "a ridgeline plot")
_TALLIES = ("count", "density", "frequency")
_NEAR = 0.08  # Of the picture: how far a label may stand from its bar or its swatch.


def chart(page: Page) -> list[Clause]:
    if page.form == "a word cloud":
        words = [one for one in page.blocks if is_label(one.line) and one.text.isalpha() and one.text[3:]]
        return naming("labels", " with words such as", *sorted(words, key=lambda one: -one.line.size)[:4])
    title, graphic, finding = page.title(_TITLE), page.facts.graphic, _finding(page)
    is_map = page.form == "a map"
    clauses = about(graphic.topic("place"), " of") if is_map else []
    if (panels := page.panels()) and all(one in panels for one in title):
        clauses += (page.is_full and _axes(page, " of")) or about(graphic.topic("chart"), " of")
        return clauses + quoting("panels", "," * (len(clauses) > 1) + " in panels titled", *panels)
    clauses += [] if is_map or title else _axes(page, " of") or about(graphic.topic("chart"), " of")
    clauses += titled(title, " titled", " labeled")
    if title and is_short(title):
        below = [one for one in page.texts("heading", besides=clauses)[:1] if not is_short([one])]
        clauses += quoting("heading", ", with the words", *below)
    if title and not clauses[1:] and (page.is_full or is_short(title)):
        clauses += _axes(page, ", showing", title) or about(graphic.topic("chart"), ", showing")
    if (page.is_full and not finding) or not title:
        clauses += _compared(page, clauses, finding)
        clauses += [] if any(one.name == "scale" for one in clauses) else _years(page)
    return clauses + finding


def _compared(page: Page, before: list[Clause], finding: list[Clause]) -> list[Clause]:
    is_titled = any(one.name == "title" for one in before)
    is_one_series = bool(finding) and page.form == "a bar chart"
    if not is_one_series and (series := page.labels(4, "legend", besides=before))[1:]:
        return naming("series", ", comparing" if is_titled else " for" if before else " comparing", *series)
    if (ticks := _categories(page, before + finding))[1:] and page.form not in ("a map", "a scatter plot"):
        return naming(
            "categories", ", for categories such as" if before else " comparing categories such as", *ticks
        )
    others = (
        []
        if before
        else page.heading()
        or page.sentence(before)
        or page.labels(3, "heading", "node", "legend", "title", "other")
    )
    return quoting("labels", " labeled", *others)


def _axes(page: Page, opening: str, title: Sequence[Block] = ()) -> list[Clause]:
    """What is measured comes first. It is on the axis at the side, unless that one has categories."""
    found = [one for one in page.readable("axis", least=_AXIS) if one.whole >= _AXIS and one.text[0] != "("]
    found = [one for one in found if all(one.text != said.text for said in title)]
    up = [one for one in found if not one.line.size or one.line.box[3] < 0.2][:1]
    beside = {
        one.text
        for one in page.blocks
        if not one.line.size and one.line.box[2] < _NEAR * 2 and one.role == "axis"
    }
    if len(beside) > 1:
        up = []  # It runs over two lines, or each panel has its own.
    across = [one for one in found if one.line.size and one.line.box[1] > 0.6][:1]
    named = [one for one in page.texts("tick") if sum(map(str.isalpha, one.text)) > 3]
    level = 2 * sum(one.line.box[3] < 0.75 and one.line.box[0] < 0.4 for one in named) > len(named) > 1
    measure, scale = (across, up) if level else (up, across)
    is_tally = all(one.text.lower() in _TALLIES for one in measure) and bool(measure)
    if scale and (page.form in _DISTRIBUTIONS or (is_tally and page.form == "a chart")):
        return naming("measure", f"{opening} the distribution of", *scale)
    if not measure:
        return [] if level else naming("scale", f"{opening} values against", *scale)
    word = " by" if level or page.form in ("a bar chart", "a box plot") else " against"
    scale = [one for one in scale if is_label(one.line) or not level]
    return naming("measure", opening, *measure) + naming("scale", word, *scale)


def _categories(page: Page, besides: list[Clause]) -> list[Block]:
    """Not dates or amounts."""
    return [one for one in page.labels(40, "tick", besides=besides) if not re.search(r"\d", one.text)][:3]


def _years(page: Page) -> list[Clause]:
    """Those along the foot, if they go up in even steps. The marks may begin and end between them."""
    foot = sorted((one for one in page.facts.lines if one.box[1] > 0.7), key=lambda one: one.box[0])
    years = [
        int(year) for one in foot if not re.search(r"[^\d ]", one.text) for year in _YEAR.findall(one.text)
    ]
    steps = {second - first for first, second in itertools.pairwise(years)}
    even = len(years) > 3 and len(steps) == 1 and min(steps) > 0
    return [Clause("years", f", on an axis of years from {years[0]} to {years[-1]}")] if even else []


def _finding(page: Page) -> list[Clause]:
    marks = page.facts.graphic.marks
    if page.form == "a line chart" and marks.direction and _counts_upward(page):
        return [Clause("finding", f", with a {'rising' if marks.direction > 0 else 'falling'} line")]
    if page.form == "a pie chart" and marks.swatch:
        _, top, right, bottom = marks.swatch
        found = [
            one
            for one in page.blocks
            if _spans(one, 1, (top + bottom) / 2) and abs(one.line.box[0] - right) < _NEAR
        ]
        return _only(found, ", where the largest share is")
    if page.form == "a bar chart" and marks.column and not marks.row:
        left, _, right, base = marks.column
        under = (one for one in page.blocks if base - 0.01 < one.line.box[1] < base + _NEAR and one.line.size)
        found = [one for one in under if one.line.box[0] < right and one.line.box[2] > left]
        centred = all(
            abs(one.line.box[0] + one.line.box[2] - left - right) < (right - left) / 2 for one in found
        )
        return _only(found, ", where the tallest bar is") if centred else []
    if page.form == "a bar chart" and marks.row and not marks.column:
        base, top, _, bottom = marks.row
        beside = (one for one in page.blocks if base - _NEAR < one.line.box[2] < base + 0.01)
        return _only(
            [one for one in beside if _spans(one, 1, (top + bottom) / 2)], ", where the longest bar is"
        )
    return []


def _only(found: list[Block], opening: str) -> list[Clause]:
    if len(found) != 1 or found[0].role in ("title", "heading", "axis") or len(found[0].text) > LONGEST_LABEL:
        return []
    sure = found[0].line.confidence >= SURE_OF_LABEL and found[0].whole >= _WHOLE
    return quoting("finding", opening, *found) if sure else []


def _spans(block: Block, axis: int, place: float) -> bool:
    return block.line.box[axis] < place < block.line.box[axis + 2]


def _counts_upward(page: Page) -> bool:
    """A chart of ranks or depths has its scale upside down."""
    side = sorted((one for one in page.facts.lines if one.box[2] < 0.2), key=lambda one: -one.box[1])
    numbers = [float(found[1].replace(",", "")) for one in side if (found := _NUMBER.fullmatch(one.text))]
    return len(set(numbers)) > 2 and numbers[1:] == sorted(numbers[1:])
