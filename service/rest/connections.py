"""Bounds on HTTP connections. uvicorn waits for headers for ever, and past its own limit refuses probes."""

import asyncio
import logging
import math
import time
from collections import OrderedDict
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

KEEP_ALIVE_SECONDS = 75  # Longer than load balancers keep theirs, so that they are the ones to close.
_WARN_EVERY_SECONDS = 600

logger = logging.getLogger(__name__)


class Connections:
    """Past `most`, a new connection takes the place of the one that has been silent for longest."""

    def __init__(self, most: int, header_seconds: float) -> None:
        self._most, self._header_seconds = most, header_seconds
        self._open = OrderedDict[_Watched, None]()  # The one that was last heard from comes last.
        self._warned = -math.inf

    def protocol(self) -> type[asyncio.Protocol]:
        return type("Protocol", (_Watched,), {"watcher": self})

    def opened(self, connection: "_Watched") -> None:
        self._open[connection] = None
        self.await_headers(connection)
        if len(self._open) <= self._most:
            return
        self._close(next(one for one in self._open if not one.awaits_answer))  # At worst, the new one.
        if time.monotonic() - self._warned > _WARN_EVERY_SECONDS:
            self._warned = time.monotonic()
            logger.warning(
                "Over %d connections, so the quietest are being closed. To hold more, raise "
                "--max-connections and the limit on open files.",
                self._most,
            )

    def await_headers(self, connection: "_Watched") -> None:
        connection.closes_at = time.monotonic() + self._header_seconds

    def heard(self, connection: "_Watched") -> None:
        if connection in self._open:
            self._open.move_to_end(connection)

    def closed(self, connection: "_Watched") -> None:
        self._open.pop(connection, None)

    def close_overdue(self) -> None:
        now = time.monotonic()
        for connection in [one for one in self._open if one.closes_at < now and not one.awaits_answer]:
            self._close(connection)

    def _close(self, connection: "_Watched") -> None:
        self.closed(connection)
        connection.transport.abort()


class _Watched(HttpToolsProtocol):
    watcher: Connections
    closes_at = math.inf

    @property
    def awaits_answer(self) -> bool:
        return self.cycle is not None and not self.cycle.more_body and not self.cycle.response_complete

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self.watcher.opened(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self.watcher.closed(self)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self.watcher.heard(self)
        super().data_received(data)

    def on_message_begin(self) -> None:
        self.watcher.await_headers(self)
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self.closes_at = math.inf  # The upload has time limits of its own.
        super().on_headers_complete()

    def on_response_complete(self) -> None:
        self.closes_at = time.monotonic() + KEEP_ALIVE_SECONDS  # Any stray byte stops uvicorn's own timer.
        super().on_response_complete()
