"""A bundle's keywords."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unicap.model.contract.arrays import Floats


@dataclass(frozen=True)
class Traits:
    """Each has an entry for every word of a dictionary."""

    priors: Floats  # Added to the score, so that an obscure word has to fit better than a well-known one.
    things: NDArray[np.bool_]  # It names an animal, a plant, a food or an object.
    everyday: NDArray[np.bool_]  # The training captions use it often.


@dataclass(frozen=True)
class Dictionary:
    words: tuple[str, ...]
    vectors: Floats  # [words, width], of unit length
    centre: Floats  # [width]; taken from every query, to demote words that match any image
    template: str = "{}"  # The text that each word was embedded in.
    traits: Traits | None = None
