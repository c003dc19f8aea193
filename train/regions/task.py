"""Regions as a task, with cross-entropy for the words, the chunk-shifting gate and the regions' order."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from unicap.model.bundle.folder import Bundle
from unicap.model.contract.errors import DataError
from unicap.model.network import Captioner
from unicap.model.search.generator import Generator
from unicap.model.text.tokenizer import END, Tokenizer
from unicap.train.data.collator import Collator
from unicap.train.data.feed import Feed
from unicap.train.data.workspace import VALIDATION, Workspace
from unicap.train.evaluation.metrics.cider import corpus_cider
from unicap.train.objectives.cross_entropy import token_loss
from unicap.train.recipe import CrossEntropyStage
from unicap.train.regions.chunks import Chunked, chunked, plain, well_boxed
from unicap.train.regions.crops import Crops
from unicap.train.task import Task

_VALIDATION_BATCH = 128


class Regions(Task):
    serve_flag = "--regions-model"

    def prepare(self, space: Workspace) -> None:
        if space.spec.preprocessing.resize == "crop":
            raise DataError(
                f"{space.spec.label} sees only the middle of a picture. To learn regions, use SigLIP."
            )
        space.index(well_boxed, keep_pictures=True)
        if space.text_sources or space.recipe.scst:
            raise DataError("A network for regions learns from images alone. Remove text sources and [scst].")
        for source in (*space.sources, VALIDATION):
            Crops(space).encode(source)

    def words(self, caption: str) -> str:
        return plain(caption)

    def objective(self, stage: CrossEntropyStage, feed: Feed, bundle: Bundle) -> "RegionLoss":
        return RegionLoss(stage, feed, Collator(bundle, feed.space.world.device), bundle.tokenizer)

    @torch.no_grad()
    def validate(self, space: Workspace, style: str, bundle: Bundle) -> float:
        """Given the regions of each validation image's first caption, against that caption."""
        generator, collator, crops = Generator(bundle), Collator(bundle, space.world.device), Crops(space)
        captions, references, images = [], [], space.corpus.images(VALIDATION)
        while chunk := list(itertools.islice(images, _VALIDATION_BATCH)):
            boxed = [(key, chunked(texts[0], bundle.network.config.regions).boxes) for key, texts in chunk]
            inputs = collator.inputs(crops.features(boxed), [style] * len(chunk))
            captions += generator.best_texts(inputs.grid, inputs.vector, inputs.prompt)
            references += [[plain(texts[0])] for _, texts in chunk]
        return corpus_cider(captions, references)


@dataclass(frozen=True)
class RegionLoss:
    stage: CrossEntropyStage
    feed: Feed
    collator: Collator
    tokenizer: Tokenizer
    figure: str = "loss"

    def losses(
        self, network: Captioner, picks: Sequence[tuple[int, int]], seed: int
    ) -> Iterator[tuple[Tensor, float]]:
        config, items, crops = network.config, self.feed.items(picks, seed), Crops(self.feed.space)
        parsed = {item: chunked(item.example.caption, config.regions) for item in items}
        spelt = {item: self._spell(parsed[item], config.max_caption_tokens + 1) for item in items}
        total = sum(len(spelt[item][0]) for item in items)
        for chunk, weight in self.feed.chunks(items, self.stage.micro_batch_size):
            pictures = [(item.example.image or b"", parsed[item].boxes) for item in chunk]
            features = crops.features(pictures, self.feed.exact(chunk))
            inputs = self.collator.inputs(features, [item.example.style for item in chunk])
            captions, current = (
                self.collator.padded([spelt[item][part] for item in chunk]) for part in (0, 1)
            )
            log_probs, gates, order = network(inputs.grid, inputs.vector, inputs.prompt, captions, current)
            words, plain_loss = token_loss(log_probs, captions, self.stage.label_smoothing)
            shifts = (current[:, 1:] > current[:, :-1]).float()
            gate = F.binary_cross_entropy_with_logits(
                gates[:, :-1], shifts, (captions[:, 1:] >= 0).float(), reduction="sum"
            )
            # The sorter treats every region alike, so it cannot tell that they come in order.
            loss = words + gate - order.diagonal(dim1=1, dim2=2).sum()
            yield loss * weight / total, plain_loss * weight / total

    def _spell(self, caption: Chunked, most: int) -> tuple[list[int], list[int]]:
        """The tokens, and the region of each."""
        parts = [self.tokenizer.encode(chunk) for chunk in caption.chunks]
        parts[-1].append(END)
        current = [region for region, part in enumerate(parts) for _ in part]
        return list(itertools.chain(*parts))[:most], current[:most]
