"""What the network is shown of a box: its crop and its place."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from unicap.model.contract.arrays import Pixels
from unicap.model.contract.boxes import Box, union


def crop(pixels: Pixels, box: Box) -> Pixels:
    """The box's part of [size, size, 3], enlarged to that size."""
    size, (x0, y0, x1, y1) = len(pixels), box
    edges = (x0 * size, y0 * size, x1 * size, y1 * size)
    return np.asarray(Image.fromarray(pixels).resize((size, size), Image.Resampling.BICUBIC, edges))


def places(boxes: Sequence[Box], room: int) -> Tensor:
    """[room, PLACE]: each box within the boxes' union, its share of that, and a 1. Spare rows are 0."""
    left, top, right, bottom = union(boxes)
    width, height, rows = max(right - left, 1e-6), max(bottom - top, 1e-6), []
    for x0, y0, x1, y1 in boxes:
        corners = [(x0 - left) / width, (y0 - top) / height, (x1 - left) / width, (y1 - top) / height]
        rows.append([*corners, (x1 - x0) * (y1 - y0) / (width * height), 1.0])
    return torch.tensor(rows + [[0.0] * len(rows[0])] * (room - len(rows)))
