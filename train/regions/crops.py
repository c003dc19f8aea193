"""The CLIP vectors of the regions that a run's captions mention, encoded once."""

import itertools
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from unicap.model.contract.boxes import WHOLE, Box, union
from unicap.model.encoders.features import ImageFeatures
from unicap.model.regions.boxes import crop, places
from unicap.train.data.cache import FeatureCache
from unicap.train.data.pictures import View
from unicap.train.data.workspace import Workspace
from unicap.train.progress import progress_bar
from unicap.train.regions.chunks import chunked

Wanted = list[tuple[bytes, list[Box]]]


class Crops:
    def __init__(self, space: Workspace) -> None:
        self._space, self._most = space, space.recipe.model.regions

    def encode(self, source: int) -> None:
        space, size = self._space, 12 if self._space.hardware.on_gpu else 1
        with (
            progress_bar("Encoding regions", None) as advance,
            ThreadPoolExecutor(space.hardware.threads) as pool,
        ):
            for view in space.pictures.views:
                cache = view.cache or space.cache
                missing = self._missing(source, cache)
                while wave := list(itertools.islice(missing, size * space.hardware.threads)):
                    groups = [wave[start : start + size] for start in range(0, len(wave), size)]
                    files = [[space.corpus.picture(digest) for digest, _ in group] for group in groups]
                    encoded = pool.map(self._encode, itertools.repeat(view), groups, files)
                    for group, vectors in zip(groups, encoded, strict=True):
                        cache.put_crops(
                            [_key(digest, box) for digest, boxes in group for box in boxes], vectors
                        )
                        advance(len(vectors))

    def features(self, pictures: Sequence[tuple[bytes, Sequence[Box]]], exact: bool = False) -> ImageFeatures:
        """The regions [B, R, W + PLACE] in place of a grid, and their union's vector."""
        space, device = self._space, self._space.world.device
        wanted = [(digest, box) for digest, boxes in pictures for box in (union(boxes), *boxes)]
        slots = [
            row * (self._most + 1) + at
            for row, (_, boxes) in enumerate(pictures)
            for at in range(len(boxes) + 1)
        ]
        vectors = torch.zeros(len(pictures) * (self._most + 1), space.spec.vector_width, device=device)
        cache = space.pictures.views[-1 if exact else 0].cache or space.cache
        if rows := [row for row, (_, box) in enumerate(wanted) if box == WHOLE]:
            vectors[[slots[row] for row in rows]] = space.pictures.vectors(
                [wanted[row][0] for row in rows], exact
            )
        if rows := [row for row, (_, box) in enumerate(wanted) if box != WHOLE]:
            vectors[[slots[row] for row in rows]] = cache.crops([_key(*wanted[row]) for row in rows], device)
        vectors = vectors.unflatten(0, (len(pictures), -1))
        where = torch.stack([places(boxes, self._most) for _, boxes in pictures]).to(device)
        return ImageFeatures(torch.cat([vectors[:, 1:], where], dim=2), vectors[:, 0])

    def _missing(self, source: int, cache: FeatureCache) -> Iterator[tuple[bytes, list[Box]]]:
        for digest, captions in self._space.corpus.images(source):
            sets = [chunked(caption, self._most).boxes for caption in captions]
            boxes = dict.fromkeys(box for own in sets for box in (union(own), *own) if box != WHOLE)
            if missing := [box for box in boxes if not cache.has_crop(_key(digest, box))]:
                yield digest, missing

    def _encode(self, view: View, wanted: Wanted, files: list[bytes]) -> Tensor:
        pictures = zip(map(self._space.pictures.decode, files), wanted, strict=True)
        return view.encode(
            np.stack([crop(pixels, box) for pixels, (_, boxes) in pictures for box in boxes])
        ).vector


def _key(digest: bytes, box: Box) -> bytes:
    return digest + repr(box).encode()
