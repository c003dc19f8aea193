"""Fitting `reliability` and `review` for graphics to verdicts on their captions."""

import gzip
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from unicap.model.perception.logistic import Weights
from unicap.model.writers.graphics.worth import Worth
from unicap.train.logistic import fit

VERDICTS = Path(__file__).with_name("verdicts.jsonl.gz")  # Model-labelled, and read blind.

_SHRINKAGE, _LEAST_COUNT, _FOLDS = 15.0, 8, 10


class Verdict(BaseModel):
    """One way to caption a picture, by models that had seen nothing of its repository."""

    repo: str
    path: str
    caption: str
    grade: Literal["P", "T", "E"]  # Publishable, thin or with an error.
    signs: dict[str, float]


def read_verdicts() -> list[Verdict]:
    return [Verdict.model_validate_json(line) for line in gzip.decompress(VERDICTS.read_bytes()).splitlines()]


def fit_worth(verdicts: Sequence[Verdict]) -> Worth:
    true = [one for one in verdicts if one.grade != "E"]
    return Worth(true=_logistic(verdicts, "PT"), telling=_logistic(true, "P"))


def out_of_fold(verdicts: Sequence[Verdict]) -> list[tuple[float, float]]:
    """Each verdict's two chances, from a fit that left its repository out."""
    folds = [zlib.crc32(one.repo.encode()) % _FOLDS for one in verdicts]
    fits = {
        fold: fit_worth([one for one, own in zip(verdicts, folds, strict=True) if own != fold])
        for fold in set(folds)
    }
    return [fits[fold].chances(one.signs) for one, fold in zip(verdicts, folds, strict=True)]


def _logistic(verdicts: Sequence[Verdict], wanted: str) -> Weights:
    return fit(
        [one.signs for one in verdicts], [one.grade in wanted for one in verdicts], _SHRINKAGE, _LEAST_COUNT
    )
