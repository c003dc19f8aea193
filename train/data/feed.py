"""A step's examples in micro-batches, with their features. Both objectives draw on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from unicap.model.encoders.features import ImageFeatures
from unicap.train.data.corpus import Example
from unicap.train.data.workspace import Workspace
from unicap.train.text_only.stand_ins import TextOnly


@dataclass(frozen=True)
class Draw:
    """An example that was drawn for a step."""

    source: int
    example: Example
    seed: int  # All its randomness, so that it does not matter which process gets it.


@dataclass(frozen=True)
class Feed:
    space: Workspace
    text_only: TextOnly | None

    def items(self, picks: Sequence[tuple[int, int]], seed: int, borrow: bool = True) -> list[Draw]:
        random, examples = Random(seed), [self.space.corpus.example(*pick) for pick in picks]
        if self.text_only and borrow:
            examples = self.text_only.lend(examples, random)
        return [
            Draw(source, example, random.getrandbits(62))
            for (source, _), example in zip(picks, examples, strict=True)
        ]

    def micro_batches(
        self, items: list[Draw], size: int
    ) -> Iterator[tuple[list[Draw], ImageFeatures, float]]:
        return ((chunk, self._features(chunk), weight) for chunk, weight in self.chunks(items, size))

    def chunks(self, items: list[Draw], size: int) -> Iterator[tuple[list[Draw], float]]:
        """This process's, each with its weight."""
        return self.space.world.share(split_evenly(items, size))

    def exact(self, chunk: list[Draw]) -> bool:
        """Whether this micro-batch is one of those that the exact encoder sees."""
        return Random(chunk[0].seed + 1).random() < self.space.recipe.encoder.exact_share

    def _features(self, chunk: list[Draw]) -> ImageFeatures:
        digests = [item.example.image for item in chunk if item.example.image is not None]
        if self.text_only and not digests:
            return self.text_only.features([item.example for item in chunk], [item.seed for item in chunk])
        return self.space.pictures.features(digests, self.exact(chunk))


def split_evenly(items: list[Draw], size: int) -> list[list[Draw]]:
    """Pairs go apart from text, and like lengths together."""
    chunks = []
    for text_only in (False, True):
        kind = [item for item in items if (item.example.image is None) == text_only]
        kind.sort(key=lambda item: len(item.example.caption))
        count = -(-len(kind) // size)
        chunks += [kind[at * len(kind) // count : (at + 1) * len(kind) // count] for at in range(count)]
    return chunks
