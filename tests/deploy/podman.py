"""Podman as a Docker engine, on a host that has no systemd."""

import json
import os
import subprocess
import threading
from contextlib import contextmanager

from tests.deploy.tools import CHECKOUT, run
from tests.triton.server import eventually

ENVIRONMENT = os.environ | {"CONTAINERS_CONF": str(CHECKOUT / "deploy/stand-ins/containers.conf")}


def podman(*arguments):
    return run("podman", *arguments, env=ENVIRONMENT)


def inspect(name):
    [found] = json.loads(podman("inspect", name))
    return found


@contextmanager
def docker_socket(folder, project):
    """The value for DOCKER_HOST. Meanwhile the health checks of the project's containers are run."""
    socket, stop = folder / "podman.sock", threading.Event()

    def check_health():  # Podman leaves this to systemd's timers.
        while not stop.wait(2):
            for name in podman("ps", "--quiet", f"--filter=name=^{project}-").split():
                subprocess.run(["podman", "healthcheck", "run", name], env=ENVIRONMENT, capture_output=True)

    checks = threading.Thread(target=check_health)
    command = ["podman", "system", "service", "--time=0", f"unix://{socket}"]
    with subprocess.Popen(command, env=ENVIRONMENT) as service:
        checks.start()
        try:
            eventually(socket.stat, FileNotFoundError)
            yield f"unix://{socket}"
        finally:
            stop.set()
            checks.join()
            service.terminate()
