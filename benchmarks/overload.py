"""Stress trials: python -m benchmarks.overload PHOTOS [--trial NAME]... [--constant] [--workers N]"""

import asyncio
import io
import itertools
import socket
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from enum import StrEnum
from multiprocessing import Manager
from pathlib import Path
from threading import Event
from typing import Annotated

import grpc
import typer
from PIL import Image

from benchmarks.constant import show
from benchmarks.harness import Connection, Reply, Service, load, read_photos, running_service
from benchmarks.traffic import Request, mostly_bad, mostly_good
from unicap.service.ports import affordable_connections
from unicap.service.rpc import unicap_pb2 as pb
from unicap.service.settings import MIB

_OPEN_FILES = 1024  # The usual limit, and here the hard one too.
_SETTLE_SECONDS = 5
_DEPTH = "unicap_queue_depth"


class Trial(StrEnum):
    """In the order in which they run. Each is a method of `_Trials`."""

    BURSTS = "bursts"
    GIANTS = "giants"
    STREAMS = "streams"
    SILENT = "silent"
    GOOD = "good"
    BAD = "bad"
    KILL = "kill"
    SIGTERM = "sigterm"


def main(
    photos: Path,
    trial: Annotated[list[Trial] | None, typer.Option(help="May be repeated; else all.")] = None,
    constant: Annotated[bool, typer.Option(help="A constant in place of the model, which is quick.")] = False,
    workers: int = 1,
    bursts: int = 10,
    mixed: int = 5000,
) -> None:
    files, flags = read_photos(photos), (f"--workers={workers}", "--device=cpu")
    show(photos)
    affordable_connections(_OPEN_FILES)  # It raises this process's limit, for the clients.
    with running_service(*flags, constant=constant, open_files=_OPEN_FILES) as service:
        trials = _Trials(service, files, bursts, mixed)
        asyncio.run(load(service.port, trials.plain(16), 8))
        print(f"At the start: {service.memory_mb():.0f} MB")
        for name in Trial:
            if name in (trial or Trial) and (name != Trial.KILL or workers > 1):
                getattr(trials, name)()


@dataclass
class _Trials:
    service: Service
    files: list[bytes]
    burst_count: int
    mixed_count: int

    def plain(self, count: int) -> Iterator[Request]:
        return (("/caption", photo) for photo in itertools.islice(itertools.cycle(self.files), count))

    def bursts(self) -> None:
        for _ in range(self.burst_count):
            with _probed(self.service.port, keep_alive=True):
                replies = asyncio.run(load(self.service.port, self.plain(600), 300))
                print(f"Burst of 600 from 300 connections: {_statuses(replies)}")

    def giants(self) -> None:
        Image.new("RGB", (16000, 12500), "teal").save(file := io.BytesIO(), "PNG", compress_level=1)

        async def send() -> None:
            giants = asyncio.create_task(load(self.service.port, [("/caption", file.getvalue())] * 4, 4))
            await asyncio.sleep(1)
            (small,) = await load(self.service.port, self.plain(1), 1)
            print(f"Four 200-megapixel PNGs: {_statuses(await giants)}")
            print(f"  a photo sent a second later: {small.status} in {small.seconds:.2f} s")

        with self._memory_watched():
            asyncio.run(send())

    def streams(self) -> None:
        def messages(count: int, mebibytes: int) -> Iterator[bytes]:
            message = pb.CaptionRequest(image=self.files[0].ljust(mebibytes * MIB, b"\0"))
            return itertools.repeat(message.SerializeToString(), count)

        def until_sent(sent: Event, cancelled: Event) -> Iterator[bytes]:
            yield from messages(12, 30)
            sent.set()
            cancelled.wait()

        with grpc.insecure_channel(f"127.0.0.1:{self.service.grpc_port}") as channel:
            stream = channel.stream_stream(
                "/unicap.v1.Captioner/CaptionStream", None, pb.CaptionResult.FromString
            )
            with self._memory_watched():
                for _ in range(8):
                    call = stream(until_sent(sent := Event(), cancelled := Event()))
                    sent.wait(120)
                    call.cancel()
                    cancelled.set()
                print("Eight streams, each cancelled after twelve 30 MiB messages")
            with self._memory_watched():
                codes = Counter(result.error.code or "ok" for result in stream(messages(16, 60)))
                print(f"A stream of sixteen 60 MiB images: {dict(codes)}")

    def silent(self) -> None:
        for name, port in (("REST", self.service.port), ("gRPC", self.service.grpc_port)):
            logged = len(self.service.log_lines())
            with _probed(self.service.port, keep_alive=False), ExitStack() as stack:
                for _ in range(1100):
                    stack.enter_context(socket.create_connection(("127.0.0.1", port)))
                time.sleep(_SETTLE_SECONDS)
                lines = len(self.service.log_lines()) - logged
                print(f"1,100 silent {name} connections, with {_OPEN_FILES} files: {lines} line(s) logged")

    def good(self) -> None:
        self._soak("mostly good pictures", mostly_good(self.files))

    def bad(self) -> None:
        self._soak("mostly bad requests", mostly_bad(self.files))

    def kill(self) -> None:
        async def send() -> None:
            sending = asyncio.create_task(load(self.service.port, self.plain(400), 16))
            await asyncio.sleep(0.5)
            self.service.processes()["worker-0"].kill()
            print(f"A worker killed among 400 requests on 16 connections: {_statuses(await sending)}")

        asyncio.run(send())
        time.sleep(_SETTLE_SECONDS)
        print(f"  then: {', '.join(self.service.processes())}; {self.service.metric(_DEPTH)} in the queue")

    def sigterm(self) -> None:
        async def send() -> None:
            sending = asyncio.create_task(load(self.service.port, self.plain(48), 48))
            await asyncio.sleep(0.1)
            depth = self.service.metric(_DEPTH)
            self.service.process.terminate()
            print(f"SIGTERM with {depth} of 48 requests in the queue: {_statuses(await sending)}")

        asyncio.run(send())
        print(f"  exit status {self.service.process.wait(60)}")

    def _soak(self, kind: str, requests: Iterator[Request]) -> None:
        replies, memory = [], []
        for _ in range(10):
            replies += asyncio.run(
                load(self.service.port, itertools.islice(requests, self.mixed_count // 10), 16)
            )
            memory.append(f"{self.service.memory_mb():.0f}")
        print(f"{len(replies)} {kind}: {_statuses(replies)}\n  MB after each tenth: {' '.join(memory)}")

    @contextmanager
    def _memory_watched(self) -> Iterator[None]:
        before = self.service.memory_mb()
        yield
        time.sleep(_SETTLE_SECONDS)
        print(f"  MB before: {before:.0f}; {_SETTLE_SECONDS} s after: {self.service.memory_mb():.0f}")


@contextmanager
def _probed(port: int, keep_alive: bool) -> Iterator[None]:
    """The probe has its own process, as a real one does; here it would wait for the clients as well."""
    with Manager() as manager, ProcessPoolExecutor(1) as pool:
        begun, ended = manager.Event(), manager.Event()
        probing = pool.submit(_probe, port, keep_alive, begun, ended)
        begun.wait()
        try:
            yield
        finally:
            ended.set()
        probes = probing.result()
    print(
        f"  /healthz meanwhile: {_statuses(probes)}, slowest {1000 * max(p.seconds for p in probes):.0f} ms"
    )


def _probe(port: int, keep_alive: bool, begun: Event, ended: Event) -> list[Reply]:
    async def repeat() -> list[Reply]:
        connection, replies = Connection(port), list[Reply]()
        begun.set()
        while not (replies and ended.is_set()):
            replies.append(await connection.request("/healthz"))
            if not keep_alive:
                connection.close()
            await asyncio.sleep(0.02)
        connection.close()
        return replies

    return asyncio.run(repeat())


def _statuses(replies: list[Reply]) -> str:
    counts = Counter(reply.status for reply in replies)
    return ", ".join(f"{count} x {status or 'no answer'}" for status, count in sorted(counts.items()))


if __name__ == "__main__":
    typer.run(main)
