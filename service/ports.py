"""Listening sockets, and how many connections the process can afford."""

import socket
import sys
from contextlib import suppress

from unicap.model.contract.errors import UnicapError

BACKLOG = 2048
_OTHER_FILES = 128  # The model's, the logs, Triton's connections and so on.


def address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def listen(host: str, port: int, flag: str, shared: bool = False) -> socket.socket:
    """With `shared`, other processes of this user may listen too, and the kernel deals connections out."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=BACKLOG, reuse_port=shared)
    except OSError as error:
        detail = f"Cannot listen on {address(host, port)}: {error.strerror}. Change --host or {flag}."
        raise UnicapError(detail) from error
    # Connections inherit this. Without it, a reply's body waits 40 ms for its header's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def affordable_connections(wanted: int) -> tuple[int, int]:
    """For REST and for gRPC: `wanted` each, if the limit on open files can be raised that far."""
    files = needed = 2 * wanted + _OTHER_FILES
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < needed:  # "No limit" may be -1.
            files, raised = soft, hard if 0 <= hard < needed else needed
            with suppress(OSError, ValueError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
                files = raised
    spare = max(files - _OTHER_FILES, 2)
    rest = min(wanted, spare * 3 // 4)
    return rest, min(wanted, spare - rest)
