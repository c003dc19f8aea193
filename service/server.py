"""The life of a process that takes requests: listen, wait for the model, serve, drain."""

import asyncio
import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import AsyncExitStack, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import uvicorn

from unicap.model.contract.errors import GpuLostError
from unicap.model.runtime.memory import release_free_memory
from unicap.service.core.access import Keys
from unicap.service.core.jobs import JobRunner
from unicap.service.core.service import CaptionService
from unicap.service.ports import BACKLOG, address, affordable_connections, listen
from unicap.service.rest.app import create_app
from unicap.service.rest.connections import KEEP_ALIVE_SECONDS, Connections
from unicap.service.rest.hosts import HostCheck
from unicap.service.rpc.server import GrpcServer
from unicap.service.settings import Settings

if TYPE_CHECKING:
    from unicap.service.core.engine import Engine

T = TypeVar("T")
Loader = Callable[[Settings], "Engine"]

LOADING, READY = "Loading the model", "Ready"
_TIDY_ROUNDS = 3  # gRPC frees a cancelled call's buffers a little after the call ends.

logger = logging.getLogger(__name__)


class _RestServer(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # `drain_on_signal` takes them, to drain both transports together.


class Server:
    """Binds its ports when it is made, so that a clash shows before the slow loading."""

    def __init__(self, settings: Settings, service: CaptionService, share_ports: bool = False) -> None:
        self.service, self._settings, keys = service, settings, Keys(settings.api_key)
        most_rest, most_grpc = affordable_connections(settings.max_connections)
        self._connections = Connections(most_rest, settings.upload_timeout)
        self._socket = listen(settings.host, settings.port, "--port", share_ports)
        self._grpc = GrpcServer(service, settings, keys, most_grpc, share_ports)
        (bound, self.port, *_), self.grpc_port = self._socket.getsockname(), self._grpc.port
        config = uvicorn.Config(
            create_app(service, settings, keys, HostCheck(settings, bound)),
            http=self._connections.protocol(),
            log_config=None,
            access_log=False,
            server_header=False,
            lifespan="off",
            ws="none",
            backlog=BACKLOG,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=round(settings.drain_timeout),
        )
        self._rest, self.signalled = _RestServer(config), False

    async def run(self, engine: Awaitable[JobRunner], announce: Callable[[str], object]) -> None:
        """Serve until `drain`. Probes are answered while `engine` is awaited."""
        await self._grpc.start()
        rest = self._rest.serve([self._socket])
        fronts: asyncio.Future[Any] = asyncio.gather(rest, self._grpc.serve(self._settings.drain_timeout))
        loading: asyncio.Future[Any] = asyncio.ensure_future(engine)
        tidying = asyncio.create_task(self._tidy())
        announce(LOADING)
        async with AsyncExitStack() as stack:
            try:
                await asyncio.wait([fronts, loading], return_when=asyncio.FIRST_COMPLETED)
                if loading.done():
                    await stack.enter_async_context(self.service.running(loading.result()))
                    announce(self.service.why_not_ready() or READY)
                    await self.service.draining.wait()
            finally:
                self.drain()
                await fronts
                loading.cancel()
                tidying.cancel()

    def drain(self) -> None:
        """Stop listening, and finish the requests that were accepted."""
        self.service.draining.set()
        self._rest.should_exit = True

    def drain_on_signal(self) -> None:
        loop = asyncio.get_running_loop()

        def stop() -> None:
            self.signalled = True
            loop.call_soon_threadsafe(self.drain)

        on_stop_signal(stop)

    async def _tidy(self) -> None:
        """Close overdue connections, and after large uploads give their memory back to the system."""
        admission, seen, rounds = self.service.admission, 0, 0
        while True:
            await asyncio.sleep(min(1, self._settings.upload_timeout))
            self._connections.close_overdue()
            if admission.large_uploads != seen:
                seen, rounds = admission.large_uploads, _TIDY_ROUNDS
            if rounds:
                rounds -= 1
                gc.collect()  # A cancelled call leaves cycles that hold its image.
                await asyncio.to_thread(release_free_memory)


async def serve_alone(settings: Settings, load: Loader) -> None:
    """The whole service in this process, until a signal. If its GPU fails, the process starts afresh."""
    server = Server(settings, CaptionService(settings, loads_reader=True))
    server.drain_on_signal()
    loading = in_daemon_thread(lambda: settled(load(settings)))

    async def drain_when_the_engine_ends() -> None:
        with suppress(Exception):  # `run` raises what the loading raised.
            await (await loading).ended.wait()
            server.drain()

    watching = asyncio.create_task(drain_when_the_engine_ends())
    await server.run(loading, partial(log_state, settings.host, server.port, server.grpc_port))
    watching.cancel()
    if not server.signalled:
        _start_afresh(loading.result().failure, server)
    logger.info("Stopped")


def _start_afresh(failure: str, server: Server) -> NoReturn:
    """With the same process id and the same ports, so that whatever started it need not know."""
    if sys.platform == "win32":  # There `execv` starts another process, which nothing would supervise.
        raise GpuLostError(f"{failure} Start the server again.")
    logger.warning("%s Starting again.", failure)
    ports = [f"--port={server.port}", f"--grpc-port={server.grpc_port}"]
    os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:], *ports])


def load_model(settings: Settings) -> "Engine":
    from unicap.service.core.engine import (
        load_engine,  # It imports PyTorch, which only an engine's process needs.
    )

    return load_engine(settings)


def log_state(host: str, port: int, grpc_port: int, state: str) -> None:
    addresses = {"url": f"http://{address(host, port)}", "grpc": address(host, grpc_port)}
    logger.info(state, extra={"fields": addresses})


def on_stop_signal(stop: Callable[[], object]) -> None:
    def handle(*_: object) -> None:
        stop()
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # A second Ctrl-C does not wait.

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)


def settled(loaded: T) -> T:
    """Keeps what is loaded out of the collector's way: walking PyTorch's objects stalls it for 0.2 s."""
    gc.collect()
    gc.freeze()
    return loaded


def in_daemon_thread(work: Callable[[], T]) -> "asyncio.Future[T]":
    """A stop must not wait for a download to end."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="load", daemon=True).start()
    return asyncio.wrap_future(future)


def run_loop(main: Coroutine[Any, Any, None]) -> None:
    if sys.platform == "win32":
        asyncio.run(main)
    else:
        import uvloop

        uvloop.run(main)
