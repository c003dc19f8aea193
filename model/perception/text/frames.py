"""A page that is turned, or too long to read whole, is read in a frame of its own: upright, and cut short.

Whatever weighs a line by its place wants it in that frame. Only the reply wants it in the picture's.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from unicap.model.contract.boxes import Box
from unicap.model.contract.reply import TextLine


@dataclass(frozen=True)
class Frame:
    turns: int = 0  # Quarter turns anticlockwise that set the picture upright.
    width: float = 1  # The share of the upright picture that was read, from its top left corner.
    height: float = 1

    def in_picture(self, box: Box) -> Box:
        x0, y0, x1, y1 = box[0] * self.width, box[1] * self.height, box[2] * self.width, box[3] * self.height
        for _ in range(self.turns):
            x0, y0, x1, y1 = 1 - y1, x0, 1 - y0, x1
        return round(x0, 4), round(y0, 4), round(x1, 4), round(y1, 4)


@dataclass(frozen=True)
class FramedLine(TextLine):
    frame: Frame = Frame()


def frame_of(lines: Sequence[TextLine]) -> Frame:
    return lines[0].frame if lines and isinstance(lines[0], FramedLine) else Frame()
