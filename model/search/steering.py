"""Each image's script as tensors of fixed shapes, so that steering runs on the device, in a CUDA graph."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from unicap.model.network import Prompt
from unicap.model.search.bans import Contexts, Spelling, fill_bans
from unicap.model.search.copying import Pointers, Spans
from unicap.model.search.fluency import Fluency
from unicap.model.search.neutral import Neutralizer
from unicap.model.search.rows import Rows
from unicap.model.search.script import MOST_SPANS, Script
from unicap.model.text.tokenizer import Tokenizer

_GRAPH_BANS, _GRAPH_SPAN_BANS = 1024, 64  # `neutral` and 32 ordinary words to avoid take about half.
_DIGIT_PENALTY = 100.0


def fits_graph(script: Script) -> bool:
    return len(script.bans.T) <= _GRAPH_BANS and len(script.span_bans.T) <= _GRAPH_SPAN_BANS


class Vocabulary:
    """What steering knows of a bundle's tokens. All of its searches share it."""

    def __init__(self, tokenizer: Tokenizer, length_bonus: float, device: torch.device) -> None:
        self.fluency, self.spelling = Fluency(tokenizer, length_bonus, device), Spelling(tokenizer, device)
        self.neutralize, self.size, self.device = Neutralizer(tokenizer, device), len(tokenizer), device


class Steering(Rows):
    per_image = "_holdback _neutral _bans _span_bans"

    def __init__(
        self,
        vocabulary: Vocabulary,
        shape: tuple[int, int, int],
        room: int,
        scripts: Sequence[Script] | None = None,
    ) -> None:
        """`shape` is [B, K, T]. Given its `scripts`, it leaves out the work that none of them needs."""
        (images, beams, _), device = shape, vocabulary.device
        bans, span_bans = _GRAPH_BANS, _GRAPH_SPAN_BANS
        if scripts is not None:
            bans = max(script.bans.shape[1] for script in scripts)
            span_bans = max(script.span_bans.shape[1] for script in scripts)
        self._any_neutral = scripts is None or any(script.neutral for script in scripts)
        self._any_spans = scripts is None or any(script.spans or script.prefix.tokens for script in scripts)
        self._vocabulary, self._steps = vocabulary, shape[2]
        self._holdback = torch.zeros(images, 1, vocabulary.size, device=device)
        self._neutral = torch.zeros(images, 1, 1, dtype=torch.bool, device=device)
        self._bans = torch.zeros(images, 3, bans, dtype=torch.long, device=device)
        self._span_bans = torch.zeros(images, 3, span_bans, dtype=torch.long, device=device)
        self._contexts, self._spans = Contexts(vocabulary.spelling, *shape), Spans(*shape, device)
        self._pointers = Pointers(
            images, beams, room, vocabulary.spelling.ends_word, vocabulary.fluency.digits
        )

    @property
    def copyable(self) -> Tensor:
        return self._pointers.copyable

    def start(self, scripts: Sequence[Script], prompt: Prompt, holdback: Tensor | None) -> None:
        """`holdback` may lack the last images."""
        flags = torch.tensor([(one.neutral, one.no_digits) for one in scripts]).to(self._neutral.device)
        self._neutral[:, 0, 0] = flags[:, 0]
        self._holdback.zero_()
        if holdback is not None:
            self._holdback[: len(holdback), 0] = holdback
        self._spans.start(scripts, self._holdback)
        self._holdback[:, 0] += _DIGIT_PENALTY * (flags[:, 1:] & self._vocabulary.fluency.digits)
        fill_bans(self._bans, [script.bans for script in scripts], self._vocabulary.size, self._steps)
        fill_bans(self._span_bans, [script.span_bans for script in scripts], MOST_SPANS, self._steps)
        self._contexts.start()
        self._pointers.start(scripts, prompt)

    def steer(self, log_probs: Tensor, tokens: Tensor, step: Tensor) -> Tensor:
        """The scores [B, K, V] of the next token, given the tokens so far [B, K, T]."""
        scores = self._vocabulary.fluency(log_probs - self._holdback, tokens, step)
        if self._any_neutral:
            self._vocabulary.neutralize(scores, self._neutral)
        if self._bans.shape[2]:
            self._ban(scores, self._bans)
        if self._any_spans:
            barred = self._ban(
                torch.zeros_like(self._spans.used, dtype=scores.dtype), self._span_bans
            ).isinf()
            self._spans.steer(scores, log_probs, barred | self._pointers.in_word, step)
        return scores

    def advance(self, parents: Tensor, tokens: Tensor) -> None:
        if self._bans.shape[2]:
            self._contexts.advance(parents, tokens)
        if self._any_spans:
            self._spans.advance(parents, tokens)
        self._pointers.advance(parents, tokens, self._spans.used)

    def keep(self, rows: Tensor) -> None:
        super().keep(rows)
        for part in (self._contexts, self._spans, self._pointers):
            part.keep(rows)

    def _ban(self, scores: Tensor, bans: Tensor) -> Tensor:
        met = self._contexts.met(bans)
        penalty = torch.zeros_like(met, dtype=scores.dtype).masked_fill_(met, -math.inf)
        return scores.scatter_add_(2, bans[:, None, 2].expand_as(met), penalty)
