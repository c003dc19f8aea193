"""Copying as a whole: spans, which are forced once begun, and the words of the prompt's other keywords.

S is spans and P the prompt's keyword tokens.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from unicap.model.network import Prompt
from unicap.model.search.rows import Rows, of_parents
from unicap.model.search.script import LONGEST_SPAN, MOST_SPANS, Script
from unicap.model.text.tokenizer import END

_BONUS = 4.0  # For beginning a required span.
_BONUS_A_STEP = 0.5  # It grows, or the caption would ramble on until the span is forced.
_LEAST_START = -20.0  # A required span can always begin.
_LAST_RESORT = 100.0  # Finite, so that a search always has a way to go on.
_FREE = -1  # In place of a forced token.


class Spans(Rows):
    """Each image's prefix and spans lie on a tape, with _FREE after each, and each beam has a cursor."""

    per_image = "_tape _facts _holdback _limits _cursor used"

    def __init__(self, images: int, beams: int, steps: int, device: torch.device) -> None:
        def zeros(*shape: int) -> Tensor:
            return torch.zeros(images, *shape, dtype=torch.long, device=device)

        self._tape = zeros(steps + MOST_SPANS * (LONGEST_SPAN + 1))
        self._facts = zeros(5, 1, MOST_SPANS)  # First token, place on the tape, length, required, may lead.
        self._holdback = zeros(1, MOST_SPANS).float()  # Of the first tokens.
        self._limits, self._cursor = zeros(1, 1), zeros(beams)
        self.used = zeros(beams, MOST_SPANS).bool()

    def start(self, scripts: Sequence[Script], holdback: Tensor) -> None:
        tape, facts = np.full(self._tape.shape, _FREE), np.zeros(self._facts.shape, np.int64)
        for row, script in enumerate(scripts):
            tokens = [*script.prefix.tokens, _FREE]
            for place, span in enumerate(script.spans):
                leads = not span.text[:1].islower()  # It would leave the sentence without a capital.
                facts[row, :, 0, place] = span.tokens[0], len(tokens), len(span.tokens), span.required, leads
                tokens += [*span.tokens, _FREE]
            tape[row, : len(tokens)] = tokens
        self._tape.copy_(torch.from_numpy(tape))
        self._facts.copy_(torch.from_numpy(facts))
        self._limits.copy_(torch.tensor([script.limit for script in scripts])[:, None, None])
        self._holdback.copy_(holdback.gather(2, self._facts[:, 0]))
        self._cursor.zero_()
        self.used.copy_((self._facts[:, 2] == 0).expand_as(self.used))

    def steer(self, scores: Tensor, log_probs: Tensor, barred: Tensor, step: Tensor) -> None:
        """A span's start is scored here alone, and last of all where it is `barred` [B, K, S]."""
        firsts, _, lengths, required, leads = self._facts.unbind(1)
        firsts, unused = firsts.expand_as(self.used), ~self.used
        wanted = unused & required.bool()
        owed = (lengths * wanted).sum(2, keepdim=True)
        spare, owing = self._limits - step - owed, owed > 0
        bonus = (_BONUS + _BONUS_A_STEP * step) * (leads + step > 0)
        starts = log_probs.gather(2, firsts)
        optional = (starts - self._holdback).masked_fill(self.used | (lengths > spare), -math.inf)
        starts = (
            torch.where(wanted, starts.clamp(min=_LEAST_START) + bonus, optional) - 2 * _LAST_RESORT * barred
        )

        # With one token to spare only a barred span may wait, and with none nothing may.
        forced = self._tape.gather(1, self._cursor)[..., None]
        inside = forced != _FREE
        pressure = (_LAST_RESORT * (owing & (spare == 1))).masked_fill(
            inside | (owing & (spare < 1)), math.inf
        )
        scores -= pressure
        scores[..., :1].masked_fill_(owing, -math.inf)  # END
        scores.scatter_add_(2, firsts, torch.zeros_like(starts).masked_fill_(unused, -math.inf))
        tokens = torch.cat([firsts, forced.clamp(min=END)], dim=2)
        allowed = F.pad(starts, (0, 1)).masked_fill(
            torch.cat([inside.expand_as(firsts), ~inside], 2), -math.inf
        )
        scores.scatter_reduce_(2, tokens, allowed, "amax")

    def advance(self, parents: Tensor, tokens: Tensor) -> None:
        used, cursor = of_parents(self.used, parents), self._cursor.gather(1, parents)
        inside = self._tape.gather(1, cursor) != _FREE
        fitting = (self._facts[:, 0] == tokens[..., None]) & ~used & ~inside[..., None]
        begun = fitting & (fitting.cumsum(2) == 1)
        self.used.copy_(used | begun)
        self._cursor.copy_(torch.where(begun.any(2), (self._facts[:, 1] * begun).sum(2) + 1, cursor + inside))


class Pointers(Rows):
    """The keyword tokens that each beam may copy next: one that begins a word, or goes on with one."""

    per_image = "_keywords _inner _spans copyable in_word"

    def __init__(self, images: int, beams: int, room: int, ends_word: Tensor, digits: Tensor) -> None:
        self._ends_word, self._digits = ends_word, digits
        self._keywords = ends_word.new_zeros(images, 1, room, dtype=torch.long)
        self._inner = ends_word.new_zeros(images, 1, room)
        self._spans = torch.zeros_like(self._keywords)  # MOST_SPANS for a token that is in none.
        self.copyable = ends_word.new_zeros(images, beams, room)
        self.in_word = ends_word.new_zeros(images, beams, 1)

    def start(self, scripts: Sequence[Script], prompt: Prompt) -> None:
        keywords, previous, _ = F.pad(prompt.tokens, (0, self._inner.shape[2] - prompt.tokens.shape[2]))
        places = (previous == END).cumsum(1) - 1
        in_span = places < torch.tensor([script.prompted for script in scripts]).to(places.device)[:, None]
        inner = (previous != END) & (in_span | ~self._ends_word[previous] | self._digits[keywords])
        self._keywords[:, 0], self._inner[:, 0] = keywords, inner
        self._spans[:, 0] = places.masked_fill(~in_span, MOST_SPANS)
        self.copyable.copy_(~self._inner.expand_as(self.copyable))
        self.in_word.zero_()

    def advance(self, parents: Tensor, tokens: Tensor, used: Tensor) -> None:
        """`used` [B, K, S] is that of the spans, which are not copied twice."""
        copied = of_parents(self.copyable, parents) & (self._keywords == tokens[..., None])
        self.in_word.copy_(~self._ends_word[tokens][..., None])
        spent = F.pad(used, (0, 1)).gather(2, self._spans.expand_as(copied))
        self.copyable.copy_(torch.where(self._inner, F.pad(copied[..., :-1], (1, 0)), ~self.in_word & ~spent))
