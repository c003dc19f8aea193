"""The second step: a loaded model turns chunks of pictures into rows."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from anyio.from_thread import BlockingPortal, start_blocking_portal

from unicap.model.api.client import Failure, Retry
from unicap.model.contract.errors import UnicapError
from unicap.model.scoring.schema import Candidates
from unicap.service.bulk.backend import Backend, local_backend
from unicap.service.bulk.datasets.chunks import Chunk, Item, Position
from unicap.service.bulk.datasets.columns import result_schema
from unicap.service.bulk.datasets.job import Job
from unicap.service.core.errors import Fault
from unicap.service.settings import ModelSettings

if TYPE_CHECKING:
    from unicap.service.core.engine import Engine

Loader = Callable[[ModelSettings], "Engine"]

_LONGEST_SCORED = 1000  # Characters. The text encoder sees far fewer.
_NOT_THE_PICTURES = (Fault.INTERNAL.code, Fault.BAD_PARAMETER.code)


@dataclass(frozen=True)
class Part:
    position: Position
    rows: pa.Table


class Captioning:
    """Chunks that are submitted together share batches, so the model does not wait between them."""

    def __init__(self, job: Job, backend: Backend, portal: BlockingPortal) -> None:
        self._job, self._backend, self._portal = job, backend, portal
        self._schema, self.in_flight = result_schema(job), backend.capacity.in_flight
        self._turns = asyncio.Semaphore(self.in_flight)

    def submit(self, chunk: Chunk) -> Future[Part]:
        return self._portal.start_task_soon(self._part, chunk)

    async def _part(self, chunk: Chunk) -> Part:
        tasks = [asyncio.create_task(self._row(item)) for item in chunk.items]
        try:
            rows = await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
        # Or a broken model would mark shard after shard as done.
        failed = [row for row in rows if row.get("error_code") in _NOT_THE_PICTURES]
        if len(failed) > 1 and not any("caption" in row for row in rows):
            raise UnicapError(f"The model fails on every picture. {failed[0]['error']}")
        return Part(chunk.position, pa.Table.from_pylist(rows, self._schema))

    async def _row(self, item: Item) -> dict[str, Any]:
        async with self._turns:
            found = (
                item.image
                if isinstance(item.image, Failure)
                else await self._cells(item.image, item.original)
            )
        cells = {"error": found.detail, "error_code": found.code} if isinstance(found, Failure) else found
        return {"key": item.key, "original_caption": item.original, **cells}

    async def _cells(self, image: bytes, original: str | None) -> dict[str, Any] | Failure:
        reply = await self._backend.caption(image, self._job.options)
        if isinstance(reply, Failure):
            return reply
        cells = reply.model_dump(mode="json") | {"vector": reply.vector}
        texts = {"score": reply.caption.strip(), "original_score": original}
        scored = {column: text[:_LONGEST_SCORED] for column, text in texts.items() if text}
        if self._job.score_column and scored:
            found = await self._backend.score(image, Candidates(caption=list(scored.values())))
            if isinstance(found, Failure):
                return found
            cells |= {column: one.score for column, one in zip(scored, found.scores, strict=True)}
        return cells


@contextmanager
def load_model(job: Job, load: Loader | None) -> Iterator[Captioning]:
    from unicap.service.core.engine import load_engine  # Imports torch, which takes seconds.

    connection = local_backend((load or load_engine)(job.settings), job.settings, None, Retry())
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(connection) as backend:
        portal.call(backend.check, job.options)
        yield Captioning(job, backend, portal)
