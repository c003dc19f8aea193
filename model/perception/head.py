"""A small network on the image features that says which things are there.

It has an output for each of a set of objects, trained on labels of what is in each photo, and one for
each common word, trained on how often a photo's captions use it. B is images and C the grid's cells.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unicap.model.contract.things import Things
from unicap.model.network.visual import Standardize

_CELL_WIDTH, _HIDDEN = 192, 512


class ThingsHead(nn.Module):
    def __init__(self, things: Things, grid_width: int, vector_width: int) -> None:
        super().__init__()
        outputs = len(things.objects) + len(things.words)
        self.standardize_grid, self.standardize_vector = Standardize(grid_width), Standardize(vector_width)
        self.cells = nn.Linear(grid_width, _CELL_WIDTH)
        self.places = nn.Linear(_CELL_WIDTH, len(things.objects))
        self.hidden = nn.Linear(vector_width + 2 * _CELL_WIDTH, _HIDDEN)
        self.output = nn.Linear(_HIDDEN, outputs)
        self.direct = nn.Linear(vector_width, outputs, bias=False)  # It starts from CLIP's word vectors.
        self.dropout = nn.Dropout(0.4)

    def forward(self, grid: Tensor, vector: Tensor) -> tuple[Tensor, Tensor]:
        """Logits [B, objects + words], and each cell's evidence for each object, [B, C, objects]."""
        cells = F.gelu(self.cells(self.standardize_grid(grid)))
        vector, places = self.standardize_vector(vector), self.places(cells)
        whole = self.dropout(torch.cat([vector, cells.mean(dim=1), cells.amax(dim=1)], dim=1))
        logits = self.output(self.dropout(F.gelu(self.hidden(whole)))) + self.direct(vector)
        anywhere = places.logsumexp(dim=1) - math.log(places.shape[1])
        return logits + F.pad(anywhere, (0, logits.shape[1] - anywhere.shape[1])), places


def to_stored(head: ThingsHead) -> dict[str, Tensor]:
    """Each matrix in int8, beside the scales of its rows."""
    stored = head.state_dict()
    for name, weight in list(stored.items()):
        if weight.dim() > 1:
            scales = stored[f"{name}.scales"] = weight.abs().amax(dim=1, keepdim=True) / 127
            stored[name] = (weight / scales).round().to(torch.int8)
    return stored


def from_stored(stored: dict[str, Tensor]) -> dict[str, Tensor]:
    return {
        name: weight * stored[f"{name}.scales"] if weight.dim() > 1 else weight
        for name, weight in stored.items()
        if not name.endswith(".scales")
    }
