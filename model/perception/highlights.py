"""The lines of a screenshot around which somebody drew a red, pink or orange frame."""

from collections.abc import Sequence

import numpy as np

from unicap.model.contract.arrays import Pixels
from unicap.model.contract.boxes import Box
from unicap.model.contract.reply import TextLine

# In the encoder's pixels, where a thin line is pale. Chosen on the labelled pictures.
_REDNESS, _MOST_RED_INSIDE = 40, 0.3
_REACH, _SIDE_REACH, _THICKEST = 14, 90, 7


def framed_boxes(lines: Sequence[TextLine], pixels: Pixels) -> tuple[Box, ...]:
    colours = pixels.astype(int)
    red = (colours[..., 0] - colours[..., 1] > _REDNESS) & (colours[..., 0] >= colours[..., 2])
    return tuple(line.box for line in lines if _is_framed(line.box, red))


def _is_framed(box: Box, red: np.ndarray) -> bool:
    x0, y0, x1, y1 = (min(max(round(edge * len(red)), 0), len(red) - 1) for edge in box)
    x, y, quarter = (x0 + x1) // 2, (y0 + y1) // 2, (x1 - x0) // 4
    if red[y, x0 : x1 + 1].mean() > _MOST_RED_INSIDE:  # Red letters, or a red button.
        return False
    reach = _REACH + (y1 - y0) // 2
    rays = [red[y::step, column][:reach] for step in (-1, 1) for column in (x - quarter, x, x + quarter)]
    rays += [red[y, x0 + quarter :: -1][:_SIDE_REACH], red[y, x1 - quarter :][:_SIDE_REACH]]
    return all(ray.any() and not ray[ray.argmax() :][:_THICKEST].all() for ray in rays)
