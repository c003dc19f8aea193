"""Batched beam search; a beam of one is greedy search.

Each image has its own beam size and length limit, and never interacts with another. A finished
hypothesis stays in its beam and competes with its final score. `step` has fixed shapes, updates in
place and never reads a value back to the host, so the same code runs inside a CUDA graph.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import torch
import torch.nn.functional as F
from torch import Tensor

from unicap.model.search.rows import Rows, of_parents
from unicap.model.search.script import Script
from unicap.model.text.tokenizer import END

UNWRITTEN = -1


class Stepper(Protocol):
    def log_probs(self, previous: Tensor, step: Tensor, copyable: Tensor | None = None) -> Tensor: ...

    def reorder(self, parents: Tensor) -> None: ...

    def keep(self, rows: Tensor) -> None: ...


class Steerer(Protocol):
    @property
    def copyable(self) -> Tensor: ...

    def steer(self, log_probs: Tensor, tokens: Tensor, step: Tensor) -> Tensor: ...

    def advance(self, parents: Tensor, tokens: Tensor) -> None: ...

    def keep(self, rows: Tensor) -> None: ...


class Hypothesis(NamedTuple):
    tokens: tuple[int, ...]  # without END
    log_prob: float  # of END and the tokens after the prefix, by the model alone
    score: float  # the same with steering's bonuses and penalties, and with the prefix
    given: int = 0  # the prefix's tokens

    @property
    def confidence(self) -> float:
        """The geometric mean of the probabilities of the tokens that the decoder chose."""
        return min(1.0, math.exp(self.log_prob / (len(self.tokens) - self.given + 1)))


class BeamSearch(Rows):
    per_image = "_tokens _previous _scores _log_probs _finished _unused _limits _given"

    def __init__(
        self,
        decoder: Stepper,
        shape: tuple[int, int, int],
        device: torch.device,
        steering: Steerer | None = None,
    ) -> None:
        """`shape` is [B, K, T], where T is the longest limit plus one, for END."""
        self._decoder, self._steering = decoder, steering
        images, beams, steps = shape
        self._step = torch.zeros(1, dtype=torch.long, device=device)
        self._tokens = torch.zeros(images, beams, steps, dtype=torch.long, device=device)
        self._previous = torch.zeros(images, beams, dtype=torch.long, device=device)
        self._scores = torch.zeros(images, beams, device=device)
        self._log_probs = torch.zeros_like(self._scores)
        self._finished = torch.zeros_like(self._scores, dtype=torch.bool)
        self._unused = torch.zeros_like(self._finished)
        self._limits = torch.zeros(images, 1, dtype=torch.long, device=device)
        self._given = torch.zeros_like(self._limits)

    def start(self, scripts: Sequence[Script]) -> None:
        sizes = [(script.beams, script.limit, len(script.prefix.tokens)) for script in scripts]
        beams, limits, given = torch.tensor(sizes).T[..., None]
        self._given.copy_(given)
        self._unused.copy_(torch.arange(self._scores.shape[1]) >= beams)
        self._limits.copy_(limits)
        for state in (self._step, self._previous, self._scores, self._log_probs, self._finished):
            state.zero_()
        self._tokens.fill_(UNWRITTEN)
        self._open_beams()

    def step(self) -> None:
        steering = self._steering
        log_probs = self._decoder.log_probs(
            self._previous, self._step, steering.copyable if steering else None
        )
        scores = steering.steer(log_probs, self._tokens, self._step) if steering else log_probs.clone()
        ending = self._finished | (self._step >= self._limits)
        end_score = torch.where(ending, log_probs[..., END].masked_fill(self._finished, 0), scores[..., END])
        scores.masked_fill_(ending[..., None], -math.inf)[..., END] = end_score

        totals, parents, tokens = self._choose(scores)
        totals = totals.masked_fill(self._unused, -math.inf)
        gained = log_probs.flatten(1).gather(1, parents * scores.shape[-1] + tokens)
        gained = gained.masked_fill(self._finished.gather(1, parents) | (self._step < self._given), 0)
        self._tokens.copy_(of_parents(self._tokens, parents).index_copy_(2, self._step, tokens[..., None]))
        self._log_probs.copy_(self._log_probs.gather(1, parents) + gained)
        self._scores.copy_(totals)
        self._finished.copy_((tokens == END) | totals.isinf())
        self._previous.copy_(tokens)
        self._decoder.reorder(parents)
        if steering:
            steering.advance(parents, tokens)
        self._step.add_(1)

    def run(self, replay: Callable[[], None] | None = None) -> list[list[Hypothesis]]:
        """Each image's hypotheses, the best mean score first. `replay` is a recording of `step`.

        Finished images leave the batch on a CPU. A recording's shapes cannot change, so there they stay.
        """
        results: dict[int, list[Hypothesis]] = {}
        images = list(range(len(self._tokens)))
        shrinks = replay is None and self._tokens.is_cpu
        for _ in range(self._tokens.shape[2]):
            (replay or self.step)()
            if self._finished.all():
                break
            if shrinks and (done := self._finished.all(dim=1)).any():
                gone, rows = done.nonzero()[:, 0], (~done).nonzero()[:, 0]
                results.update(zip((images[row] for row in gone), self._hypotheses(gone), strict=True))
                images = [images[row] for row in rows]
                self.keep(rows)
        results.update(zip(images, self._hypotheses(slice(None)), strict=True))
        return [results[image] for image in sorted(results)]

    def keep(self, rows: Tensor) -> None:
        super().keep(rows)
        self._decoder.keep(rows)
        if self._steering:
            self._steering.keep(rows)

    def _hypotheses(self, rows: Tensor | slice) -> list[list[Hypothesis]]:
        results, state = [], (self._tokens, self._log_probs, self._scores, self._given)
        for *image, (given,) in zip(*(one[rows].tolist() for one in state), strict=True):
            found = [
                Hypothesis(tuple(tokens[: tokens.index(END)]), log_prob, score, given)
                for tokens, log_prob, score in zip(*image, strict=True)
                if math.isfinite(score)
            ]
            results.append(sorted(found, key=lambda one: -one.score / (len(one.tokens) + 1)))
        return results

    def _open_beams(self) -> None:
        self._scores[:, 1:] = -math.inf  # The beams are all alike at first; expand only one.

    def _choose(self, scores: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The new beams' total scores, parents and tokens, each [B, K]."""
        totals, flat = (self._scores[..., None] + scores).flatten(1).topk(scores.shape[1])
        return totals, flat // scores.shape[-1], flat % scores.shape[-1]


def tokens_before(tokens: Tensor, step: Tensor, count: int) -> Tensor:
    """The last `count` tokens of each beam, [B, K, count], with UNWRITTEN before the caption's start."""
    padded = F.pad(tokens, (count, 0), value=UNWRITTEN)
    return padded.index_select(2, step + torch.arange(count, device=step.device))
