"""The first process: it starts the others, replaces those that die, and stops them in order."""

import logging
import os
import pickle
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from unicap.model.contract.errors import UnicapError
from unicap.service.ports import listen
from unicap.service.server import LOADING, READY, Loader, log_state, on_stop_signal
from unicap.service.settings import Settings
from unicap.service.workers.child import EngineOrders, Orders, State, WorkerOrders
from unicap.service.workers.ledger import Ledger
from unicap.service.workers.plan import Plan

_LOOK_EVERY_SECONDS = 0.1
_SHORTEST_LIFE_SECONDS = 2.0  # A process that cannot start is not tried more often than this.
_EXIT_SECONDS = 10.0

logger = logging.getLogger(__name__)


@dataclass
class _Child:
    name: str
    orders: Orders
    files: list[int]
    process: subprocess.Popen[bytes] | None = None
    started: float = -_SHORTEST_LIFE_SECONDS

    def start(self) -> int:
        # prometheus-client reads its variable on import. A session of its own keeps Ctrl-C from the child.
        paths, self.started = os.pathsep.join(sys.path), time.monotonic()
        self.process = subprocess.Popen(
            [sys.executable, "-Pc", "from unicap.service.workers.child import main; main()", self.name],
            stdin=subprocess.PIPE,
            bufsize=0,
            pass_fds=self.files,
            env=os.environ | {"PROMETHEUS_MULTIPROC_DIR": str(self.orders.folder), "PYTHONPATH": paths},
            start_new_session=True,
        )
        assert self.process.stdin
        with suppress(BrokenPipeError):
            pickle.dump(self.orders, self.process.stdin)
        return self.process.pid

    def ask_to_stop(self) -> None:
        if self.process and self.process.stdin:
            self.process.stdin.close()


def supervise(settings: Settings, plan: Plan, load: Loader) -> None:
    """Serve until a signal."""
    stopping: list[bool] = []
    on_stop_signal(lambda: stopping.append(True))
    with ExitStack() as stack:
        port = _reserve(stack, settings.host, settings.port, "--port")
        grpc_port = _reserve(stack, settings.host, settings.grpc_port, "--grpc-port")
        ports = {"port": port, "grpc_port": grpc_port}
        plan = replace(plan, workers=[one.model_copy(update=ports) for one in plan.workers])
        try:
            ledger, workers, engines = _prepare(stack, plan, load)
        except OSError as error:
            detail = f"Workers need a writable temporary folder with a short path: {error}. Set TMPDIR."
            raise UnicapError(detail) from error
        stack.callback(_stop, engines, _EXIT_SECONDS)
        stack.callback(_stop, workers, settings.drain_timeout + _EXIT_SECONDS)  # First.
        reached = State.STARTING
        while not stopping:
            for column, child in enumerate([*workers, *engines]):
                _keep_alive(child, ledger, column, has_served=reached >= State.LOADED)
            state = State(min(ledger.rows["state"][: len(workers)]))
            if reached == State.STARTING < state:
                log_state(settings.host, port, grpc_port, LOADING)
            if reached < State.LOADED <= state:
                said = READY if state == State.READY else "Loaded, but not ready; /readyz says why"
                log_state(settings.host, port, grpc_port, said)
            reached = max(reached, state)
            time.sleep(_LOOK_EVERY_SECONDS)
    logger.info("Stopped")


def _reserve(stack: ExitStack, host: str, port: int, flag: str) -> int:
    """Workers share a port, so they would not notice another server on it. Then it is held for them."""
    if sys.platform != "linux":
        raise NotImplementedError
    with listen(host, port, flag) as alone:
        family, address = alone.family, alone.getsockname()
    held = stack.enter_context(socket.socket(family))
    for option in (socket.SO_REUSEADDR, socket.SO_REUSEPORT):
        held.setsockopt(socket.SOL_SOCKET, option, 1)
    held.bind(address)
    return int(address[1])


def _prepare(stack: ExitStack, plan: Plan, load: Loader) -> tuple[Ledger, list[_Child], list[_Child]]:
    """Shared memory is in files with no name, which need no room in /dev/shm and no cleaning up."""
    if sys.platform != "linux":
        raise NotImplementedError
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="unicap-")))
    processes = len(plan.workers) + len(plan.engines) + 1  # The last column is this process's.
    ledger = Ledger(ledger_file := os.memfd_create("ledger"), processes)
    ledger.rows["pid"][-1] = os.getpid()
    pixel_files = [os.memfd_create("pixels") for _ in plan.workers]
    sockets = [folder / f"engine-{number}" for number in range(len(plan.engines))]
    workers, engines = [], []
    for column, (settings, pixels) in enumerate(zip(plan.workers, pixel_files, strict=True)):
        orders = WorkerOrders(settings, folder, column, processes, ledger_file, pixels, sockets)
        workers.append(_Child(f"worker-{column}", orders, [ledger_file, pixels]))
    for settings, path in zip(plan.engines, sockets, strict=True):
        listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind(str(path))
        listener.listen(socket.SOMAXCONN)
        files = [listener.fileno(), *pixel_files]
        engines.append(_Child(path.name, EngineOrders(settings, folder, load, files[0], pixel_files), files))
    return ledger, workers, engines


def _keep_alive(child: _Child, ledger: Ledger, column: int, has_served: bool) -> None:
    """A death before the service has first loaded is a failure to start."""
    if child.process and (status := child.process.poll()) is not None:
        child.ask_to_stop()
        child.process, times = None, os.times()
        ledger.clear(column)
        ledger.rows["ended_cpu_ms"][-1] = round(1000 * (times.children_user + times.children_system))
        cause = f"{child.name} ended with {'signal' if status < 0 else 'status'} {abs(status)}."
        with suppress(FileNotFoundError):
            cause = child.orders.last_words.read_text("utf-8") or cause
            child.orders.last_words.unlink()
        if not has_served:
            raise UnicapError(cause)
        logger.warning("%s Starting another.", cause)
        if isinstance(child.orders, WorkerOrders):
            child.orders = replace(child.orders, is_replacement=True)
    if child.process is None and time.monotonic() - child.started >= _SHORTEST_LIFE_SECONDS:
        ledger.rows["pid"][column] = child.start()


def _stop(children: list[_Child], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for child in children:
        child.ask_to_stop()
    for process in filter(None, (child.process for child in children)):
        try:
            process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
