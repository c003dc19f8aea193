"""One run of `unicap search`."""

import asyncio
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from model.api.client import Failure
from model.arrays import Floats
from model.errors import UnicapError
from model.nearest import VectorIndex
from service.bulk.backend import Backend, Connect
from service.bulk.finding.listing import ImageFile, ImageList, list_images
from service.bulk.finding.walk import Selection
from service.bulk.job import Shard
from service.bulk.report import Report, Tally
from service.bulk.scheduler import process_each
from service.bulk.search.index import PhotoIndex, as_matrix, digest_of, open_index


@dataclass(frozen=True)
class Match:
    path: Path
    score: float  # The cosine of the photo's vector and the query's.


class Photos:
    """The indexed photos of the folders that were named, in memory."""

    def __init__(self) -> None:
        self.paths: list[Path] = []
        self._vectors = bytearray()
        self._nearest: VectorIndex | None = None

    def take(self, images: ImageList, index: PhotoIndex) -> int:
        """Takes one file of each indexed shot and marks the shot finished. Gives the number of files left."""
        left = 0
        for shot in images.left():
            for item in shot:
                if vector := index.vector(item):
                    self.paths.append(item.path)
                    self._vectors += vector
                    for file in shot:
                        images.mark_finished(file)
                    break
            else:
                left += len(shot)
        return left

    def nearest(self, query: Floats, limit: int) -> list[Match]:
        if not self.paths:
            return []
        if self._nearest is None:
            self._nearest = VectorIndex(as_matrix(self._vectors, len(self.paths)))
            self._vectors.clear()
        scores, rows = self._nearest.search(query[None], limit)
        return [Match(self.paths[row], float(score)) for score, row in zip(scores[0], rows[0], strict=True)]


@dataclass(frozen=True)
class Searcher:
    runner: asyncio.Runner
    backend: Backend
    photos: Photos
    failed: int

    def search(self, query: str, limit: int) -> list[Match]:
        vector = self.runner.run(self.backend.embed(query))
        if isinstance(vector, Failure):
            raise UnicapError(vector.detail)
        return self.photos.nearest(vector, limit)


@contextmanager
def open_searcher(selection: Selection, connect: Connect, quiet: bool) -> Iterator[Searcher]:
    """The event loop runs only during a search, so that Ctrl-C is heard between two."""
    with list_images(selection, Shard()) as images, asyncio.Runner() as runner:
        stack = AsyncExitStack()
        try:
            backend = runner.run(stack.enter_async_context(connect()))
            photos, report = Photos(), Report(Tally.INDEXED, images.passed_over)
            with open_index(backend.encoder) as index:
                left = photos.take(images, index)
                report.counts[Tally.DONE] = len(photos.paths)
                if left:
                    with report.showing(left, silent=quiet):
                        runner.run(_fill(images, index, backend, report))
                    index.save()
                    photos.take(images, index)
                index.forget_missing(selection.paths)
            yield Searcher(runner, backend, photos, report.counts[Tally.FAILED])
        finally:
            runner.run(stack.aclose())


async def _fill(images: ImageList, index: PhotoIndex, backend: Backend, report: Report) -> None:
    async def embed(item: ImageFile, image: bytes) -> Tally | Failure:
        digest = await digest_of(image)
        vector = None if index.knows(digest) else await backend.embed(image)
        if isinstance(vector, Failure):
            return vector
        index.add(item, digest, vector)
        return Tally.DONE if vector is None else Tally.INDEXED

    def count(position: int, item: ImageFile, outcome: Tally | Failure) -> None:
        if isinstance(outcome, Failure):
            report.count(item, Tally.FAILED, outcome.detail)
        else:
            report.count(item, outcome)

    await process_each(images.left(), backend.capacity, embed, count)
