"""The first objective: predict each caption's next token. Prompt tokens carry no loss."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from torch import Tensor

from model.features import ImageFeatures
from model.network import Captioner
from train.data.collator import Collator, Inputs
from train.data.feed import Feed, Item
from train.keywords.marks import Marked, Marker
from train.recipe import CrossEntropyStage


@dataclass(frozen=True)
class CrossEntropy:
    stage: CrossEntropyStage
    feed: Feed
    collator: Collator
    marker: Marker | None
    always_marked: frozenset[str] = frozenset()  # Styles.
    figure: str = "loss"

    def losses(
        self, network: Captioner, picks: Sequence[tuple[int, int]], seed: int
    ) -> Iterator[tuple[Tensor, float]]:
        items = self.feed.items(picks, seed)
        # Every process needs the same divisor, so a swapped word's tokens are not counted.
        total = sum(len(self.collator.tokens(item.example.caption)) for item in items)
        for chunk, features, weight in self.feed.micro_batches(items, self.stage.micro_batch_size):
            inputs, texts = self._inputs(chunk, features)
            captions = self.collator.padded([self.collator.tokens(text) for text in texts])
            log_probs = network(inputs.grid, inputs.vector, inputs.prompt, captions)
            loss, plain = token_loss(log_probs, captions, self.stage.label_smoothing)
            yield loss * weight / total, plain * weight / total

    def _inputs(self, chunk: list[Item], features: ImageFeatures) -> tuple[Inputs, list[str]]:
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

    def _mark(self, item: Item, keywords: list[int]) -> Marked | None:
        chosen = item.seed % 1000 < 1000 * self.stage.mark_share or item.example.style in self.always_marked
        if self.marker is None or not chosen:
            return None
        return self.marker.mark(item.example.caption, keywords, Random(item.seed))


def token_loss(log_probs: Tensor, captions: Tensor, smoothing: float) -> tuple[Tensor, float]:
    """Summed over the tokens: with label smoothing, and without."""
    plain = -log_probs.gather(1, captions[captions >= 0][:, None]).sum()
    loss = (1 - smoothing) * plain - smoothing * log_probs.mean(dim=1).sum() if smoothing else plain
    return loss, plain.item()
