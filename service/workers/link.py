"""What passes between a worker and an engine: pickled messages on a socket, and pixels in shared memory.

The sockets are in a folder that only the service's user can enter, so a pickle comes only from the service.
"""

import asyncio
import math
import mmap
import os
import pickle
import sys
from collections import defaultdict
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar, cast

import numpy as np

from unicap.model.contract.arrays import Pixels
from unicap.service.core.description import EngineInfo
from unicap.service.core.jobs import Job
from unicap.service.core.metrics import Timings

Place = tuple[int, tuple[int, ...]]  # An image's offset in its worker's file, and its shape.

_LENGTH_BYTES = 4


class Hello(NamedTuple):
    column: int  # The worker's, which names its file of pixels.


class Run(NamedTuple):
    number: int
    kind: type[Job[Any]]
    fields: dict[str, object]  # All but the pixels.
    pixels: Place | None


class Cancel(NamedTuple):
    number: int


class Answer(NamedTuple):
    number: int
    outcome: tuple[object, Timings] | Exception


ToEngine = Hello | Run | Cancel
ToWorker = EngineInfo | Answer
Sent = TypeVar("Sent")
Received = TypeVar("Received")


class Link(asyncio.Protocol, Generic[Sent, Received]):
    """The messages of one turn of the event loop go in one pickle."""

    def __init__(self, receive: Callable[[Received], None], lost: Callable[[], None]) -> None:
        self._receive, self._lost = receive, lost
        self._loop = asyncio.get_running_loop()
        self._arrived = bytearray()
        self._unsent: list[Sent] = []

    def send(self, message: Sent) -> None:
        if not self._unsent:
            self._loop.call_soon(self._write)
        self._unsent.append(message)

    def _write(self) -> None:
        messages, self._unsent = self._unsent, []
        if not self.transport.is_closing():
            data = pickle.dumps(messages, pickle.HIGHEST_PROTOCOL)
            self.transport.write(len(data).to_bytes(_LENGTH_BYTES))
            self.transport.write(data)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        arrived = self._arrived
        arrived += data
        while len(arrived) >= (end := _LENGTH_BYTES + int.from_bytes(arrived[:_LENGTH_BYTES])):
            messages = pickle.loads(arrived[_LENGTH_BYTES:end])
            del arrived[:end]
            for message in messages:
                self._receive(message)

    def connection_lost(self, exc: Exception | None) -> None:
        self._lost()


class PixelWriter:
    """A worker's side of its file, which grows to hold the most images that it has had waiting."""

    def __init__(self, file: int) -> None:
        self._file, self._end = file, 0
        self._free = defaultdict[tuple[int, ...], list[int]](list)

    def put(self, pixels: Pixels) -> Place:
        if sys.platform != "linux":
            raise NotImplementedError
        if not (free := self._free[pixels.shape]):
            free.append(self._end)
            self._end += pixels.nbytes
        os.pwrite(self._file, np.ascontiguousarray(pixels).data, free[-1])
        return free.pop(), pixels.shape

    def release(self, place: Place) -> None:
        """After a cancellation the engine may yet read the next image here. That result is thrown away."""
        self._free[place[1]].append(place[0])


class PixelReader:
    """An engine's side of one worker's file."""

    def __init__(self, file: int) -> None:
        self._file = file
        self._mapped: Pixels = np.empty(0, np.uint8)

    def view(self, place: Place) -> Pixels:
        start, shape = place
        if (end := start + math.prod(shape)) > len(self._mapped):
            self._mapped = np.frombuffer(mmap.mmap(self._file, 0, access=mmap.ACCESS_READ), np.uint8)
        return self._mapped[start:end].reshape(shape)
