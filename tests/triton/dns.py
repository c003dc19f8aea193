"""A name server on a loopback port that knows one name, as Kubernetes' does a headless Service."""

import struct
import threading
from contextlib import contextmanager
from socketserver import BaseRequestHandler, UDPServer

_HEADER = struct.Struct("!2sHHHHH")
_ANSWERED, _NO_SUCH_NAME = 0x8580, 0x8583
_ADDRESS_QUERY = b"\0\1\0\1"
_LOOPBACK_RECORD = b"\xc0\x0c" + _ADDRESS_QUERY + struct.pack("!IH4B", 1, 4, 127, 0, 0, 1)


class _Handler(BaseRequestHandler):
    def handle(self):
        query, socket = self.request
        question = query[_HEADER.size : query.index(b"\0", _HEADER.size) + 5]
        known = self.server.has_record
        answers = [_LOOPBACK_RECORD] if known and question.endswith(_ADDRESS_QUERY) else []
        header = _HEADER.pack(query[:2], _ANSWERED if known else _NO_SUCH_NAME, 1, len(answers), 0, 0)
        socket.sendto(b"".join([header, question, *answers]), self.client_address)


@contextmanager
def name_server():
    """Every name is 127.0.0.1 while its `has_record` is true, and unknown otherwise."""
    with UDPServer(("127.0.0.1", 0), _Handler) as server:
        server.has_record = False
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
