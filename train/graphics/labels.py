"""The model-labelled forms and roles of real pictures, and what the encoder and the reader make of those."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from unicap.model.contract.arrays import Floats
from unicap.model.contract.reply import TextLine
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
    blocks: dict[Role, list[list[int]]] = {}


@dataclass(frozen=True)
class Labelled:
    label: Label
    vector: Floats
    cosines: Floats  # With the questions' prompts.
    lines: tuple[TextLine, ...] | None  # A photo with no text to speak of is not read.

    def example(self) -> Example:
        """A line that no label lists is of no use to a caption, or is a number on an axis."""
        kind = next(kind for kind, form, _ in read_forms() if form == self.label.forms[0])
        left, marked = list(self.lines or ()), []
        listed = ((role, block) for role, blocks in self.label.blocks.items() for block in blocks)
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
