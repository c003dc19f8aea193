"""What a caption without an image is shown instead: an imagined vector, or the best-fitting real picture."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from random import Random

import numpy as np
import torch
from torch import Tensor

from unicap.model.bundle.folder import Bundle
from unicap.model.contract.errors import DataError
from unicap.model.encoders.features import ImageFeatures
from unicap.train.data.corpus import Example
from unicap.train.data.workspace import Workspace
from unicap.train.text_only.nearest import Nearest
from unicap.train.text_only.text_to_image import Imagination, WordSums

# Fits and searches use samples of at most these sizes, however large the data.
_PAIRS = 40_000
_POOL = 200_000
_QUERIES = 20_000
_FEWEST_PAIRS = 5_000  # For a style to have a map of its own.
_CHOICES = 3  # A borrowed picture is one of the best few.


class TextOnly:
    def __init__(self, space: Workspace, bundle: Bundle) -> None:
        self._space, self._settings = space, space.recipe.text_only
        tower = self._settings.vectors == "tower"
        if not (bundle.network.config.vector_tokens and (tower or bundle.dictionary.words)):
            raise DataError(
                "Text-only sources need model.vector_tokens of 1 or more, and keywords or "
                'text_only.vectors = "tower".'
            )
        self._describe: Callable[[Sequence[str]], Tensor] = (
            space.text_vectors if tower else WordSums(bundle.dictionary, space.world.device)
        )
        pairs = space.pairs(_PAIRS)
        styles = {style: [pair for pair in pairs if pair.style == style] for style in space.recipe.styles}
        fits = {style: self._fit(own) for style, own in styles.items() if len(own) >= _FEWEST_PAIRS}
        other = next(iter(fits.values()), None) or self._fit(pairs)
        self._imaginations = {style: fits.get(style, other) for style in styles}
        if tower:
            space.embed(
                example.caption for source in space.text_sources for example in space.corpus.all(source)
            )

    def lend(self, examples: Sequence[Example], random: Random) -> list[Example]:
        """The same examples, some of the text-only ones now with a picture."""
        share, lent = self._settings.borrow_share, list(examples)
        rows = [row for row, one in enumerate(examples) if one.image is None and random.random() < share]
        if rows:
            found = self._pictures.find(self._describe([examples[row].caption for row in rows]), _CHOICES)
            for row, pictures in zip(rows, found, strict=True):
                lent[row] = replace(examples[row], image=random.choice(pictures))
        return lent

    def features(self, examples: Sequence[Example], seeds: Sequence[int]) -> ImageFeatures:
        """A vector and no grid. The noise follows `seeds`, whichever process draws it."""
        spec, texts = self._space.spec, self._describe([example.caption for example in examples])
        rows = [np.random.default_rng(seed).standard_normal(spec.vector_width, "f4") for seed in seeds]
        noise = self._settings.noise * torch.from_numpy(np.stack(rows)).to(texts.device)
        vectors = torch.zeros_like(noise)
        with torch.autocast(texts.device.type, enabled=False):
            for imagination in dict.fromkeys(self._imaginations[example.style] for example in examples):
                own = torch.tensor([self._imaginations[example.style] is imagination for example in examples])
                vectors = torch.where(
                    own.to(texts.device)[:, None], imagination.vectors(texts, noise), vectors
                )
        return ImageFeatures(vectors.new_zeros(len(examples), 0, spec.grid_width), vectors)

    def captions(self, style: str) -> Nearest[str]:
        """A search from image vectors to the style's text-only captions."""
        space = self._space
        sources = [source for source in space.text_sources if space.recipe.sources[source].style == style]
        if not sources:
            raise DataError(f"scst.borrowed_references needs a text-only source in the style {style!r}.")
        texts = list(dict.fromkeys(example.caption for example in space.corpus.spread(sources, _POOL)))
        return Nearest(texts, self._describe(texts), space.vectors(space.pairs(_QUERIES)))

    @cached_property
    def _pictures(self) -> Nearest[bytes]:
        space = self._space
        pairs = {pair.image: pair for pair in space.pairs(_POOL) if pair.image}
        queries = [example.caption for example in space.corpus.spread(space.text_sources, _QUERIES)]
        with torch.autocast(space.world.device.type, enabled=False):
            return Nearest(list(pairs), space.vectors(list(pairs.values())), self._describe(queries))

    def _fit(self, pairs: list[Example]) -> Imagination:
        return Imagination(self._describe([pair.caption for pair in pairs]), self._space.vectors(pairs))
