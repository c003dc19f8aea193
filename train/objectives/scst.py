"""Self-critical sequence training: raise the beam's captions that beat the beam's mean reward.

The reward is CIDEr-D, less a penalty for each object that a caption names and its picture lacks.
"""

import operator
from collections.abc import Iterator, Sequence
from functools import lru_cache

import torch
from torch import Tensor

from unicap.model.bundle.folder import Bundle
from unicap.model.contract.errors import DataError
from unicap.model.contract.options import Options
from unicap.model.encoders.features import ImageFeatures
from unicap.model.network import Captioner
from unicap.model.search.generator import Generator
from unicap.model.text.tokenizer import END
from unicap.train.data.feed import Draw, Feed, split_evenly
from unicap.train.data.sampler import Sampler
from unicap.train.evaluation.metrics.cider import CiderD
from unicap.train.evaluation.metrics.objects import ObjectNames
from unicap.train.evaluation.metrics.words import tokenize
from unicap.train.loop.parallel import whole
from unicap.train.objectives.cross_entropy import CrossEntropy
from unicap.train.recipe import CrossEntropyStage, ScstStage

_DOCUMENTS = 30_000  # The reward's word frequencies come from the references of this many examples.
_CHUNK = 512


@lru_cache(maxsize=200_000)
def reward_words(caption: str) -> list[str]:
    """The end counts as a word. Without it, "a dog with a" earns for n-grams that it never completes."""
    return [*tokenize(caption), "<end>"]


class Scst:
    figure = "reward"

    def __init__(self, stage: ScstStage, feed: Feed, bundle: Bundle, sources: Sequence[int]) -> None:
        """The search runs on `bundle.network`, a whole copy of the network, which may be sharded."""
        if stage.borrowed_references and not feed.text_only:
            raise DataError("scst.borrowed_references needs a text-only source to borrow from.")
        self._stage, self._feed, self._bundle, space = stage, feed, bundle, feed.space
        bundle.network.to(space.world.device)
        styles = {space.recipe.sources[source].style for source in sources}
        settings = CrossEntropyStage(steps=1, micro_batch_size=stage.micro_batch_size * stage.beam_size)
        self._rehearsal = CrossEntropy(settings, feed, bundle, always_marked=styles)
        self._generator, self._collator = Generator(bundle), self._rehearsal.collator
        self._names = ObjectNames.read(stage.synonyms) if stage.synonyms else None
        lender = feed.text_only if stage.borrowed_references else None
        self._lenders = {style: lender.captions(style) for style in styles} if lender else {}
        items = feed.items(list(space.corpus.spread_rows(sources, _DOCUMENTS)), 0, borrow=False)
        items = list({item.example.image or item.example.caption: item for item in items}.values())
        chunks = split_evenly(items, _CHUNK)
        self._cider = CiderD(references for chunk in chunks for references in self._sample(chunk))

    def losses(
        self, network: Captioner, picks: Sequence[tuple[int, int]], seed: int
    ) -> Iterator[tuple[Tensor, float]]:
        self._bundle.network.load_state_dict({name: whole(w) for name, w in network.state_dict().items()})
        network.eval()  # The policy that is updated must be the one that searched.
        items = self._feed.items(picks, seed, borrow=False)
        for chunk, features, weight in self._feed.micro_batches(items, self._stage.micro_batch_size):
            loss, reward = self._loss(network, chunk, features)
            yield loss * weight / len(picks), reward * weight / len(picks)
        if self._stage.rehearsal:  # Cross-entropy keeps what the reward ignores: other styles, and marks.
            space = self._feed.space
            others = Sampler(space.streams(space.sources), len(picks), 0, seed).draw(0)
            for loss, _ in self._rehearsal.losses(network.train(), others, seed):
                yield self._stage.rehearsal * loss, 0.0

    def _loss(self, network: Captioner, items: list[Draw], features: ImageFeatures) -> tuple[Tensor, float]:
        inputs = self._collator.inputs(features, [item.example.style for item in items])
        options = [Options(beam_size=self._stage.beam_size)] * len(items)
        beams = self._generator.search(inputs.grid, inputs.vector, inputs.prompt, options)

        rows, captions, gains, total_reward = [], [], [], 0.0
        for row, (references, beam) in enumerate(
            zip(self._references(items, inputs.vector), beams, strict=True)
        ):
            texts = [self._generator.text(found) for found in beam]
            ciders = self._cider.scores(map(reward_words, texts), references)
            rewards = list(map(operator.sub, ciders, self._penalties(items[row], texts)))
            baseline = sum(rewards) / len(rewards)
            total_reward += baseline
            for found, reward in zip(beam, rewards, strict=True):
                rows.append(row)
                captions.append([*found.tokens, END])
                gains += [(reward - baseline) / len(beam) / len(captions[-1])] * len(captions[-1])

        padded = self._collator.padded(captions)
        log_probs = network(inputs.grid[rows], inputs.vector[rows], inputs.prompt.take(rows), padded)
        chosen = log_probs.gather(1, padded[padded >= 0][:, None])[:, 0]
        return -(chosen * torch.tensor(gains, device=chosen.device)).sum(), total_reward

    def _penalties(self, item: Draw, texts: Sequence[str]) -> list[float]:
        """Captions alone mention too little of a picture to say what it lacks, so this needs its labels."""
        corpus, image = self._feed.space.corpus, item.example.image
        if not (self._names and image) or (labels := corpus.objects(item.source, image)) is None:
            return [0.0] * len(texts)
        there = self._names.present(labels, corpus.references(item.source, image))
        return [self._stage.invented_penalty * len(self._names.find(text) - there) for text in texts]

    def _sample(self, items: list[Draw]) -> list[list[list[str]]]:
        """The references of items that are all pairs or all text."""
        feed, examples = self._feed, [item.example for item in items]
        if not self._lenders:
            return self._references(items, torch.empty(0))
        if feed.text_only and examples[0].image is None:
            return self._references(
                items, feed.text_only.features(examples, [one.seed for one in items]).vector
            )
        return self._references(items, feed.space.vectors(examples))

    def _references(self, items: list[Draw], vectors: Tensor) -> list[list[list[str]]]:
        corpus, count = self._feed.space.corpus, self._stage.borrowed_references
        borrowed = {style: lender.find(vectors, count + 1) for style, lender in self._lenders.items()}
        references = []
        for row, item in enumerate(items):
            image, style = item.example.image, item.example.style
            texts = corpus.references(item.source, image) if image else [item.example.caption]
            own = [reward_words(text) for text in texts]
            others = map(reward_words, borrowed[style][row] if borrowed else ())
            references.append(own + [words for words in others if words not in own][:count])
        return references
