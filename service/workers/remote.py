"""A worker's side of the engines: the `JobRunner` whose models are in other processes."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Self

from unicap.service.core.description import EngineInfo
from unicap.service.core.errors import Fault, ServiceError
from unicap.service.core.jobs import EmbedTextJob, Job, R, ScoreJob
from unicap.service.core.metrics import Metrics, Timings
from unicap.service.workers.link import Answer, Cancel, Hello, Link, PixelWriter, Run, ToEngine, ToWorker

_STOPPED = "An engine has stopped, and is being started again. Try again in a moment."
_RECONNECT_SECONDS = 0.1


class _Engine:
    """One engine, over as many lives as it has. Its socket is the supervisor's, and outlasts them."""

    def __init__(self, socket: Path, worker: int) -> None:
        self._socket, self._worker = socket, worker
        self.info: EngineInfo | None = None  # None unless it is connected and loaded.
        self.answers: dict[int, asyncio.Future[Any]] = {}

    async def stay_connected(self, changed: Callable[[], None]) -> None:
        loop, lost = asyncio.get_running_loop(), asyncio.Event()

        def receive(message: ToWorker) -> None:
            if isinstance(message, EngineInfo):
                self.info = message
                changed()
            else:
                self._settle(message)

        while True:
            lost.clear()
            try:
                _, self.link = await loop.create_unix_connection(
                    lambda: Link[ToEngine, ToWorker](receive, lost.set), str(self._socket)
                )
            except OSError:
                await asyncio.sleep(_RECONNECT_SECONDS)
                continue
            try:
                self.link.send(Hello(self._worker))
                await lost.wait()
            finally:
                self.link.transport.close()
            self.info = None
            changed()
            for number in self.answers:
                self._settle(Answer(number, ServiceError(Fault.NOT_READY, _STOPPED)))

    def _settle(self, answer: Answer) -> None:
        if (waiting := self.answers.get(answer.number)) and not waiting.done():
            if isinstance(answer.outcome, Exception):
                waiting.set_exception(answer.outcome)
            else:
                waiting.set_result(answer.outcome)


class RemoteEngines:
    info: EngineInfo

    def __init__(self, sockets: Sequence[Path], worker: int, pixel_file: int) -> None:
        self._engines = [_Engine(socket, worker) for socket in sockets]
        self._pixels, self._numbers = PixelWriter(pixel_file), itertools.count(worker)
        self._loaded = asyncio.Event()
        self._tasks = [asyncio.create_task(one.stay_connected(self._combine_infos)) for one in self._engines]

    async def loaded(self) -> Self:
        await self._loaded.wait()
        return self

    @asynccontextmanager
    async def running(self, metrics: Metrics) -> AsyncIterator[None]:
        try:
            yield
        finally:
            for task in self._tasks:
                task.cancel()

    async def run(self, job: Job[R]) -> tuple[R, Timings]:
        number = next(self._numbers)
        engine = self._choose(job, number)
        if engine.info is None:
            raise ServiceError(Fault.NOT_READY, _STOPPED)
        fields = dict(vars(job))
        place = self._pixels.put(fields.pop("pixels")) if "pixels" in fields else None
        engine.answers[number] = asyncio.get_running_loop().create_future()
        engine.link.send(Run(number, type(job), fields, place))
        try:
            result, timings = await engine.answers[number]
        except asyncio.CancelledError:
            engine.link.send(Cancel(number))
            raise
        finally:
            del engine.answers[number]
            if place:
                self._pixels.release(place)
        return result, timings

    def _choose(self, job: Job[R], turn: int) -> _Engine:
        """The least busy, with ties taking turns. Texts go to the first, which alone loads their encoder."""
        engines, first = self._engines, turn % len(self._engines)
        if isinstance(job, ScoreJob | EmbedTextJob):
            return engines[0]
        return min(engines[first:] + engines[:first], key=lambda engine: len(engine.answers))

    def _combine_infos(self) -> None:
        """They are the first engine's, with the queues and the problems of all."""
        infos = [engine.info for engine in self._engines if engine.info]
        if len(infos) == len(self._engines):
            problem = next((one.problem for one in infos if one.problem), None)
            queue_size = sum(one.queue_size for one in infos)
            self.info = infos[0].model_copy(update={"problem": problem, "queue_size": queue_size})
            self._loaded.set()
        elif self._loaded.is_set():
            self.info.problem = _STOPPED
