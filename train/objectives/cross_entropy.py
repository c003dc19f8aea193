"""The first objective: predict each caption's next token. Prompt tokens carry no loss."""

import math
from collections.abc import Collection, Iterator, Sequence
from random import Random

import torch
from torch import Tensor

from unicap.model.bundle.folder import Bundle
from unicap.model.encoders.features import ImageFeatures
from unicap.model.network import Captioner
from unicap.train.data.collator import Collator, Inputs
from unicap.train.data.feed import Draw, Feed
from unicap.train.keywords.marks import Marked, Marker
from unicap.train.recipe import CrossEntropyStage


class CrossEntropy:
    figure = "loss"

    def __init__(
        self, stage: CrossEntropyStage, feed: Feed, bundle: Bundle, always_marked: Collection[str] = ()
    ) -> None:
        """`always_marked` are the styles whose every caption gets a mark."""
        self.stage, self.feed, self.always_marked = stage, feed, always_marked
        self.collator = Collator(bundle, feed.space.world.device)
        wordnet = feed.space.wordnet if bundle.network.config.marks else None
        self.marker = Marker(bundle.dictionary, wordnet) if wordnet else None

    def losses(
        self, network: Captioner, picks: Sequence[tuple[int, int]], seed: int
    ) -> Iterator[tuple[Tensor, float]]:
        items = self.feed.items(picks, seed)
        # Every process needs the same divisor, so a swapped word's tokens are not counted.
        total = sum(len(self.collator.tokens(item.example.caption)) for item in items)
        for chunk, features, weight in self.feed.micro_batches(items, self.stage.micro_batch_size):
            inputs, texts = self._inputs(chunk, features)
            captions = self.collator.padded([self.collator.tokens(text) for text in texts])
            grid = some_cells(inputs.grid, [item.seed for item in chunk], self.stage.grid_share)
            log_probs = network(grid, inputs.vector, inputs.prompt, captions)
            loss, plain = token_loss(log_probs, captions, self.stage.label_smoothing)
            yield loss * weight / total, plain * weight / total

    def _inputs(self, chunk: list[Draw], features: ImageFeatures) -> tuple[Inputs, list[str]]:
        vectors = features.vector.cpu().numpy()
        keywords = self.collator.keywords(vectors)
        marks = [self._mark(item, found) for item, found in zip(chunk, keywords, strict=True)]
        inputs = self.collator.inputs(
            features,
            [item.example.style for item in chunk],
            self.collator.with_marks(vectors, keywords, marks),
            [mark is not None for mark in marks],
        )
        return inputs, [(mark or item.example).caption for mark, item in zip(marks, chunk, strict=True)]

    def _mark(self, item: Draw, keywords: list[int]) -> Marked | None:
        chosen = item.seed % 1000 < 1000 * self.stage.mark_share or item.example.style in self.always_marked
        if self.marker is None or not chosen:
            return None
        return self.marker.mark(item.example.caption, keywords, Random(item.seed))


def some_cells(grid: Tensor, seeds: Sequence[int], share: float) -> Tensor:
    """That share of each image's cells, which carry their places with them. Half saves a quarter."""
    if (count := math.ceil(share * grid.shape[1])) == grid.shape[1]:
        return grid
    cells = torch.tensor([Random(seed + 2).sample(range(grid.shape[1]), count) for seed in seeds])
    return grid.take_along_dim(cells.to(grid.device)[..., None], dim=1)


def token_loss(log_probs: Tensor, captions: Tensor, smoothing: float) -> tuple[Tensor, float]:
    """Summed over the tokens: with label smoothing, and without."""
    plain = -log_probs.gather(1, captions[captions >= 0][:, None]).sum()
    loss = (1 - smoothing) * plain - smoothing * log_probs.mean(dim=1).sum() if smoothing else plain
    return loss, plain.item()
