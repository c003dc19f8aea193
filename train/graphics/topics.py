"""Training the models of topics. Each begins as its texts' vectors and its leads, and is held near them."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F

from unicap.model.contract.arrays import Floats
from unicap.model.contract.graphic import Group
from unicap.model.perception.topics import ASKED, MOST_CUES, TopicList, read_topics
from unicap.train.graphics.forms import Embed
from unicap.train.graphics.labels import Labelled

_LABELLED: tuple[Group, ...] = ("program", "screen", "code", "diagram", "chart")
_SHARPNESS = 120  # From cosines to logits.
_COST, _CUE_COST = 0.04, 0.5  # Of moving a vector, and a lead. Chosen out of fold.


def train_topics(pictures: Sequence[Labelled], embed: Embed) -> dict[str, Floats]:
    weights = {}
    for group, listed in read_topics().items():
        rows, cues = _SHARPNESS * embed(listed.texts), -_SHARPNESS / 100 * np.array(listed.leads, np.float32)
        asked = [
            one for one in pictures if one.label.topics is not None and group in ASKED.get(one.label.kind, ())
        ]
        if asked and group in _LABELLED:
            rows, cues = _trained(rows, cues, listed, asked)
        weights[str(group)], weights[f"{group}.cues"] = rows, cues
    return {name: np.ascontiguousarray(one, np.float16) for name, one in weights.items()}


def _trained(
    rows: Floats, cues: Floats, listed: TopicList, pictures: Sequence[Labelled]
) -> tuple[Floats, Floats]:
    """A picture that was not read has a lead of its own, in place of its cues'."""
    vectors, size = torch.tensor(np.stack([one.vector for one in pictures])), len(listed.entries)
    counts = torch.tensor(
        [[MOST_CUES + 1] * size if one.lines is None else listed.cue_counts(one.lines) for one in pictures]
    )
    named = torch.tensor(
        [[entry in (one.label.topics or ()) for entry in listed.entries] for one in pictures]
    )
    allowed = torch.cat([named, ~named.any(dim=1, keepdim=True).expand(-1, len(listed.nothing))], dim=1)
    start, first = torch.tensor(rows), torch.tensor([*cues, cues[0]])
    moves, shifts = torch.zeros_like(start, requires_grad=True), torch.zeros_like(first, requires_grad=True)
    scale = torch.ones(1, requires_grad=True)
    optimizer = torch.optim.LBFGS([moves, shifts, scale], max_iter=60, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        logits = vectors @ (scale * start + 10 * moves).T + F.pad(
            (first + shifts)[counts], (0, len(listed.nothing))
        )
        total = -logits.log_softmax(dim=1).masked_fill(~allowed, -1e4).logsumexp(dim=1).sum()
        total = total + _COST * (10 * moves).square().sum() + _CUE_COST * shifts.square().sum()
        total.backward()
        return total

    optimizer.step(loss)
    return (scale * start + 10 * moves).detach().numpy(), (first + shifts).detach().numpy()[:-1]
