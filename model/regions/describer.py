"""From a picture and its boxes to a caption."""

from dataclasses import replace
from typing import cast

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from unicap.model.bundle.folder import Bundle
from unicap.model.contract.arrays import Pixels
from unicap.model.contract.boxes import Box, union
from unicap.model.contract.errors import BundleError, OptionError
from unicap.model.contract.options import Options
from unicap.model.contract.sight import Decoding
from unicap.model.encoders.features import ImageFeatures
from unicap.model.encoders.spec import ImageEncoder
from unicap.model.network.regions import RegionCaptioner
from unicap.model.regions.assignment import assign
from unicap.model.regions.boxes import crop, places
from unicap.model.search.generator import Generator


class Describer:
    def __init__(self, bundle: Bundle, encoder: ImageEncoder, device: torch.device) -> None:
        if not bundle.network.config.regions:
            raise BundleError(
                f"The bundle {bundle.manifest.name} was not trained on regions. Name one that was."
            )
        self._network = cast(RegionCaptioner, bundle.network.to(device).eval())
        self._generator, self._encoder, self._device = Generator(bundle), encoder, device
        self._styles = bundle.manifest.styles
        self.most_regions = bundle.network.config.regions

    def check(self, options: Options) -> None:
        if len(options.region) > self.most_regions:
            raise OptionError(f"A caption can cover {self.most_regions} regions. Send fewer.")
        if options.style not in (None, *self._styles):
            raise OptionError(
                f"Regions have no style {options.style!r}. Choose one of: {', '.join(self._styles)}."
            )
        self._generator.check(options)

    def encode(self, pixels: Pixels, boxes: tuple[Box, ...]) -> dict[Box, Tensor]:
        """The vectors of the boxes' crops and of their union's."""
        crops = list(dict.fromkeys([union(boxes), *boxes]))
        vectors = self._encoder.encode(np.stack([crop(pixels, box) for box in crops])).vector
        return dict(zip(crops, vectors.to(self._device), strict=True))

    def sort(self, vectors: dict[Box, Tensor], boxes: tuple[Box, ...]) -> tuple[Box, ...]:
        """The order in which a person would be likeliest to mention them."""
        boxes = tuple(sorted(boxes))  # So that the order given cannot break a tie.
        with torch.inference_mode():
            chances = self._network.order(self._regions(vectors, boxes))[0, : len(boxes), : len(boxes)]
        return tuple(boxes[row] for row in assign((-chances).tolist()))

    def describe(self, vectors: dict[Box, Tensor], options: Options) -> Decoding:
        boxes = options.region if options.ordered else self.sort(vectors, options.region)
        features = ImageFeatures(self._regions(vectors, boxes), vectors[union(boxes)][None])
        return replace(self._generator.generate(features, [[]], [options])[0], regions=boxes)

    def _regions(self, vectors: dict[Box, Tensor], boxes: tuple[Box, ...]) -> Tensor:
        own = F.pad(torch.stack([vectors[box] for box in boxes]), (0, 0, 0, self.most_regions - len(boxes)))
        return torch.cat([own, places(boxes, self.most_regions).to(self._device)], dim=1)[None]
