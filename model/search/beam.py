"""Batched beam search; a beam of one is greedy search.

Each image has its own beam size and length limit, and never interacts with another. A finished
hypothesis stays in its beam and competes with its final score. `step` has fixed shapes, updates in
place and never reads a value back to the host, so the same code runs inside a CUDA graph.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import torch
import torch.nn.functional as F
from torch import Tensor

from model.text.tokenizer import END

UNWRITTEN = -1


class Stepper(Protocol):
    def log_probs(self, previous: Tensor, step: Tensor) -> Tensor: ...

    def reorder(self, parents: Tensor) -> None: ...


# (scores [B, K, V], tokens so far [B, K, T], step [1]) to new scores; it may change `scores` in place.
Rule = Callable[[Tensor, Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Hypothesis:
    tokens: tuple[int, ...]  # without END
    log_prob: float  # of the tokens and END, by the model alone
    score: float  # the same with the rules' bonuses

    @property
    def confidence(self) -> float:
        """The geometric mean of the tokens' probabilities."""
        return min(1.0, math.exp(self.log_prob / (len(self.tokens) + 1)))


class BeamSearch:
    def __init__(
        self,
        decoder: Stepper,
        images: int,
        beams: int,
        steps: int,
        device: torch.device,
        rules: Sequence[Rule] = (),
    ) -> None:
        """`steps` is the longest limit plus one, for END."""
        self._decoder, self._rules, self._steps = decoder, rules, steps
        self._step = torch.zeros(1, dtype=torch.long, device=device)
        self._tokens = torch.zeros(images, beams, steps, dtype=torch.long, device=device)
        self._previous = torch.zeros(images, beams, dtype=torch.long, device=device)
        self._scores = torch.zeros(images, beams, device=device)
        self._log_probs = torch.zeros_like(self._scores)
        self._finished = torch.zeros_like(self._scores, dtype=torch.bool)
        self._unused = torch.zeros_like(self._finished)
        self._limits = torch.zeros(images, 1, dtype=torch.long, device=device)

    def start(self, beam_sizes: Sequence[int], max_tokens: Sequence[int]) -> None:
        self._unused.copy_(torch.arange(self._scores.shape[1]) >= torch.tensor(beam_sizes)[:, None])
        self._limits.copy_(torch.tensor(max_tokens)[:, None])
        for state in (self._step, self._previous, self._scores, self._log_probs, self._finished):
            state.zero_()
        self._tokens.fill_(UNWRITTEN)
        self._open_beams()

    def step(self) -> None:
        log_probs = self._decoder.log_probs(self._previous, self._step)
        scores = log_probs.clone()
        for rule in self._rules:
            scores = rule(scores, self._tokens, self._step)
        ending = self._finished | (self._step >= self._limits)
        end_score = torch.where(ending, log_probs[..., END].masked_fill(self._finished, 0), scores[..., END])
        scores.masked_fill_(ending[..., None], -math.inf)[..., END] = end_score

        totals, parents, tokens = self._choose(scores)
        totals = totals.masked_fill(self._unused, -math.inf)
        gained = log_probs.flatten(1).gather(1, parents * scores.shape[-1] + tokens)
        gained = gained.masked_fill(self._finished.gather(1, parents), 0)
        history = self._tokens.gather(1, parents[..., None].expand_as(self._tokens))
        self._tokens.copy_(history.index_copy_(2, self._step, tokens[..., None]))
        self._log_probs.copy_(self._log_probs.gather(1, parents) + gained)
        self._scores.copy_(totals)
        self._finished.copy_((tokens == END) | totals.isinf())
        self._previous.copy_(tokens)
        self._decoder.reorder(parents)
        self._step.add_(1)

    def run(self, step: Callable[[], None] | None = None) -> list[list[Hypothesis]]:
        """Each image's hypotheses, the best mean score first. `step` may be a recording of `self.step`."""
        for _ in range(self._steps):
            (step or self.step)()
            if self._finished.all():
                break
        results = []
        for image in zip(self._tokens.tolist(), self._log_probs.tolist(), self._scores.tolist(), strict=True):
            found = [
                Hypothesis(tuple(tokens[: tokens.index(END)]), log_prob, score)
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
