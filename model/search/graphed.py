"""A search on fixed buffers, with its start and its step recorded as CUDA graphs."""

from collections.abc import Sequence

import torch
from torch import Tensor

from unicap.model.network import CachedDecoder, Captioner, Prompt
from unicap.model.runtime.cuda_graphs import Recording
from unicap.model.search.beam import BeamSearch, Hypothesis
from unicap.model.search.script import Script
from unicap.model.search.steering import Steering, Vocabulary

_SPARE = Script(beams=1, limit=0)  # It ends at once.


class GraphedSearch:
    """Serves any batch that fits `shape`, which is [B, K, T], for one caller at a time."""

    def __init__(
        self,
        network: Captioner,
        vocabulary: Vocabulary,
        shape: tuple[int, int, int],
        patches: int,
        dtype: torch.dtype,
        kind: type[BeamSearch] = BeamSearch,
    ) -> None:
        device, sizes, room, images = (
            vocabulary.device,
            network.sizes,
            network.config.keyword_tokens,
            shape[0],
        )
        self._grid = torch.zeros(images, patches, sizes.grid_width, device=device)
        self._vector = torch.zeros(images, sizes.vector_width, device=device)
        self._prompt = Prompt.empty(images, room).to(device)
        decoder, self._steering = CachedDecoder(network, *shape, dtype), Steering(vocabulary, shape, room)
        self._search = kind(decoder, shape, device, self._steering)
        self._start = Recording(
            lambda: decoder.start(self._grid, self._vector, self._prompt), device, "decoder"
        )
        self._fill([], None)
        self._step = Recording(self._search.step, device, "decoder")

    def run(
        self,
        grid: Tensor,
        vector: Tensor,
        prompt: Prompt,
        scripts: Sequence[Script],
        holdback: Tensor | None = None,
    ) -> list[list[Hypothesis]]:
        count = len(grid)
        self._grid[:count], self._vector[:count] = grid, vector
        self._prompt.fill(prompt)
        self._fill(scripts, holdback)
        self._start()
        return self._search.run(self._step)[:count]

    def _fill(self, scripts: Sequence[Script], holdback: Tensor | None) -> None:
        scripts = [*scripts, *[_SPARE] * (len(self._grid) - len(scripts))]
        self._steering.start(scripts, self._prompt, holdback)
        self._search.start(scripts)
