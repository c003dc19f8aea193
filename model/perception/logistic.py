"""The small models that judge captions, and whether to read a photo. `train/logistic.py` fits them."""

import math
from collections.abc import Mapping
from itertools import repeat
from operator import mul

Signs = Mapping[str, float]  # What is known of a caption, by name. One that is left out is 0.
Weights = dict[str, float]  # For the signs, and a "bias".


def chance(weights: Weights, signs: Signs) -> float:
    logit = weights["bias"] + sum(map(mul, map(weights.get, signs, repeat(0.0)), signs.values()))
    return (1 + math.tanh(logit / 2)) / 2
