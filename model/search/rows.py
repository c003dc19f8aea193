"""State that has a row for each image, so that a search can let go of the images that have finished."""

from typing import ClassVar

from torch import Tensor


class Rows:
    per_image: ClassVar[str] = ""  # The names of those tensors.

    def keep(self, rows: Tensor) -> None:
        for name in self.per_image.split():
            setattr(self, name, getattr(self, name)[rows])


def of_parents(state: Tensor, parents: Tensor) -> Tensor:
    """[B, K, N] with each beam's row taken from its parent [B, K]."""
    return state.gather(1, parents[..., None].expand_as(state))
