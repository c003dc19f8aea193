"""The real service as a child process, and load for it over loopback."""

import asyncio
import json
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from unicap.model.contract.reply import CaptionReply
from unicap.model.images import IMAGE_SUFFIXES

_READY_SECONDS = 900
_UNICAP = str(Path(sys.executable).with_name("unicap"))


@dataclass(frozen=True)
class Service:
    port: int
    grpc_port: int
    process: psutil.Process
    seconds_to_ready: float
    log: str

    def processes(self) -> dict[str, psutil.Process]:
        """The first one, and any workers and engines."""
        named = {child.cmdline()[-1]: child for child in self.process.children()}
        own = {name: named[name] for name in sorted(named) if name.startswith(("worker-", "engine-"))}
        return {"main": self.process, **own}

    def memory_mb(self) -> float:
        return sum(process.memory_info().rss for process in self.processes().values()) / 1e6

    def cpu_seconds(self) -> dict[str, float]:
        return {name: sum(process.cpu_times()[:2]) for name, process in self.processes().items()}

    def metric(self, name: str) -> int:
        with urllib.request.urlopen(f"http://127.0.0.1:{self.port}/metrics") as page:
            return int(next(float(line.split()[1]) for line in page if line.startswith(name.encode())))

    def log_lines(self) -> list[str]:
        return _lines(self.log)


@dataclass(frozen=True)
class Reply:
    status: int  # 0 if the connection failed.
    seconds: float
    headers: dict[str, str]


def read_photos(folder: Path) -> list[bytes]:
    return [path.read_bytes() for path in sorted(folder.iterdir()) if path.suffix.lower() in IMAGE_SUFFIXES]


def peak_memory_mb(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) * 1024 / 1e6


@contextmanager
def running_service(*flags: str, constant: bool = False, open_files: int | None = None) -> Iterator[Service]:
    """With `constant`, the model is that of benchmarks/constant.py."""
    command = [sys.executable, "-m", "benchmarks.constant"] if constant else [_UNICAP]
    command += ["serve", "--port=0", "--grpc-port=0", *flags]
    if open_files:
        command = ["sh", "-c", f'ulimit -n {open_files} && exec "$@"', "sh", *command]
    with tempfile.NamedTemporaryFile("w") as log:
        started = time.perf_counter()
        process = psutil.Popen(command, stdin=subprocess.DEVNULL, stderr=log)
        try:
            while not (ready := [line for line in _lines(log.name) if '"message": "Ready"' in line]):
                if process.poll() is not None or time.perf_counter() - started > _READY_SECONDS:
                    sys.exit("The service did not start:\n" + "\n".join(_lines(log.name)))
                time.sleep(0.02)
            port, grpc_port = (int(json.loads(ready[0])[key].rpartition(":")[2]) for key in ("url", "grpc"))
            yield Service(port, grpc_port, process, time.perf_counter() - started, log.name)
        finally:
            if process.poll() is None:
                process.terminate()
            process.wait()


def caption_files(paths: Iterable[Path]) -> list[CaptionReply]:
    """By the service, with default settings."""
    with running_service() as service, httpx.Client(timeout=60) as http, ThreadPoolExecutor(6) as pool:

        def caption(path: Path) -> CaptionReply:
            response = http.post(f"http://127.0.0.1:{service.port}/caption", content=path.read_bytes())
            return CaptionReply.model_validate_json(response.raise_for_status().content)

        return list(pool.map(caption, paths))


class Connection:
    """Just enough HTTP/1.1. A full client would take a share of the cores that are being measured."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def request(self, target: str, body: bytes | None = None) -> Reply:
        started = time.perf_counter()
        head = f"{'GET' if body is None else 'POST'} {target} HTTP/1.1\r\nHost: localhost\r\n"
        try:
            reader, writer = self._streams = self._streams or await asyncio.open_connection(
                "127.0.0.1", self._port
            )
            writer.write(f"{head}Content-Length: {len(body or b'')}\r\n\r\n".encode() + (body or b""))
            async with asyncio.timeout(120):
                first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
                headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)}
                await reader.readexactly(int(headers["content-length"]))
        except (OSError, asyncio.IncompleteReadError):
            self.close()
            return Reply(0, time.perf_counter() - started, {})
        return Reply(int(first.split()[1]), time.perf_counter() - started, headers)

    def close(self) -> None:
        if self._streams:
            self._streams[1].close()
        self._streams = None


async def load(port: int, requests: Iterable[tuple[str, bytes]], connections: int) -> list[Reply]:
    """Each connection sends the next request as soon as it has an answer."""
    pending, replies = iter(requests), []

    async def client() -> None:
        connection = Connection(port)
        for target, body in pending:
            replies.append(await connection.request(target, body))
        connection.close()

    await asyncio.gather(*(client() for _ in range(connections)))
    return replies


def _lines(path: str) -> list[str]:
    return Path(path).read_text().split("\n")[:-1]
