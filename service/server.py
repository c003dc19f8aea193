"""The server's life: listen, load the model, serve, drain."""

import asyncio
import gc
import logging
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AsyncExitStack, contextmanager
from typing import Any

import uvicorn

from model.errors import UnicapError
from service.core.access import Keys
from service.core.engine import load_engine
from service.core.jobs import JobRunner
from service.core.service import CaptionService
from service.rest.app import create_app
from service.rpc.server import GrpcServer
from service.settings import Settings

_BACKLOG = 2048
_KEEP_ALIVE_SECONDS = 75  # Longer than load balancers keep theirs, so that they are the ones to close.

logger = logging.getLogger(__name__)


class _RestServer(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # `serve_until_signal` takes them, to drain both transports together.


class Server:
    """Binds its ports when it is made, so that a clash shows before the slow loading."""

    def __init__(self, settings: Settings) -> None:
        self.service = CaptionService(settings)
        self._settings, keys = settings, Keys(settings.api_key)
        self._host = f"[{settings.host}]" if ":" in settings.host else settings.host
        self._socket = _listen(settings.host, settings.port)
        self._grpc = GrpcServer(self.service, settings, keys, self._host)
        self.port, self.grpc_port = self._socket.getsockname()[1], self._grpc.port
        config = uvicorn.Config(
            create_app(self.service, settings, keys),
            log_config=None,
            access_log=False,
            server_header=False,
            lifespan="off",
            ws="none",
            backlog=_BACKLOG,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=round(settings.drain_timeout),
        )
        self._rest = _RestServer(config)

    async def run(self, load: Callable[[], JobRunner]) -> None:
        """Serve until `drain`. Probes are answered while `load` runs."""
        rest = self._rest.serve([self._socket])
        fronts: asyncio.Future[Any] = asyncio.gather(rest, self._grpc.serve(self._settings.drain_timeout))
        loading: asyncio.Future[Any] = asyncio.wrap_future(_in_daemon_thread(load))
        addresses = {"url": f"http://{self._host}:{self.port}", "grpc": f"{self._host}:{self.grpc_port}"}
        logger.info("Loading the model", extra={"fields": addresses})
        async with AsyncExitStack() as stack:
            try:
                await asyncio.wait([fronts, loading], return_when=asyncio.FIRST_COMPLETED)
                if loading.done():
                    await stack.enter_async_context(self.service.running(loading.result()))
                    logger.info(self.service.why_not_ready() or "Ready", extra={"fields": addresses})
                    await self.service.draining.wait()
            finally:
                self.drain()
                await fronts

    def drain(self) -> None:
        """Stop listening, and finish the requests that were accepted."""
        self.service.draining.set()
        self._rest.should_exit = True


async def serve_until_signal(settings: Settings) -> None:
    server, loop = Server(settings), asyncio.get_running_loop()

    def stop(*_: object) -> None:
        loop.call_soon_threadsafe(server.drain)
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # A second Ctrl-C does not wait.

    def load() -> JobRunner:
        engine = load_engine(settings)
        # Walking PyTorch's objects would stall every request for 0.2 s at each full collection.
        gc.collect()
        gc.freeze()
        return engine

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    await server.run(load)
    logger.info("Stopped")


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        detail = f"Cannot listen on {host}:{port}: {error.strerror}. Change --host or --port."
        raise UnicapError(detail) from error
    # Connections inherit this. Without it, a reply's body waits 40 ms for its header's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _in_daemon_thread(load: Callable[[], JobRunner]) -> Future[JobRunner]:
    """A stop must not wait for a download to end."""
    future: Future[JobRunner] = Future()

    def run() -> None:
        try:
            future.set_result(load())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="load", daemon=True).start()
    return future
