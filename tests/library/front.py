"""A reverse proxy on loopback that refuses some requests, and passes on the rest or changes their replies."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        reply = self.server.upstream.get(self.path)
        self._answer(reply.status_code, reply.content)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if status := self.server.refuse():
            return self._answer(status, b"<html>Not now.</html>")
        headers = {"Content-Type": self.headers["Content-Type"]}
        reply = self.server.upstream.post(self.path, content=body, headers=headers)
        changed = reply.json() | next(self.server.changes, {})
        return self._answer(reply.status_code, json.dumps(changed).encode())

    def _answer(self, status, body):
        self.send_response(status)
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        """Silent, or it would write into the command's standard error."""


class _Front(ThreadingHTTPServer):
    request_queue_size = 64

    def refuse(self):
        """The status for the next POST, or None to pass it on."""
        return next(self.statuses, None)


@contextmanager
def scripted_front(url):
    with _Front(("127.0.0.1", 0), _Handler) as front, httpx.Client(base_url=url, timeout=60) as upstream:
        front.upstream, front.statuses, front.changes = upstream, iter(()), iter(())
        front.url = f"http://127.0.0.1:{front.server_port}"
        threading.Thread(target=front.serve_forever, args=(0.01,)).start()
        try:
            yield front
        finally:
            front.shutdown()
