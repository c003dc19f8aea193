"""Training the linear model of forms. It begins as its prompts' vectors, and is held near them."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from unicap.model.contract.arrays import Floats
from unicap.model.perception.forms import KINDS, form_inputs, read_forms
from unicap.model.perception.kinds import Questions
from unicap.train.graphics.labels import Labelled

Embed = Callable[[Sequence[str]], Floats]

# The cost of moving, for a form's and a kind's vector, and for their other weights. Chosen out of fold.
_COSTS = (0.02, 0.015, 1.0, 0.3)
_BALANCE = 0.5


def train_forms(pictures: Sequence[Labelled], questions: Questions, embed: Embed) -> Floats:
    """[inputs, forms]. Each picture is seen before it is read and after."""
    forms = read_forms()
    prompts = torch.tensor(np.stack([embed(texts).mean(axis=0) for *_, texts in forms]))
    prompts, width = torch.nn.functional.normalize(prompts).T, prompts.shape[1]
    of_kind = torch.tensor([[float(kind == one) for kind, *_ in forms] for one in KINDS])
    rows = [(one, lines) for one in pictures for lines in (None, one.lines)]
    inputs = torch.tensor(
        np.stack(
            [form_inputs(one.vector, questions.kinds(one.cosines, bool(lines)), lines) for one, lines in rows]
        )
    )
    allowed = torch.tensor([[form in one.label.forms for _, form, _ in forms] for one, _ in rows])
    # Within a kind, how often a form was labelled is put in here, so that the weights do not learn all of it.
    counts = 2 + (allowed / allowed.sum(dim=1, keepdim=True)).sum(dim=0)
    usual = _BALANCE * (counts / ((of_kind @ counts / of_kind.sum(dim=1).clamp(min=1)) @ of_kind)).log()
    scales = torch.ones(2, requires_grad=True)
    moves = [
        torch.zeros(count, columns, requires_grad=True)
        for count in (width, inputs.shape[1] - width - len(KINDS))
        for columns in (len(forms), len(KINDS))
    ]

    def weights() -> Tensor:
        vector = 100 * scales[0] * prompts + 10 * (moves[0] + moves[1] @ of_kind)
        return torch.cat([vector, scales[1] * of_kind, moves[2] + moves[3] @ of_kind])

    optimizer = torch.optim.LBFGS([scales, *moves], max_iter=150, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        total = (
            -(inputs @ weights() + usual)
            .log_softmax(dim=1)
            .masked_fill(~allowed, -1e4)
            .logsumexp(dim=1)
            .sum()
            / 2
        )
        for cost, move, scale in zip(_COSTS, moves, (100, 100, 1, 1), strict=True):
            total = total + cost * scale * move.square().sum()
        total.backward()
        return total

    optimizer.step(loss)
    trained: Floats = weights().detach().numpy()
    return trained
