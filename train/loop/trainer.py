"""The loop that both objectives share: draw, accumulate, step, validate, checkpoint."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import torch
from torch import Tensor
from torch.optim import Optimizer

from unicap.model.bundle.folder import Bundle, save_bundle
from unicap.model.contract.errors import DataError
from unicap.model.network import Captioner
from unicap.train.data.sampler import Sampler
from unicap.train.loop.averaging import averaged, blended
from unicap.train.loop.checkpoints import Position, load_checkpoint, restore_moments, save_checkpoint
from unicap.train.loop.history import History
from unicap.train.loop.optimizers import learning_rate, make_optimizer
from unicap.train.loop.parallel import World, whole
from unicap.train.progress import progress_bar, say
from unicap.train.recipe import Stage

VALIDATION_SCORE = "validation_cider"


class Objective(Protocol):
    @property
    def figure(self) -> str:
        """The name of what it reports."""

    def losses(
        self, network: Captioner, picks: Sequence[tuple[int, int]], seed: int
    ) -> Iterator[tuple[Tensor, float]]:
        """For each of this process's micro-batches: its part of the loss, and of the figure to report."""


@dataclass(frozen=True)
class Trainer:
    """Leaves the best weights, or with no `validate` the last, as a bundle in `folder`/best."""

    bundle: Bundle
    stage: Stage
    objective: Objective
    sampler: Sampler
    validate: Callable[[Bundle], float] | None
    folder: Path
    world: World
    seed: int
    built_on: bool = False  # A later stage has started from its best weights, which must then stay.

    def run(self) -> None:
        stage, checkpoint = self.stage, self.folder / "checkpoint.pt"
        network = copy.deepcopy(self.bundle.network)
        start = copy.deepcopy(network.state_dict()) if stage.start_share else {}
        self.bundle.network.to(self.world.device).eval()
        at, moments = Position(cursors=tuple(self.sampler.cursors)), None
        if checkpoint.exists():
            at, moments = load_checkpoint(checkpoint, network)
        self.world.shard(network, stage.cpu_offload)
        optimizer = make_optimizer(network, stage)
        if moments:
            restore_moments(network, optimizer, moments)
        self.sampler.cursors, best = list(at.cursors), at.best
        settled = self.built_on and (self.folder / "best").exists()
        if at.step >= stage.steps and not settled:  # `steps` may have been lowered to finish early.
            self._keep_if_best(network, start, at.step, best)
        with (
            closing(History(self.folder, at.step, self.world.leader)) as history,
            progress_bar(f"Training {self.folder.name}", stage.steps, at.step, self.world.leader) as advance,
        ):
            for step in range(at.step + 1, stage.steps + 1):
                figures = self._step(network, optimizer, step)
                last = step == stage.steps
                periodic = self.validate is not None or stage.average > 1
                validating = last or (periodic and step % stage.validate_every == 0)
                if validating and (score := self._keep_if_best(network, start, step, best)) is not None:
                    figures[VALIDATION_SCORE], best = score, max(score, best or 0)
                    say(f"Step {step}: validation CIDEr {score:.1f} (best {best:.1f})")
                history.add(step, figures)
                if validating or step % stage.checkpoint_every == 0:
                    position = Position(step, tuple(self.sampler.cursors), best)
                    save_checkpoint(checkpoint, network, optimizer, position, self.world)
                advance(1, f"{self.objective.figure} {figures[self.objective.figure]:.3f}")

    def _step(self, network: Captioner, optimizer: Optimizer, step: int) -> dict[str, float]:
        seed = self.seed << 32 | step
        # Randomness depends on the step alone, so a resumed run needs no saved generator.
        torch.manual_seed((seed * self.world.size + self.world.rank) % 2**63)
        rate = learning_rate(self.stage, step, network.config.width)
        for group in optimizer.param_groups:
            group["lr"] = rate
        device = self.world.device.type
        mixed = device == "cuda" if self.stage.mixed_precision is None else self.stage.mixed_precision
        losses, figure = self.objective.losses(network.train(), self.sampler.draw(step), seed), 0.0
        while True:
            with torch.autocast(device, torch.bfloat16, enabled=mixed):
                part = next(losses, None)
            if part is None:
                break
            part[0].backward()
            figure += part[1]
        norm = whole(torch.nn.utils.clip_grad_norm_(network.parameters(), self.stage.clip_norm)).item()
        if not math.isfinite(norm):
            raise DataError(f"Training diverged at step {step}. Lower learning_rate, or warm up for longer.")
        optimizer.step()
        optimizer.zero_grad()
        return {self.objective.figure: self.world.mean(figure), "learning_rate": rate, "gradient_norm": norm}

    def _keep_if_best(
        self, network: Captioner, start: dict[str, Tensor], step: int, best: float | None
    ) -> float | None:
        weights = {name: whole(weight) for name, weight in network.state_dict().items()}
        if not self.world.leader:
            return None
        if self.stage.average > 1:
            weights = averaged(weights, step, self.stage.average, self.folder / "snapshots")
        self.bundle.network.load_state_dict(
            blended(weights, start, self.stage.start_share) if start else weights
        )
        score = self.validate(self.bundle) if self.validate else None
        if score is None or best is None or score > best:
            scores = {} if score is None else {VALIDATION_SCORE: round(score, 1)}
            save_bundle(self.bundle.with_manifest(scores=scores), self.folder / "best")
        return score
