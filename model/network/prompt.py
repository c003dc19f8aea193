"""What the decoder reads before the caption. B is images and P keyword tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from unicap.model.text.tokenizer import END

MARKED = -1  # In place of a rank: the caption is to use this keyword.


@dataclass(frozen=True)
class Prompt:
    tokens: Tensor  # [3, B, P]: keywords, previous and ranks
    styles: Tensor  # [B]

    @classmethod
    def build(
        cls,
        keywords: Sequence[Sequence[Sequence[int]]],
        styles: Sequence[int],
        room: int,
        marked: Sequence[int] = (),
    ) -> Self:
        """From each image's spelt keywords, and how many of its first ones are marked.

        One that does not fit in `room` tokens is left out whole.
        """
        table, longest = np.full((3, len(keywords), room), END), 1
        for row, spellings in enumerate(keywords):
            tokens: list[int] = []
            previous: list[int] = []
            ranks: list[int] = []
            for rank, spelling in enumerate(spellings):
                if spelling and len(tokens) + len(spelling) <= room:
                    tokens += spelling
                    previous += [END, *spelling[:-1]]
                    ranks += [MARKED if marked and rank < marked[row] else rank] * len(spelling)
            table[:, row, : len(tokens)] = tokens, previous, ranks
            longest = max(longest, len(tokens))
        return cls(torch.from_numpy(table[..., :longest]), torch.tensor(styles))

    @classmethod
    def empty(cls, images: int, room: int) -> Self:
        return cls(torch.full((3, images, room), END), torch.zeros(images, dtype=torch.long))

    @property
    def keywords(self) -> Tensor:
        """[B, P] token ids, padded with END."""
        return self.tokens[0]

    @property
    def previous(self) -> Tensor:
        """[B, P] the token before each within its keyword; END at a keyword's start."""
        return self.tokens[1]

    @property
    def ranks(self) -> Tensor:
        """[B, P] which keyword each token belongs to, best first, or MARKED."""
        return self.tokens[2]

    def fill(self, other: "Prompt") -> None:
        """Overwrite this prompt, in place, with one that is no larger."""
        _, images, length = other.tokens.shape
        self.tokens.fill_(END)[:, :images, :length] = other.tokens
        self.styles[:images] = other.styles

    def take(self, rows: list[int] | slice) -> Self:
        return type(self)(self.tokens[:, rows], self.styles[rows])

    def to(self, device: torch.device) -> Self:
        return type(self)(self.tokens.to(device), self.styles.to(device))
