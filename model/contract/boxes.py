"""Parts of a picture."""

from collections.abc import Sequence

Box = tuple[float, float, float, float]  # x0, y0, x1, y1, as fractions of the upright picture
WHOLE: Box = (0.0, 0.0, 1.0, 1.0)


def union(boxes: Sequence[Box]) -> Box:
    x0, y0, x1, y1 = zip(*boxes, strict=True)
    return min(x0), min(y0), max(x1), max(y1)
