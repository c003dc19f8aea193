"""What comes out of the image encoder."""

import math
from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor

from unicap.model.contract.arrays import Floats


@dataclass(frozen=True)
class ImageFeatures:
    grid: Tensor  # [images, patches, grid_width]
    vector: Tensor  # [images, vector_width], of unit length


def pool_grid(grid: Tensor, side: int | None) -> Tensor:
    """Average [B, patches, width] down to [B, side * side, width]. None keeps every patch."""
    current = math.isqrt(grid.shape[1])
    if side is None or side == current:
        return grid
    square = grid.unflatten(1, (current, current)).permute(0, 3, 1, 2)
    return F.adaptive_avg_pool2d(square, side).flatten(2).transpose(1, 2)


def as_array(tensor: Tensor) -> Floats:
    """A copy. An event loop's thread that frees a view of a tensor while Python ends aborts the process."""
    return tensor.cpu().numpy().copy()
