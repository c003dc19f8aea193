"""Fitting the gate that says whether a photo is worth reading."""

from collections.abc import Sequence

from unicap.model.contract.facts import Facts
from unicap.model.contract.reply import Alternative
from unicap.model.perception.logistic import Signs, Weights
from unicap.model.writers.judge import Judge
from unicap.train.logistic import fit
from unicap.train.recognition.choice import best_caption

_SHRINKAGE = 3.0


def is_used(unread: Facts, read: Facts, beams: Sequence[Alternative], judge: Judge) -> bool:
    """Whether reading the photo changes its caption."""
    return best_caption(unread, beams, judge) != best_caption(read, beams, judge)


def fit_gate(photos: Sequence[tuple[Signs, bool]]) -> Weights:
    return fit([signs for signs, _ in photos], [used for _, used in photos], _SHRINKAGE)
