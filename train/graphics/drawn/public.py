"""Two public sets whose titles are known: OpenCQA's charts and Design2Code's web pages."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from unicap.model.contract.reply import TextLine
from unicap.model.perception.text.layout import ROLES, Role
from unicap.train.graphics.drawn.drawing import Drawing
from unicap.train.graphics.examples import Example, Marked

_PAGE_ROLES: dict[str, Role] = {
    "h1": "title",
    "h2, h3, h4": "heading",
    "nav, [class*=menu], [class*=nav], [id*=menu], [id*=nav]": "tab",
    "button, [class*=btn], [class*=button]": "button",
    "label, th, li": "item",
    "p": "body",
}
_UNDER_TITLE = tuple(role for role in ROLES if role != "title")


def chart_sentences(charts: Path) -> list[str]:
    """Short questions and statements about the charts."""
    texts = (
        text for fields in _chart_texts(charts).values() for text in (fields[3], *fields[2].split(" . "))
    )
    return [re.sub(r" (?=[,?%.])", "", text.strip()) for text in texts if 4 <= len(text.split()) <= 14]


def chart_examples(charts: Path) -> Iterator[Example]:
    """The set has each chart's lines, and its title and subtitle as one text. No other role is known."""
    for number, (name, title, *_) in _chart_texts(charts).items():
        with Image.open(charts / "chart_images" / name) as picture:
            width, height = picture.size
        lines: list[Marked] = []
        left = _letters(title)
        for found in json.loads((charts / "bboxes" / f"{number}.json").read_bytes()):
            (x0, y0, x1, y1), text = found["bounding_box"], found["sentence"].strip()
            line = TextLine(text, (x0 / width, y0 / height, x1 / width, y1 / height), 1, max(y1 - y0, 1))
            if _letters(text) and left.startswith(_letters(text)):
                left = left.removeprefix(_letters(text))
                lines.append(Marked(line, None, ("title", "heading") if lines else ("title",)))
            elif text:
                lines.append(Marked(line, None, _UNDER_TITLE))
        if not left:
            yield Example("chart", tuple(lines))


def page_drawings(pages: Path) -> Iterator[Drawing]:
    for path in sorted((pages / "testset_final").glob("*.html")):
        html = path.read_text("utf-8")
        if html.count("<h1") == 1:
            yield Drawing("screen", _PAGE_ROLES, html, window=(1280, 720))


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text.lower())


def _chart_texts(charts: Path) -> dict[str, list[str]]:
    """By the chart's number: its file, its title, a summary, a question and two answers."""
    parts = (json.loads((charts / "etc" / "data" / f"{part}.json").read_bytes()) for part in ("val", "test"))
    return {number: fields for part in parts for number, fields in part.items()}
