"""A real Ray cluster on this machine's loopback, which contacts nothing else."""

import json
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

_QUICK_TO_MISS_A_NODE = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 500,
    "health_check_failure_threshold": 3,
}


@dataclass(frozen=True)
class Cluster:
    address: str
    nodes: list[int]  # The process of each, whose children are its workers. The first is the head.
    environment: dict[str, str]  # For a driver.


@contextmanager
def local_cluster(*cores: int) -> Iterator[Cluster]:
    """With a node for each number."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # Short, for Ray's sockets.
        # Without this file in its home, a head asks the clouds' metadata addresses, even with reports off.
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
        environment = os.environ | {
            "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache"),
            "HOME": folder,
            "RAY_TMPDIR": folder,
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "",  # Or the head would report that reports are off.
            "ORT_DISABLE_TELEMETRY": "1",
            # On Linux too. Or Ray would replace 127.0.0.1 by the address that leads to a public DNS server.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[1]), *sys.path]),
        }
        command = [sys.executable, "-m", __name__, *map(str, cores)]
        with subprocess.Popen(
            command, env=environment, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as host:
            try:
                assert host.stdout
                address, nodes = json.loads(next(line for line in host.stdout if line.startswith(b'["')))
                yield Cluster(address, nodes, environment)
            finally:
                kill(host.pid)


def kill(pid: int) -> None:
    """With all that it started, as when its machine fails."""
    with suppress(psutil.NoSuchProcess):
        (first := psutil.Process(pid)).suspend()  # So that it starts no more.
        for one in [*first.children(recursive=True), first]:
            with suppress(psutil.NoSuchProcess):
                one.kill()


def _host(cores: list[int]) -> None:
    """Holds the cluster until its input closes."""
    from ray import cluster_utils

    cluster = cluster_utils.Cluster()
    head: dict[str, Any] = {
        "include_dashboard": False,
        "no_monitor": True,
        "_system_config": _QUICK_TO_MISS_A_NODE,
    }
    nodes = [
        cluster.add_node(
            num_cpus=count,
            node_ip_address="127.0.0.1",
            dashboard_agent_listen_port=0,
            include_log_monitor=False,
            **({} if at else head),
        )
        for at, count in enumerate(cores)
    ]
    pids = [node.all_processes["raylet"][0].process.pid for node in nodes]
    print(json.dumps([cluster.address, pids]), flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    _host(list(map(int, sys.argv[1:])))
