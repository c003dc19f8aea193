"""Training the two networks that join lines and give them roles."""

import itertools
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from unicap.model.contract.arrays import Floats
from unicap.model.perception.text.layout import ROLES, joined, role_inputs, with_setting, without_icons
from unicap.model.perception.text.measures import WORD_SLOTS, pair_measures
from unicap.train.graphics.examples import Example, Marked

_WIDTH, _STEPS = 64, 1100
_DRAWN_BATCH, _REAL_BATCH = 10, 6  # Pictures.
_NOISE, _DROPOUT, _WORD_DROPOUT = 0.4, 0.3, 0.6  # Chosen out of fold.


@dataclass(frozen=True)
class Rows:
    """One picture's, for one network."""

    inputs: Floats  # [rows, inputs]
    links: Floats  # [sorts, rows, rows]
    allowed: Floats  # [rows, answers]: those that may be the true one.


def rows_of(examples: Sequence[Example]) -> dict[str, list[Rows]]:
    found: dict[str, list[Rows]] = {"joins": [], "roles": []}
    for example in examples:
        for network, rows in _rows(example):
            found[network] += [rows] * bool(len(rows.inputs))
    return found


def train_layout(drawn: dict[str, list[Rows]], real: dict[str, list[Rows]]) -> dict[str, Floats]:
    joins, roles = _fit(drawn["joins"], real["joins"], 0), _fit(drawn["roles"], real["roles"], WORD_SLOTS)
    joins[2] = joins[2][:, :1] - joins[2][:, 1:]  # One logit says as much as two.
    return {
        f"{network}.{at}": np.ascontiguousarray(one.numpy().astype(np.float16))
        for network, weights in (("joins", joins), ("roles", roles))
        for at, one in enumerate(weights)
    }


def _rows(example: Example) -> Iterator[tuple[str, Rows]]:
    """As `Layout.blocks` meets them, had it made no mistake."""
    marks = [replace(one, line=line) for one in example.lines for line in without_icons([one.line])]
    if not marks:
        return
    for beside in (True, False):
        pairs, measures = pair_measures([one.line for one in marks], beside)
        places: dict[int | None, list[int]] = defaultdict(list)
        for at, one in enumerate(marks):
            places[one.block].append(at)
        places.pop(None, None)
        true = {pair for block in places.values() for pair in itertools.pairwise(block)}
        true &= set(map(tuple, pairs.tolist()))
        known = np.array([marks[a].block is not None or marks[b].block is not None for a, b in pairs], bool)
        allowed = np.array([[(a, b) in true, (a, b) not in true] for a, b in pairs], np.float32).reshape(
            -1, 2
        )
        yield (
            "joins",
            Rows(with_setting(measures, example.setting)[known], np.zeros(0, np.float32), allowed[known]),
        )
        marks = _chained(marks, dict(true))
    allowed = np.array([[role in one.roles for role in ROLES] for one in marks], np.float32)
    yield "roles", Rows(*role_inputs([one.line for one in marks], example.setting), allowed)


def _chained(marks: Sequence[Marked], following: dict[int, int]) -> list[Marked]:
    chains = [[at] for at in range(len(marks)) if at not in following.values()]
    for chain in chains:
        while chain[-1] in following:
            chain.append(following[chain[-1]])
    return [replace(marks[chain[0]], line=joined([marks[at].line for at in chain])) for chain in chains]


def _fit(drawn: Sequence[Rows], real: Sequence[Rows], words: int) -> list[Tensor]:
    """The last `words` inputs are hashed words. The weights that are returned take inputs as they come."""
    torch.manual_seed(0)
    chance, (sorts, answers) = random.Random(0), (len(drawn[0].links), drawn[0].allowed.shape[1])
    measured = drawn[0].inputs.shape[1] - words
    both = torch.from_numpy(np.concatenate([one.inputs[:, :measured] for one in (*drawn, *real)]))
    mean = torch.cat([both.mean(dim=0), torch.zeros(words)])
    deviation = torch.cat([both.std(dim=0).clamp(min=0.25), torch.ones(words)])
    first, second = nn.Linear(len(mean), _WIDTH), nn.Linear((1 + sorts) * _WIDTH, _WIDTH)
    nn.init.zeros_(first.weight[:, measured:])
    # Drawings have habits of their own, which go into weights that are then left behind.
    last, habits = nn.Linear(_WIDTH, answers), nn.Linear(_WIDTH, answers)
    optimizer = torch.optim.AdamW(
        nn.ModuleList([first, second, last, habits]).parameters(), weight_decay=0.1, fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 6e-3, total_steps=_STEPS)
    for _ in range(_STEPS):
        batch = chance.sample(drawn, _DRAWN_BATCH) + chance.sample(real, _REAL_BATCH)
        counts = [len(one.inputs) for one in batch]
        inputs = (torch.from_numpy(np.concatenate([one.inputs for one in batch])) - mean) / deviation
        inputs[:, :measured] += _NOISE * torch.randn(len(inputs), measured)
        inputs[:, measured:] *= torch.rand(len(inputs), 1) > _WORD_DROPOUT
        hidden = nn.functional.dropout(first(inputs).relu(), _DROPOUT)
        if sorts:
            parts = zip(batch, hidden.split(counts), strict=True)
            around = torch.cat([torch.from_numpy(one.links) @ part for one, part in parts], dim=1)
        hidden = hidden + second(torch.cat([hidden, *(around if sorts else ())], dim=1)).relu()
        own = habits(hidden[: sum(counts[:_DRAWN_BATCH])])
        chances = (last(hidden) + nn.functional.pad(own, (0, 0, 0, len(hidden) - len(own)))).softmax(dim=1)
        allowed = torch.from_numpy(np.concatenate([one.allowed for one in batch]))
        # A crowded picture counts for little more than a sparse one.
        weights = torch.tensor(counts).rsqrt().repeat_interleave(torch.tensor(counts))
        losses = -((chances * allowed).sum(dim=1) + 1e-6).log()
        optimizer.zero_grad()
        (losses @ weights / weights.sum() + 0.1 * own.square().mean()).backward()
        optimizer.step()
        schedule.step()
    slopes = first.weight / deviation
    layers = [(slopes, first.bias - slopes @ mean), (second.weight, second.bias), (last.weight, last.bias)]
    return [torch.cat([weight.T, bias[None]]).detach() for weight, bias in layers]
