"""A worker's or an engine's process. Its orders come on standard input, and it stops when that closes."""

import asyncio
import os
import pickle
import signal
import socket
import sys
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from pathlib import Path

from unicap.model.contract.errors import UnicapError
from unicap.service.core.admission import Admission
from unicap.service.core.metrics import Metrics
from unicap.service.core.racing import unless
from unicap.service.core.service import CaptionService
from unicap.service.logs import configure_logs
from unicap.service.server import LOADING, READY, Loader, Server, in_daemon_thread, run_loop, settled
from unicap.service.settings import Settings
from unicap.service.workers.ledger import AllProcesses, Ledger, SharedBudget
from unicap.service.workers.remote import RemoteEngines

_JOIN_SECONDS = 2.0


class State(IntEnum):
    """A worker's, in the ledger."""

    STARTING, LISTENING, LOADED, READY = range(4)


@dataclass(frozen=True)
class Orders:
    settings: Settings
    folder: Path

    @property
    def last_words(self) -> Path:
        """Where it says why it could not go on."""
        return self.folder / "failure"


@dataclass(frozen=True)
class WorkerOrders(Orders):
    column: int
    processes: int
    ledger_file: int
    pixel_file: int
    engine_sockets: list[Path]
    is_replacement: bool = False

    async def carry_out(self) -> None:
        settings, ledger = self.settings, Ledger(self.ledger_file, self.processes)
        tally = partial(ledger.tally, self.column)
        budget = SharedBudget(settings.decode_memory_bytes, tally("decoding"), self.folder / "large-decode")
        service = CaptionService(
            settings, Admission(settings, tally), budget, Metrics(AllProcesses(ledger)), loads_reader=True
        )
        engines = RemoteEngines(self.engine_sockets, self.column, self.pixel_file)
        loaded = asyncio.create_task(engines.loaded())
        if self.is_replacement:  # It must not take connections from the others only to refuse them.
            await asyncio.wait([loaded], timeout=_JOIN_SECONDS)
        server = Server(settings, settled(service), share_ports=True)
        server.drain_on_signal()
        _when_orders_end(server.drain)

        def announce(state: str) -> None:
            known = {LOADING: State.LISTENING, READY: State.READY}
            ledger.rows["state"][self.column] = known.get(state, State.LOADED)

        await server.run(loaded, announce)


@dataclass(frozen=True)
class EngineOrders(Orders):
    load: Loader
    listener: int
    pixel_files: list[int]

    async def carry_out(self) -> None:
        # systemd signals every process of a service, and an engine has to outlast the workers' drain.
        signal.signal(signal.SIGTERM, lambda *_: None)
        stop = asyncio.Event()
        _when_orders_end(stop.set)
        if engine := await unless(stop.wait(), in_daemon_thread(lambda: settled(self.load(self.settings)))):
            from unicap.service.workers.host import Host  # It imports PyTorch, which a worker does without.

            await Host(engine, self.pixel_files).serve(socket.socket(fileno=self.listener), stop)


def _when_orders_end(stop: Callable[[], None]) -> None:
    loop = asyncio.get_running_loop()

    def ended() -> None:
        loop.remove_reader(sys.stdin)
        stop()

    loop.add_reader(sys.stdin, ended)


def main() -> None:
    orders: WorkerOrders | EngineOrders = pickle.load(sys.stdin.buffer)
    configure_logs(orders.settings.log_format)
    try:
        run_loop(orders.carry_out())
    except UnicapError as error:
        orders.last_words.write_text(str(error), "utf-8", "replace")
        os._exit(1)  # With no tidying up, which could wait for a GPU that has failed.
