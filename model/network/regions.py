"""The decoder that describes regions one after another, and the network that puts regions in order.

A region is the CLIP vector of its crop followed by its place. The decoder attends to the crop that holds
all the regions, and to the current one. After each word a gate says whether that word ended the
region's chunk of the sentence. B is images, R regions, T caption tokens, W CLIP's width.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unicap.model.network.cached import CachedDecoder
from unicap.model.network.captioner import Captioner
from unicap.model.network.config import Architecture, Sizes
from unicap.model.network.prompt import Prompt

PLACE = 6  # The last is 1 for a region and 0 for padding.
_SINKHORN_ROUNDS = 12
_NEVER = -1e4


class Sorter(nn.Module):
    def __init__(self, config: Architecture, vector_width: int) -> None:
        super().__init__()
        self.looks = nn.Sequential(nn.Dropout(0.3), nn.Linear(vector_width, 128), nn.ReLU())
        self.place = nn.Sequential(nn.Linear(PLACE + config.regions, 64), nn.ReLU())
        self.positions = nn.Sequential(nn.Linear(192, 192), nn.ReLU(), nn.Linear(192, config.regions))

    def forward(self, vectors: Tensor, places: Tensor) -> Tensor:
        """[B, R, R]: the log-probability that a region takes a position, doubly stochastic."""
        present = places[..., -1]
        filled = present[:, None].expand(-1, present.shape[1], -1)
        features = torch.cat([self.looks(vectors), self.place(torch.cat([places, filled], dim=-1))], dim=-1)
        # Padding keeps its own position.
        padding = torch.eye(present.shape[1], device=present.device).log().clamp(min=_NEVER)
        scores = torch.where((present[..., None] * filled).bool(), self.positions(features).float(), padding)
        for _ in range(_SINKHORN_ROUNDS):
            scores = scores.log_softmax(dim=1).log_softmax(dim=2)
        return scores


class RegionCaptioner(Captioner):
    """Wherever `Captioner` takes a grid, this takes the regions [B, R, W + PLACE]."""

    def __init__(self, config: Architecture, sizes: Sizes) -> None:
        super().__init__(config, sizes)
        width = config.width
        self.place = nn.Linear(PLACE, width)
        self.done = nn.Parameter(torch.randn(1, 1, width))  # Stands for the region after the last.
        self.gate = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, 1))
        self.sorter = Sorter(config, sizes.vector_width)

    def forward(  # type: ignore[override]
        self, regions: Tensor, vector: Tensor, prompt: Prompt, captions: Tensor, current: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """`current` [B, T] is each token's region. Log-probabilities, gate logits [B, T] and the order."""
        seen = self.seen(regions, F.pad(current, (prompt.keywords.shape[1], 0)))
        log_probs, hidden = self.read(self.see(regions, vector), prompt, captions, seen)
        return log_probs, self.shifts(hidden, captions.clamp(min=0)), self.order(regions)

    def see(self, grid: Tensor, vector: Tensor) -> Tensor:
        """[B, (1 + R) * vector tokens + 1, D]: the union, each region, and `done`."""
        vectors = torch.cat([vector[:, None], grid[..., :-PLACE]], dim=1).flatten(0, 1)
        tokens = self.visual(vectors.new_zeros(len(vectors), 0, self.sizes.grid_width), vectors)
        places = self.place(F.pad(grid[..., -PLACE:], (0, 0, 1, 0)))
        tokens = tokens.unflatten(0, (len(grid), -1)) + places[:, :, None]
        return torch.cat([tokens.flatten(1, 2), self.done.expand(len(grid), -1, -1)], dim=1)

    def seen(self, regions: Tensor, current: Tensor) -> Tensor:
        """[B, 1, N, visual tokens]: what inputs attend to when `current` [B, N] is their region."""
        present = regions[..., -1].bool()
        own = (current[..., None] == torch.arange(regions.shape[1], device=current.device)) & present[:, None]
        crops = F.pad(own, (1, 0), value=True).repeat_interleave(self.config.vector_tokens, dim=2)
        return torch.cat([crops, ~own.any(dim=2, keepdim=True)], dim=2)[:, None]

    def shifts(self, hidden: Tensor, tokens: Tensor) -> Tensor:
        """Logits: does each token, with the state that wrote it, end a chunk?"""
        words = self.words(tokens) * self.config.width**0.5
        logits: Tensor = self.gate(torch.cat([hidden, words], dim=-1))[..., 0].float()
        return logits

    def order(self, regions: Tensor) -> Tensor:
        vectors, places = regions.split([regions.shape[2] - PLACE, PLACE], dim=2)
        chances: Tensor = self.sorter(self.visual.standardize_vector(vectors), places)
        return chances


class RegionDecoder(CachedDecoder):
    """Each beam has a current region of its own."""

    _network: RegionCaptioner
    _hidden: Tensor  # [B, K, D]: the states that wrote the last tokens.

    def start(self, grid: Tensor, vector: Tensor, prompt: Prompt) -> None:
        self._regions, self._current = grid, self._styles.new_zeros(len(grid), len(self._beams))
        self._seen = self._network.seen(grid, self._current[:, :1])
        super().start(grid, vector, prompt)

    def log_probs(self, previous: Tensor, step: Tensor, copyable: Tensor | None = None) -> Tensor:
        if step.item():
            self._current += self._network.shifts(self._hidden, previous) > 0
        self._seen = self._network.seen(self._regions, self._current)
        return super().log_probs(previous, step, copyable)

    def reorder(self, parents: Tensor) -> None:
        super().reorder(parents)
        self._current = self._current.gather(1, parents)
        self._hidden = self._hidden.take_along_dim(parents[..., None], dim=1)

    def keep(self, rows: Tensor) -> None:
        super().keep(rows)
        self._regions, self._current, self._hidden = (
            self._regions[rows],
            self._current[rows],
            self._hidden[rows],
        )

    def _run(self, x: Tensor, mask: Tensor, slots: Tensor) -> Tensor:
        self._hidden = super()._run(x, mask, slots)
        return self._hidden


def build_network(config: Architecture, sizes: Sizes) -> Captioner:
    return (RegionCaptioner if config.regions else Captioner)(config, sizes)
