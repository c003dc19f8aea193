"""Fitting `reliability` to verdicts on captions, and renewing what the verdicts say of the head."""

import csv
import gzip
import io
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from unicap.model.contract.errors import DataError
from unicap.model.contract.things import Seen
from unicap.model.writers.reliability import Calibration, Signs, heads_signs
from unicap.train.progress import tracked

VERDICTS = Path(__file__).with_name("verdicts.csv.gz")  # Model-labelled.

_SHRINKAGE = 4.0  # There are few verdicts for the number of signs.


@dataclass(frozen=True)
class Verdict:
    picture: str
    caption: str
    true: bool
    signs: Signs


def read_verdicts(path: Path) -> list[Verdict]:
    """There is a column for each sign, which is empty where the caption has no such part."""
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        return [
            Verdict(
                row.pop("picture"),
                row.pop("caption"),
                row.pop("true") == "True",
                {name: float(sign) for name, sign in row.items() if sign},
            )
            for row in csv.DictReader(file)
        ]


def write_verdicts(verdicts: Sequence[Verdict], path: Path) -> None:
    rows = [
        {"picture": one.picture, "caption": one.caption, "true": one.true, **one.signs} for one in verdicts
    ]
    writer = csv.DictWriter(text := io.StringIO(), list({name: None for row in rows for name in row}))
    writer.writeheader()
    writer.writerows(rows)
    path.write_bytes(gzip.compress(text.getvalue().encode(), mtime=0))


def with_new_signs(
    verdicts: Sequence[Verdict], folders: Sequence[Path], look: Callable[[bytes], Seen]
) -> list[Verdict]:
    """A partly composed caption keeps its signs, since the file does not say which words were decoded."""

    def seen(picture: str) -> Seen:
        if path := next((folder / picture for folder in folders if (folder / picture).is_file()), None):
            return look(path.read_bytes())
        raise DataError(f"A verdict is on {picture}, which is not in {' or '.join(map(str, folders))}.")

    def is_decoded(verdict: Verdict) -> bool:
        return "confidence" in verdict.signs and "kind_chance" not in verdict.signs

    pictures = {one.picture for one in verdicts if is_decoded(one)}
    found = {picture: seen(picture) for picture in tracked(pictures, "Looking", len(pictures))}
    return [
        replace(one, signs={**one.signs, **heads_signs(one.caption, found[one.picture])})
        if is_decoded(one)
        else one
        for one in verdicts
    ]


def fit_calibration(verdicts: Sequence[Verdict], like: Calibration) -> Calibration:
    """Its parts have the signs that those of `like` have."""
    decoded, composed = (_Part(names, verdicts) for names in (like.decoded, like.composed))
    true = torch.tensor([float(one.true) for one in verdicts])
    optimizer = torch.optim.LBFGS(
        [decoded.weights, composed.weights], max_iter=200, line_search_fn="strong_wolfe"
    )

    def loss() -> Tensor:
        optimizer.zero_grad()
        total = F.binary_cross_entropy(decoded.chances() * composed.chances(), true, reduction="sum")
        total = total + _SHRINKAGE * torch.cat([decoded.weights[:-1], composed.weights[:-1]]).square().sum()
        total.backward()
        return total

    optimizer.step(loss)
    return Calibration(decoded=decoded.plain_weights(), composed=composed.plain_weights())


class _Part:
    """One logistic model, over standardised signs."""

    def __init__(self, names: Iterable[str], verdicts: Sequence[Verdict]) -> None:
        self._names = [name for name in names if name != "bias"]
        signs = [[one.signs[name] for name in self._names if name in one.signs] for one in verdicts]
        self._present = torch.tensor([bool(row) for row in signs])
        rows = torch.tensor([row for row in signs if row])
        self._mean, self._deviation = rows.mean(dim=0), rows.std(dim=0).clamp(min=1e-3)
        self._rows = F.pad((rows - self._mean) / self._deviation, (0, 1), value=1)
        self.weights = torch.zeros(self._rows.shape[1], requires_grad=True)

    def chances(self) -> Tensor:
        return torch.ones(len(self._present)).masked_scatter(
            self._present, (self._rows @ self.weights).sigmoid()
        )

    def plain_weights(self) -> dict[str, float]:
        slopes = self.weights.detach()[:-1] / self._deviation
        weights = [*slopes.tolist(), float(self.weights.detach()[-1] - slopes @ self._mean)]
        return {name: round(weight, 4) for name, weight in zip([*self._names, "bias"], weights, strict=True)}
