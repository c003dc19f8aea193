"""A page that is turned, or too long to read whole, is read in a frame of its own: upright, and cut short.

Whatever weighs a line by its place wants it in that frame. Only the reply wants it in the picture's.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from model.api.reply import CaptionReply, TextLine
from model.regions import WHOLE, Box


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


def as_pictured(reply: CaptionReply, lines: Sequence[TextLine]) -> CaptionReply:
    """The reply that was made from `lines`, with their boxes where they are in the picture as it was sent."""
    if not (lines and isinstance(lines[0], FramedLine)):
        return reply
    moved, edges = lines[0].frame.in_picture, {edge for line in lines for edge in line.box}
    text = tuple(TextLine(line.text, moved(line.box), line.confidence, line.size) for line in reply.text)
    details = reply.details and tuple(
        replace(one, box=moved(one.box)) if edges.issuperset(one.box) and one.box != WHOLE else one
        for one in reply.details
    )
    return reply.model_copy(update={"text": text, "details": details})
