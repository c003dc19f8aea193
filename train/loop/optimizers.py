"""LAMB, AdamW and the learning-rate schedules."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import nn
from torch.optim import AdamW, Optimizer

from unicap.train.loop.parallel import whole
from unicap.train.recipe import Stage

_BETAS = (0.9, 0.98)


class Lamb(Optimizer):
    """Adam's update, rescaled for each matrix to that matrix's norm (You et al., 2020). Works on shards.

    PyTorch has none, and stored checkpoints hold this one's state.
    """

    def __init__(self, groups: Iterable[dict[str, Any]], lr: float) -> None:
        super().__init__(groups, {"lr": lr, "weight_decay": 0.0})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in (weight for weight in group["params"] if weight.grad is not None):
                state = self.state[weight]
                if not state:
                    zeros = torch.zeros_like
                    state.update(step=torch.tensor(0.0), mean=zeros(weight), square=zeros(weight))
                step = state["step"].add_(1).item()
                mean = state["mean"].lerp_(weight.grad, 1 - _BETAS[0]) / (1 - _BETAS[0] ** step)
                square = state["square"].lerp_(weight.grad**2, 1 - _BETAS[1]) / (1 - _BETAS[1] ** step)
                update = mean / (square.sqrt() + 1e-6) + group["weight_decay"] * weight
                trust = 1.0
                if weight.dim() > 1:  # Biases start at zero, where a ratio of norms would hold them.
                    weight_norm, update_norm = (whole(part.norm()).item() for part in (weight, update))
                    trust = weight_norm / update_norm if weight_norm and update_norm else 1.0
                weight.sub_(update, alpha=group["lr"] * trust)


def make_optimizer(network: nn.Module, stage: Stage) -> Optimizer:
    trained = [weight for weight in network.parameters() if weight.requires_grad]
    groups = [
        {"params": weights, "weight_decay": decay}
        for decay, weights in (
            (stage.weight_decay, [weight for weight in trained if weight.dim() > 1]),
            (0.0, [weight for weight in trained if weight.dim() <= 1]),
        )
        if weights
    ]
    if stage.optimizer == "lamb":
        return Lamb(groups, stage.learning_rate)
    return AdamW(groups, stage.learning_rate, _BETAS, fused=True)


def learning_rate(stage: Stage, step: int, width: int) -> float:
    """For `step`, counted from 1. Under the Noam schedule, `stage.learning_rate` is its factor."""
    warmup = max(1, stage.warmup_steps)
    if stage.schedule == "noam":
        return float(stage.learning_rate * width**-0.5 * min(step**-0.5, step * warmup**-1.5))
    decay = (stage.steps - step + 1) / max(1, stage.steps - warmup + 1) if stage.schedule == "linear" else 1
    return stage.learning_rate * min(1, step / warmup, decay)
