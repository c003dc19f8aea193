"""One run of `unicap search`."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path

import numpy as np

from unicap.model.api.client import Failure
from unicap.model.contract.errors import UnicapError
from unicap.model.runtime.nearest import VectorIndex
from unicap.service.bulk.backend import Backend, Connect
from unicap.service.bulk.finding.listing import ImageFile, ImageList, list_images
from unicap.service.bulk.finding.walk import Selection
from unicap.service.bulk.job import Shard
from unicap.service.bulk.report import Report, Tally
from unicap.service.bulk.scheduler import process_each
from unicap.service.bulk.search.index import PhotoIndex, digest_of, open_index

Search = Callable[[str, int], list[tuple[Path, float]]]  # From a query and a limit to photos and cosines.


@contextmanager
def open_search(selection: Selection, connect: Connect, quiet: bool) -> Iterator[tuple[Search, int]]:
    """Also gives the number of files that could not be indexed.

    The event loop runs only during a search, so that Ctrl-C is heard between two.
    """

    def search(query: str, limit: int) -> list[tuple[Path, float]]:
        vector = runner.run(backend.embed(query))
        if isinstance(vector, Failure):
            raise UnicapError(vector.detail)
        if nearest is None:
            return []
        scores, rows = nearest.search(vector[None], limit)
        return [(paths[row], float(score)) for score, row in zip(scores[0], rows[0], strict=True)]

    with list_images(selection, Shard()) as images, asyncio.Runner() as runner:
        stack = AsyncExitStack()
        try:
            backend = runner.run(stack.enter_async_context(connect()))
            report = Report(Tally.INDEXED, images.passed_over)
            with open_index(backend.encoder) as index:
                found = dict(_indexed(images, index))
                report.counts[Tally.DONE] = len(found)
                if left := sum(map(len, images.left())):
                    with report.showing(left, silent=quiet):
                        runner.run(_fill(images, index, backend, report))
                    index.save()
                    found.update(_indexed(images, index))
                index.forget_missing(selection.paths)
            paths = list(found)
            vectors = (np.frombuffer(found.pop(path), "<f2") for path in paths)
            nearest = VectorIndex(np.array([*vectors], np.float32)) if paths else None
            yield search, report.counts[Tally.FAILED]
        finally:
            runner.run(stack.aclose())


def _indexed(images: ImageList, index: PhotoIndex) -> Iterator[tuple[Path, bytes]]:
    """One file of each shot that is indexed, with its vector. The shot is marked finished."""
    for shot in images.left():
        for item in shot:
            if vector := index.vector(item):
                yield item.path, vector
                images.mark_finished(*shot)
                break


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
