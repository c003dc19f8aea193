"""Fitting `reliability` to verdicts on captions."""

from collections.abc import Sequence
from pathlib import Path

import torch
import torch.nn.functional as F
from pydantic import BaseModel
from torch import Tensor

from model.recognition.reliability import Calibration, Signs

VERDICTS = Path(__file__).with_name("verdicts.jsonl")  # Model-labelled.

_SHRINKAGE = 4.0  # There are few verdicts for the number of signs.


class Verdict(BaseModel):
    picture: str
    caption: str
    true: bool
    signs: Signs


def read_verdicts(path: Path) -> list[Verdict]:
    return [Verdict.model_validate_json(line) for line in path.read_text("utf-8").splitlines()]


def fit_calibration(verdicts: Sequence[Verdict]) -> Calibration:
    parts = [_Part([one.signs.decoded for one in verdicts]), _Part([one.signs.composed for one in verdicts])]
    true = torch.tensor([float(one.true) for one in verdicts])
    optimizer = torch.optim.LBFGS(
        [part.weights for part in parts], max_iter=200, line_search_fn="strong_wolfe"
    )

    def loss() -> Tensor:
        optimizer.zero_grad()
        total = F.binary_cross_entropy(parts[0].chances() * parts[1].chances(), true, reduction="sum")
        total = total + _SHRINKAGE * torch.cat([part.weights[:-1] for part in parts]).square().sum()
        total.backward()
        return total

    optimizer.step(loss)
    return Calibration(decoded=parts[0].plain_weights(), composed=parts[1].plain_weights())


class _Part:
    """One logistic model, over standardised signs."""

    def __init__(self, signs: Sequence[Sequence[float]]) -> None:
        self._present = torch.tensor([bool(row) for row in signs])
        rows = torch.tensor([row for row in signs if row])
        self._mean, self._deviation = rows.mean(dim=0), rows.std(dim=0).clamp(min=1e-3)
        self._rows = F.pad((rows - self._mean) / self._deviation, (0, 1), value=1)
        self.weights = torch.zeros(self._rows.shape[1], requires_grad=True)

    def chances(self) -> Tensor:
        return torch.ones(len(self._present)).masked_scatter(
            self._present, (self._rows @ self.weights).sigmoid()
        )

    def plain_weights(self) -> tuple[float, ...]:
        slopes = self.weights.detach()[:-1] / self._deviation
        bias = self.weights.detach()[-1] - slopes @ self._mean
        return tuple(round(weight, 4) for weight in [*slopes.tolist(), float(bias)])
