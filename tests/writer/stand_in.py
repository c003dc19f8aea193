"""A server with OpenAI's chat API on loopback, which answers from a script."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CAPTION = "A heron wades in a pond."
GERMAN = "Ein Reiher steht in einem Teich und schaut nach links."
STALL = object()  # No answer until `released` is set, and then the usual one.


def said(content, reason="stop", **message):
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": content, **message},
        "finish_reason": reason,
    }
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 7}}


def refused(status, message="No.", **headers):
    return status, {"error": {"message": message, "type": "error", "code": status}}, headers


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        step = server.script.pop(0) if server.script else server.usual
        server.headers = self.headers
        server.bodies.append(body)
        if step is STALL:
            server.released.wait(60)
            step = CAPTION
        status, reply, *headers = said(step) if isinstance(step, str) else step
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", **dict(*headers)}.items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        """Silent, or it would write into a command's stderr."""


class StandIn(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.settings = {"writer_url": self.url, "writer_model": "big"}
        self.flags = ("--writer-url", self.url, "--writer-model", "big")
        self.reset()

    def reset(self):
        self.script, self.bodies, self.usual, self.released = [], [], CAPTION, threading.Event()

    @property
    def prompts(self):
        return [body["messages"][0]["content"][-1]["text"] for body in self.bodies]


@contextmanager
def stand_in():
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.released.set()
            server.shutdown()
