"""The real server on loopback ports: in a thread with a toy model, or as the `unicap` command."""

import asyncio
import json
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.toys import CPU, ToyTextEncoder, toy_pipeline
from unicap.model.runtime.hardware import Hardware
from unicap.service.core.engine import Engine
from unicap.service.core.jobs import CheckJob
from unicap.service.core.service import CaptionService
from unicap.service.server import Server, in_daemon_thread, run_loop
from unicap.service.settings import Settings

UNICAP = str(Path(sys.executable).with_name("unicap"))


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result


@dataclass
class Running:
    url: str
    grpc: str
    http: httpx.Client
    server: Server | None = None
    drain: object = None
    process: subprocess.Popen | None = None
    engine: Engine | None = None

    def metric(self, name, **labels):
        return self.server.service.metrics.registry.get_sample_value(name, labels) or 0


class ToyEngine(Engine):
    """`queued` counts the jobs that it has put in a queue."""

    queued = 0

    def submit(self, job):
        future = super().submit(job)
        self.queued += not isinstance(job, CheckJob)
        return future


def toy_engine(pipeline, settings=None, texts=ToyTextEncoder):
    return ToyEngine(settings or Settings(), pipeline, Hardware(CPU), texts)


@contextmanager
def toy_server(encoder=None, load=None, texts=ToyTextEncoder, read=None, budget=None, **settings):
    """With `load` given, the caller waits for readiness."""
    settings = Settings(port=0, grpc_port=0, **settings)
    engine = None if load else toy_engine(toy_pipeline(encoder), settings, texts)
    started = Future()

    async def main():
        server = Server(settings, CaptionService(settings, budget=budget, read=read))
        started.set_result((server, asyncio.get_running_loop()))
        await server.run(in_daemon_thread(load or (lambda: engine)), lambda state: None)

    thread = threading.Thread(target=run_loop, args=(main(),), daemon=True)
    thread.start()
    server, loop = started.result(30)

    def drain():
        if not server.service.draining.is_set():
            loop.call_soon_threadsafe(server.drain)

    url = f"http://127.0.0.1:{server.port}"
    try:
        with httpx.Client(base_url=url, timeout=60) as http:
            if load is None:
                wait_until(lambda: http.get("/readyz").is_success)
            yield Running(url, f"127.0.0.1:{server.grpc_port}", http, server, drain, engine=engine)
    finally:
        if isinstance(gate := getattr(encoder, "before", None), Gate):
            gate.opened.set()
        drain()
        thread.join(60)
        assert not thread.is_alive()


@contextmanager
def unicap_serve(log, *flags, ready=True, env=None, command=(UNICAP,)):
    """`log` is the file for its standard error."""
    with log.open("w") as file:
        arguments = [*command, "serve", "--port", "0", "--grpc-port", "0", *map(str, flags)]
        process = subprocess.Popen(arguments, stderr=file, env=env, cwd=log.parent)

    def alive(result):
        assert process.poll() is None, log.read_text()
        return result

    try:
        line = wait_until(
            lambda: alive([line for line in log.read_text().split("\n")[:-1] if '"url"' in line])
        )
        where = json.loads(line[0])
        with httpx.Client(base_url=where["url"], timeout=120) as http:
            if ready:
                wait_until(lambda: alive(True) and http.get("/readyz").is_success, 600)
            yield Running(where["url"], where["grpc"], http, process=process)
    finally:
        process.terminate()
        try:
            process.wait(60)
        finally:
            process.kill()


class Gate:
    """Holds the toy encoder's batches until it is opened."""

    def __init__(self):
        self.entered, self.opened = threading.Event(), threading.Event()

    def __call__(self, pixels):
        self.entered.set()
        assert self.opened.wait(60)
