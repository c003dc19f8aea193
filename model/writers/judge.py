"""The judge of a photo's candidate captions. `train/recognition/choice.py` fits it to blind verdicts."""

from dataclasses import replace
from typing import Literal, Self

from pydantic import RootModel

from unicap.model.contract.draft import Draft
from unicap.model.perception.logistic import Signs, Weights, chance
from unicap.model.perception.stored import RECOGNITION

# A sentence is the decoder's, and a guess the dictionary's. A composed caption has a name or a quotation.
Sort = Literal["sentence", "guess", "composed"]


class Judge(RootModel[dict[str, Weights]], frozen=True):
    """Each sort has a model of whether it holds nothing false, and one of whether a true one gives the main
    subject: "guess_true" and "guess_telling". "colour" and "setting" ask whether such a trait is true."""

    @classmethod
    def shipped(cls) -> Self:
        return cls.model_validate_json((RECOGNITION / "judge.json").read_bytes())

    def chance(self, question: str, signs: Signs) -> float:
        return chance(self.root[question], signs)

    def judged(self, draft: Draft, sort: Sort, signs: Signs) -> Draft:
        true = self.chance(f"{sort}_true", signs)
        return replace(draft, reliability=true, usable=true * self.chance(f"{sort}_telling", signs))
