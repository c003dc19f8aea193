"""A real Triton server on loopback ports, which a test can kill and start again."""

import itertools
import os
import random
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]


def find_tritonserver():
    """Skips the test where the server is not installed, except in CI, where that must not go unseen."""
    folder = Path(os.environ.get("UNICAP_TEST_TRITON") or CHECKOUT / ".venv" / "triton").resolve()
    program = folder / "bin" / "tritonserver"
    if not program.is_file():
        reason = f"needs a Triton server: run deploy/triton/install-cpu-server.sh {folder}"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    return program


def eventually(attempt, errors, seconds=60):
    """The result of `attempt`, tried again for as long as it raises one of `errors`."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return attempt()
        except errors:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def _free_ports():
    """Below those that the system hands out, which another test could take before Triton starts."""
    for port in random.SystemRandom().sample(range(20_000, 32_000), 100):
        with suppress(OSError):
            socket.create_server(("127.0.0.1", port)).close()
            yield port


class TritonServer:
    """`with TritonServer(repository) as server` starts it and kills it. `url` is its gRPC address.

    It keeps its ports for life. `arguments` go to tritonserver.
    """

    def __init__(self, repository, *arguments):
        self.repository = repository
        self._program, self._arguments = find_tritonserver(), arguments
        self.http_port, self.grpc_port, self.metrics_port = itertools.islice(_free_ports(), 3)
        self.url = f"127.0.0.1:{self.grpc_port}"
        self._memory_prefix = f"unicap-test-{self.grpc_port}-"
        self._process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        """Returns once every model is ready."""
        assert self._process is None, "the server is running already"
        command = [self._program, f"--model-repository={self.repository}", *self._arguments]
        command.append(f"--backend-config=python,shm-region-prefix-name={self._memory_prefix}")
        for front, port in {
            "http": self.http_port,
            "grpc": self.grpc_port,
            "metrics": self.metrics_port,
        }.items():
            command += [f"--{front}-address=127.0.0.1", f"--{front}-port={port}"]
        with tempfile.TemporaryFile("a+", errors="replace") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
            try:
                eventually(self._check_ready, (OSError, HTTPException), seconds=120)
            except BaseException as error:
                self.kill()
                log.seek(0)
                error.add_note(f"Triton's log:\n{log.read()[-4000:]}")
                raise

    def kill(self):
        """SIGKILL, for the backend's child processes too, so that nothing gets to say goodbye."""
        if self._process is None:
            return
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._process = None
        for region in Path("/dev/shm").glob(f"{self._memory_prefix}*"):
            region.unlink()

    def restart(self, repository=None):
        self.kill()
        self.repository = repository or self.repository
        self.start()

    @contextmanager
    def frozen(self):
        """Connections stay open and nothing answers."""
        os.killpg(self._process.pid, signal.SIGSTOP)
        os.waitpid(self._process.pid, os.WUNTRACED)
        try:
            yield
        finally:
            os.killpg(self._process.pid, signal.SIGCONT)

    def _check_ready(self):
        if self._process.poll() is not None:
            raise RuntimeError(f"Triton exited with status {self._process.returncode}")
        connection = HTTPConnection("127.0.0.1", self.http_port, timeout=5)
        try:
            connection.request("GET", "/v2/health/ready")
            if connection.getresponse().status != 200:
                raise ConnectionError("Triton is not ready")
        finally:
            connection.close()
