"""An engine's side of the workers: it runs all their jobs, so that one batch can hold images of each."""

import asyncio
import socket
import traceback
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

from unicap.model.contract.errors import GpuLostError, UnicapError
from unicap.service.core.engine import Engine
from unicap.service.core.metrics import Metrics
from unicap.service.workers.link import Answer, Cancel, Hello, Link, PixelReader, Run, ToEngine, ToWorker

_INFO_EVERY_SECONDS = 0.5


class Host:
    def __init__(self, engine: Engine, pixel_files: Sequence[int]) -> None:
        self.engine, self.pixel_files = engine, pixel_files
        self.workers: set[_Worker] = set()
        self._loop = asyncio.get_running_loop()
        self._finished = deque[tuple[_Worker, int, Future[Any]]]()
        self._woken, self._told = False, engine.info.model_copy(deep=True)

    async def serve(self, listener: socket.socket, stop: asyncio.Event) -> None:
        async with self.engine.running(Metrics()):
            server = await self._loop.create_unix_server(lambda: _Worker(self).link, sock=listener)
            while not (stop.is_set() or self.engine.ended.is_set()):
                await asyncio.sleep(_INFO_EVERY_SECONDS)
                self._tell_changes()
            server.close()
        if self.engine.failure:
            raise GpuLostError(self.engine.failure)

    def _tell_changes(self) -> None:
        if self.engine.info != self._told:
            self._told = self.engine.info.model_copy(deep=True)
            for worker in self.workers:
                worker.link.send(self._told)

    def finished(self, worker: "_Worker", number: int, future: Future[Any]) -> None:
        """Called on the model's threads. A whole batch wakes the event loop once."""
        self._finished.append((worker, number, future))
        if not self._woken:
            self._woken = True
            with suppress(RuntimeError):  # The loop has closed.
                self._loop.call_soon_threadsafe(self._answer_all)

    def _answer_all(self) -> None:
        self._woken = False
        while self._finished:
            worker, number, future = self._finished.popleft()
            if not worker.jobs.pop(number, None):
                continue
            if error := future.exception():
                self._tell_changes()  # If the GPU has failed, readiness says so before any answer does.
                worker.link.send(Answer(number, _portable(error)))
            else:
                worker.link.send(Answer(number, future.result()))


class _Worker:
    _pixels: PixelReader

    def __init__(self, host: Host) -> None:
        self._host, self.link = host, Link[ToWorker, ToEngine](self._receive, self._lost)
        self.jobs: dict[int, Future[Any]] = {}

    def _receive(self, message: ToEngine) -> None:
        match message:
            case Run(number, kind, fields, place):
                try:
                    pixels = {"pixels": self._pixels.view(place)} if place else {}
                    future = self.jobs[number] = self._host.engine.submit(kind(**fields, **pixels))
                except Exception as error:
                    self.link.send(Answer(number, _portable(error)))
                else:
                    future.add_done_callback(partial(self._host.finished, self, number))
            case Hello(column):
                self._pixels = PixelReader(self._host.pixel_files[column])
                self._host.workers.add(self)
                self.link.send(self._host.engine.info)
            case Cancel(number) if number in self.jobs:
                self.jobs.pop(number).cancel()

    def _lost(self) -> None:
        self._host.workers.discard(self)
        while self.jobs:
            self.jobs.popitem()[1].cancel()


def _portable(error: BaseException) -> Exception:
    """Any other error may not survive pickling. The worker logs it, under the request's id."""
    if isinstance(error, UnicapError):
        return error
    return RuntimeError("The engine failed:\n" + "".join(traceback.format_exception(error)))
