"""Which examples make up each step's batch."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unicap.model.contract.errors import DataError


@dataclass(frozen=True)
class Stream:
    source: int
    size: int
    weight: float
    human: bool  # Human-annotated captions with their images.


class Sampler:
    """Draws sources by weight, and goes through each in a new order every epoch.

    Its whole state is `cursors`, one number a source.
    """

    def __init__(self, streams: Sequence[Stream], batch_size: int, min_human_share: float, seed: int) -> None:
        self._streams, self._batch_size, self._seed = streams, batch_size, seed
        self._least_human = math.ceil(round(min_human_share * batch_size, 6))
        self._weights = np.array([stream.weight for stream in streams], dtype=float)
        self._human = np.array([stream.human for stream in streams])
        if self._least_human and not self._human.any():
            raise DataError(
                "Every batch must hold human-annotated pairs, and no source has them. "
                "Add one, or set training.min_human_share = 0."
            )
        self.cursors = [0] * len(streams)

    def draw(self, step: int) -> list[tuple[int, int]]:
        """(source, row) pairs. Call it once for each step, in order."""
        random = np.random.default_rng([self._seed, step])
        picks = self._pick(random, self._weights, self._batch_size)
        if (missing := self._least_human - self._human[picks].sum()) > 0:
            others = np.flatnonzero(~self._human[picks])
            picks[others[:missing]] = self._pick(random, self._weights * self._human, missing)
        return [self._next(index) for index in picks.tolist()]

    @staticmethod
    def _pick(random: np.random.Generator, weights: np.ndarray, count: int) -> np.ndarray:
        return random.choice(len(weights), count, p=weights / weights.sum())

    def _next(self, index: int) -> tuple[int, int]:
        stream = self._streams[index]
        epoch, position = divmod(self.cursors[index], stream.size)
        self.cursors[index] += 1
        return stream.source, shuffled(position, stream.size, f"{self._seed}/{stream.source}/{epoch}")


def shuffled(position: int, size: int, key: str) -> int:
    """Where a permutation of range(size) sends `position`, without storing it: a Feistel network."""
    bits = max(1, ((size - 1).bit_length() + 1) // 2)
    mask = (1 << bits) - 1
    while True:
        left, right = position >> bits, position & mask
        for turn in range(4):
            digest = hashlib.blake2b(f"{key}/{turn}/{right}".encode(), digest_size=8).digest()
            left, right = right, left ^ (int.from_bytes(digest) & mask)
        position = left << bits | right
        if position < size:
            return position
