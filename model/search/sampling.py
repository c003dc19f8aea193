"""Nucleus sampling, with each beam an independent sample."""

import math
import secrets
from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor

from unicap.model.search.beam import BeamSearch, Steerer, Stepper
from unicap.model.search.script import Script

_COLDEST = 1e-3  # Lower temperatures would overflow, and are greedy anyway.
_NOISE = 2**20


class Sampling(BeamSearch):
    """Each draw reads a stretch of fixed noise. The seed picks the stretches, so it repeats in any batch."""

    per_image = f"{BeamSearch.per_image} _offsets _settings"

    def __init__(
        self,
        decoder: Stepper,
        shape: tuple[int, int, int],
        device: torch.device,
        steering: Steerer | None = None,
    ) -> None:
        super().__init__(decoder, shape, device, steering)
        self._noise, self._offsets = _gumbel_noise(device), torch.zeros_like(self._tokens)
        self._settings = torch.ones(shape[0], 2, 1, 1, device=device)

    def start(self, scripts: Sequence[Script]) -> None:
        super().start(scripts)
        offsets = np.zeros(self._offsets.shape, np.int64)
        for row, script in zip(offsets, scripts, strict=True):
            random = np.random.default_rng(secrets.randbits(63) if script.seed is None else script.seed)
            row[: script.beams, : script.limit] = random.integers(_NOISE, size=(script.beams, script.limit))
        self._offsets.copy_(torch.from_numpy(offsets))
        settings = [(max(script.temperature, _COLDEST), script.top_p) for script in scripts]
        self._settings.copy_(torch.tensor(settings)[..., None, None])

    def _open_beams(self) -> None:
        """All of them."""

    def _choose(self, scores: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        temperature, top_p = self._settings.unbind(1)
        logits = (scores / temperature).log_softmax(dim=-1)
        ranked, order = logits.exp().sort(dim=-1, descending=True)
        beyond = ranked.cumsum(dim=-1) - ranked > top_p
        logits = logits.masked_fill(torch.zeros_like(beyond).scatter(-1, order, beyond), -math.inf)

        places = self._offsets.index_select(2, self._step) + torch.arange(
            scores.shape[2], device=scores.device
        )
        tokens = (logits + self._noise[places % _NOISE]).argmax(dim=-1)  # The Gumbel-max trick.
        parents = torch.arange(tokens.shape[1], device=tokens.device).expand_as(tokens)
        return self._scores + scores.gather(2, tokens[..., None])[..., 0], parents, tokens


@cache
def _gumbel_noise(device: torch.device) -> Tensor:
    return torch.from_numpy(np.random.default_rng(0).gumbel(size=_NOISE)).float().to(device)
