"""The model-labelled forms, topics and roles of real pictures, and what is seen and read in them."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pydantic import BaseModel

from unicap.model.contract.arrays import Floats
from unicap.model.contract.reply import Kind, TextLine
from unicap.model.perception.forms import read_forms
from unicap.model.perception.text.layout import Role, setting_of
from unicap.train.graphics.examples import Example, Marked

LABELS = Path(__file__).with_name("labels.jsonl")

_UNLISTED: tuple[Role, ...] = ("other", "tab", "button", "body")


class Label(BaseModel):
    repo: str
    path: str
    forms: list[str]  # Any of them is right, and the first is best.
    # For each role, its blocks; for each block, the middles of its lines, in thousandths: x, y, x, y...
    blocks: dict[Role, list[list[int]]] | None = None  # None if its roles were not labelled.
    topics: list[str] | None = None  # All that fit, of the groups that have labels.
    read: bool = True  # Most pictures teach enough unread, and a photo may have no text to speak of.

    @property
    def kind(self) -> Kind:
        return _kinds()[self.forms[0]]


@cache
def _kinds() -> dict[str, Kind]:
    return {form: kind for kind, form, _ in read_forms()}


@dataclass(frozen=True)
class Labelled:
    label: Label
    vector: Floats
    cosines: Floats  # With the questions' prompts.
    lines: tuple[TextLine, ...] | None

    def example(self) -> Example:
        """A line that no label lists is of no use to a caption, or is a number on an axis."""
        kind, left, marked = self.label.kind, list(self.lines or ()), []
        listed = ((role, block) for role, blocks in (self.label.blocks or {}).items() for block in blocks)
        for number, (role, block) in enumerate(listed):
            for x, y in zip(block[::2], block[1::2], strict=True):
                if line := _line_at(left, x / 1000, y / 1000):
                    left.remove(line)
                    marked.append(Marked(line, number, (role,)))
        for line in left:
            is_number = kind == "chart" and sum(map(str.isalpha, line.text)) < 2
            marked.append(Marked(line, None, ("tick", "other") if is_number else _UNLISTED))
        return Example(setting_of(kind), tuple(marked))


def read_labels() -> list[Label]:
    return [Label.model_validate_json(line) for line in LABELS.read_text("utf-8").splitlines()]


def _line_at(lines: list[TextLine], x: float, y: float) -> TextLine | None:
    around = (one for one in lines if one.box[0] <= x <= one.box[2] and one.box[1] <= y <= one.box[3])
    return min(around, key=lambda one: abs(sum(one.box) / 2 - x - y), default=None)
