"""Captions, scores, serves and exports with what a plain install brings, on any system.

The tests' extras add packages and hold others back, so the tests alone cannot show that a dependency is
missing or too new.
"""

import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx
from PIL import Image

UNICAP = Path(sysconfig.get_path("scripts"), "unicap")


def unicap(*arguments: str | Path) -> str:
    output = subprocess.check_output([UNICAP, *arguments], encoding="utf-8")
    print(output, end="", flush=True)
    return output


def served_caption(picture: Path) -> str:
    with socket.create_server(("127.0.0.1", 0)) as http, socket.create_server(("127.0.0.1", 0)) as grpc:
        port, grpc_port = http.getsockname()[1], grpc.getsockname()[1]
    with subprocess.Popen([UNICAP, "serve", f"--port={port}", f"--grpc-port={grpc_port}"]) as server:
        try:
            deadline = time.monotonic() + 300
            while server.poll() is None and time.monotonic() < deadline:
                with suppress(httpx.TransportError):
                    url = f"http://127.0.0.1:{port}/caption"
                    reply = httpx.post(url, content=picture.read_bytes(), timeout=60)
                    if reply.status_code != 503:
                        return str(reply.raise_for_status().json()["caption"])
                time.sleep(0.5)
            raise SystemExit("The server did not become ready.")
        finally:
            server.terminate()


with tempfile.TemporaryDirectory() as folder:
    red = Path(folder, "red.png")
    Image.new("RGB", (320, 240), "red").save(red)
    # With no guard for `__main__`, and first, so that on a new machine it is what exports the encoder.
    Path(folder, "mine.py").write_text("import unicap\nprint(unicap.Captioner().caption('red.png').caption)")
    assert b"red" in subprocess.check_output([sys.executable, "mine.py"], cwd=folder)
    assert "red" in unicap("caption", red).lower()
    scores = unicap("score", red, "-c", "A dog on a beach.", "-c", "A red background.").splitlines()
    assert "red" in max(scores, key=lambda line: float(line.split()[0]))
    assert "red" in served_caption(red).lower()
    assert "Wrote" in unicap("export", Path(folder, "models"), "--cpu-only")
