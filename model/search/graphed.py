"""Beam search on fixed buffers, with its start and its step recorded as CUDA graphs."""

from collections.abc import Sequence

import torch
from torch import Tensor

from model.network import CachedDecoder, Captioner, Prompt
from model.runtime.cuda_graphs import Recording
from model.search.beam import BeamSearch, Hypothesis, Rule


class GraphedSearch:
    """Serves any batch of up to `images`, for one caller at a time."""

    def __init__(
        self,
        network: Captioner,
        images: int,
        patches: int,
        beams: int,
        steps: int,
        dtype: torch.dtype,
        rules: Sequence[Rule],
    ) -> None:
        device, sizes = network.output_bias.device, network.sizes
        self._grid = torch.zeros(images, patches, sizes.grid_width, device=device)
        self._vector = torch.zeros(images, sizes.vector_width, device=device)
        self._prompt = Prompt.empty(images, network.config.keyword_tokens).to(device)
        decoder = CachedDecoder(network, images, beams, steps, dtype)
        self._search = BeamSearch(decoder, images, beams, steps, device, rules)
        self._start = Recording(lambda: decoder.start(self._grid, self._vector, self._prompt), device)
        self._search.start([1] * images, [0] * images)
        self._step = Recording(self._search.step, device)

    def run(
        self, grid: Tensor, vector: Tensor, prompt: Prompt, beam_sizes: list[int], max_tokens: list[int]
    ) -> list[list[Hypothesis]]:
        count, spare = len(grid), len(self._grid) - len(grid)
        self._grid[:count], self._vector[:count] = grid, vector
        self._prompt.fill(prompt)
        self._search.start(beam_sizes + [1] * spare, max_tokens + [0] * spare)  # Spare rows end at once.
        self._start()
        return self._search.run(self._step)[:count]
