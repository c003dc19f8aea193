"""Matching captions with pictures that they were not written for."""

from collections.abc import Sequence
from typing import Generic, TypeVar

import torch
from torch import Tensor

T = TypeVar("T")

_USUAL_MATCHES = 10
_CHUNK = 4096


class Nearest(Generic[T]):
    def __init__(self, items: Sequence[T], vectors: Tensor, usual_queries: Tensor) -> None:
        """Some items match anything. Each loses half of what it scores with its best `usual_queries`."""
        self._items, self._vectors = items, vectors
        count = min(_USUAL_MATCHES, len(usual_queries))
        best = [(part @ usual_queries.T).topk(count).values.mean(dim=1) for part in vectors.split(_CHUNK)]
        self._handicap = torch.cat(best) / 2

    def find(self, queries: Tensor, count: int) -> list[list[T]]:
        with torch.autocast(queries.device.type, enabled=False):
            scores = queries @ self._vectors.T - self._handicap
        rows = scores.topk(min(count, len(self._items))).indices.tolist()
        return [[self._items[index] for index in row] for row in rows]
