"""Fitting `reliability` and `review` for graphics to verdicts on their captions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel

from unicap.model.writers.graphics.worth import Worth

VERDICTS = Path(__file__).with_name("verdicts.jsonl")  # Model-labelled.

_SHRINKAGE, _NEWTON_STEPS = 1.0, 12


class Verdict(BaseModel):
    """Its caption was written by models that had seen nothing of its repository."""

    repo: str
    path: str
    caption: str
    grade: Literal["P", "T", "E"]  # Publishable, thin or with an error.
    signs: dict[str, float]


def read_verdicts() -> list[Verdict]:
    return [Verdict.model_validate_json(line) for line in VERDICTS.read_text("utf-8").splitlines()]


def fit_worth(verdicts: Sequence[Verdict]) -> Worth:
    true = [one for one in verdicts if one.grade != "E"]
    return Worth(true=_logistic(verdicts, "PT"), telling=_logistic(true, "P"))


def out_of_fold(verdicts: Sequence[Verdict]) -> list[tuple[float, float]]:
    """Each verdict's two chances, from a fit that left its repository out."""
    fits = {
        repo: fit_worth([one for one in verdicts if one.repo != repo])
        for repo in {one.repo for one in verdicts}
    }
    return [fits[one.repo].chances(one.signs) for one in verdicts]


def _logistic(verdicts: Sequence[Verdict], wanted: str) -> dict[str, float]:
    names = sorted({name for one in verdicts for name in one.signs})
    signs = np.array([[one.signs.get(name, 0) for name in names] for one in verdicts])
    truth, weights = np.array([one.grade in wanted for one in verdicts]), np.zeros(len(names))
    for _ in range(_NEWTON_STEPS):
        chances = 1 / (1 + np.exp(-signs @ weights))
        curvature = (signs.T * chances * (1 - chances)) @ signs + _SHRINKAGE * np.eye(len(names))
        weights -= np.linalg.solve(curvature, signs.T @ (chances - truth) + _SHRINKAGE * weights)
    return dict(zip(names, weights.round(3).tolist(), strict=True))
