"""What a slow writer costs the requests that do not need it: python -m benchmarks.writer PHOTOS

The writer is a stand-in that takes a fixed time and no processor. Rounds of plain requests alone take turns
with rounds in which other clients keep the writer busy and its queue long.
"""

import asyncio
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle, takewhile
from pathlib import Path
from statistics import median

import typer

from benchmarks.harness import Service, load, read_photos, running_service

_CONNECTIONS = 16


def slow_writer(seconds: float) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            time.sleep(seconds)
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            choice = {"message": {"content": "A street on a sunny day."}, "finish_reason": "stop"}
            self.wfile.write(json.dumps({"choices": [choice]}).encode())

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


async def plain_rate(service: Service, photos: list[bytes], seconds: float, waiting: int) -> float:
    """Plain captions a second, while `waiting` other clients ask for the writer."""
    ends = float("inf")

    async def clients(writer: str, count: int) -> int:
        requests = ((f"/caption?writer={writer}", photo) for photo in cycle(photos))
        replies = await load(service.port, takewhile(lambda _: time.perf_counter() < ends, requests), count)
        return sum(reply.status == 200 for reply in replies)

    others = asyncio.create_task(clients("always", waiting))
    await asyncio.sleep(3 if waiting else 0)  # For their first fast captions, which come all at once.
    ends = (started := time.perf_counter()) + seconds
    rate = await clients("never", _CONNECTIONS) / (time.perf_counter() - started)
    await others
    return rate


def main(
    photos: Path, writer_seconds: float = 5, seconds: float = 30, rounds: int = 3, waiting: int = 16
) -> None:
    pictures, writer = read_photos(photos), slow_writer(writer_seconds)
    flags = f"--writer-url=http://127.0.0.1:{writer.server_port}/v1", "--writer-model=stand-in"
    with running_service(*flags) as service:
        asyncio.run(load(service.port, [("/caption?writer=always", pictures[0])], 1))  # Loads all its parts.
        kept = []
        for _ in range(rounds):
            alone, beside = (asyncio.run(plain_rate(service, pictures, seconds, n)) for n in (0, waiting))
            kept.append(beside / alone)
            print(f"Plain captions a second: {alone:.1f} alone, {beside:.1f} beside the writer")
        sent = service.metric("unicap_writer_sent_total")
    print(f"They keep {median(kept):.0%} (the median round). {sent} pictures were sent to the writer.")


if __name__ == "__main__":
    typer.run(main)
