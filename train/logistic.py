"""Fitting the logistic models that judge captions."""

from collections.abc import Sequence

import numpy as np

from unicap.model.perception.logistic import Signs, Weights

_NEWTON_STEPS = 10
_LEAST_SPREAD = 0.25  # So that a sign that is seldom there is held as firmly as a common one.


def fit(rows: Sequence[Signs], answers: Sequence[bool], shrinkage: float, least_count: int = 1) -> Weights:
    """`shrinkage` is the cost of a standardised weight. A sign in fewer than `least_count` rows gets none."""
    columns: dict[str, int] = {}
    for row in rows:
        for name in row:
            columns[name] = columns.get(name, 0) + bool(row[name])
    names = sorted(name for name, count in columns.items() if count >= least_count)
    signs = np.array([[row.get(name, 0) for name in names] for row in rows], float)
    mean, spread = signs.mean(axis=0), signs.std(axis=0).clip(min=_LEAST_SPREAD)
    table = np.column_stack([(signs - mean) / spread, np.ones(len(rows))])
    penalty, weights = np.diag([*[shrinkage] * len(names), 1e-3]), np.zeros(len(names) + 1)
    for _ in range(_NEWTON_STEPS):
        chances = (1 + np.tanh(table @ weights / 2)) / 2
        curvature = (table.T * (chances * (1 - chances))) @ table + penalty
        weights += np.linalg.solve(curvature, table.T @ (np.array(answers) - chances) - penalty @ weights)
    slopes = weights[:-1] / spread
    plain = [*slopes.tolist(), float(weights[-1] - slopes @ mean)]
    return {name: round(weight, 4) for name, weight in zip([*names, "bias"], plain, strict=True)}


def auc(chances: Sequence[float], answers: Sequence[bool]) -> float:
    """How often a true one has the greater chance, of a true and a false one."""
    found, true = np.array(chances), np.array(answers)
    others = np.sort(found[~true])
    below = np.searchsorted(others, found[true]) + np.searchsorted(others, found[true], "right")
    return float(below.mean() / len(others) / 2)
