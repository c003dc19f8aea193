"""The small logistic models that judge a photo's candidates. `train/recognition/choice.py` fits them."""

import math
from collections.abc import Mapping
from typing import Literal, Self

from pydantic import RootModel

from unicap.model.perception.stored import RECOGNITION

# A sentence of the decoder's or a guess is true if it holds nothing false, and a true one is telling if it
# gives the main subject. The last two ask whether such a trait is true.
Question = Literal["sentence_true", "sentence_telling", "guess_true", "guess_telling", "colour", "setting"]


class Judge(RootModel[dict[Question, dict[str, float]]], frozen=True):
    """For each question, a weight for each sign, and a "bias"."""

    @classmethod
    def shipped(cls) -> Self:
        return cls.model_validate_json((RECOGNITION / "judge.json").read_bytes())

    def chance(self, question: Question, signs: Mapping[str, float]) -> float:
        weights = self.root[question]
        logit = sum(weight * signs[name] for name, weight in weights.items() if name != "bias")
        return (1 + math.tanh((logit + weights["bias"]) / 2)) / 2
