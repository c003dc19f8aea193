import subprocess
import sys
from collections import Counter
from ipaddress import ip_address
from pathlib import Path

import psutil
import pytest

from benchmarks.local_cluster import kill, local_cluster
from tests.datasets.shards import captions, numbered, write_tar, write_tars
from tests.servers import wait_until
from unicap.model.contract.errors import UnicapError
from unicap.service.bulk.datasets.cluster import Layout
from unicap.service.settings import ModelSettings


def family(node):
    return [psutil.Process(node), *psutil.Process(node).children(recursive=True)]


def test_every_key_is_there_once_after_a_node_and_then_the_driver_are_killed(dataset, bundle):
    write_tars("data", 8, 40)
    write_tar("data/odd.tar", {"bad": {"png": b"?"}} | numbered([999]))
    dataset("data", out="alone")
    batches, limit, log = bundle.with_suffix(".batches"), bundle.with_suffix(".limit"), Path("log")

    def done():
        return len(list(Path("out").glob("*.parquet")))

    def start(most_batches):
        batches.write_text("")
        limit.write_text(str(most_batches))
        command = [sys.executable, "-m", "tests.datasets.toy_command", "dataset", "data", "--out=out"]
        command += ["--max-tokens=4", f"--model={bundle.name}", f"--ray={cluster.address}"]
        with log.open("wb") as file:
            drivers.append(subprocess.Popen(command, env=cluster.environment, stderr=file))
        return drivers[-1]

    def while_running(condition):
        wait_until(lambda: condition() or drivers[-1].poll() is not None, 150)
        assert drivers[-1].poll() is None, log.read_text()

    drivers = []
    with local_cluster(1, 1) as cluster:
        try:
            driver = start(most_batches=2)
            while_running(lambda: list(Counter(batches.read_text().split()).values()) == [3, 3])
            sockets = [
                one for node in cluster.nodes for each in family(node) for one in each.net_connections("tcp")
            ]
            hosts = {
                end.ip.removeprefix("::ffff:") for one in sockets for end in (one.laddr, one.raddr) if end
            }
            assert all(ip_address(host).is_loopback for host in hosts), hosts
            assert {str(one.pid) for one in family(cluster.nodes[1])} & set(batches.read_text().split())
            kill(cluster.nodes[1])
            limit.unlink()
            assert driver.wait(150) == 1, log.read_text()
            assert "321 captioned, 1 failed (1 unsupported_image)" in log.read_text()
            assert captions("out") == captions("alone")

            for file in sorted(Path("out").iterdir())[1:]:
                file.unlink()
            driver = start(most_batches=16)
            while_running(lambda: done() > 1)
            driver.kill()
            driver.wait()
            assert (before := done()) < 9

            assert start(most_batches=10**6).wait(150) == 1, log.read_text()
            assert f"{9 - before} written, {before} already done" in log.read_text()
        finally:
            for driver in drivers:
                driver.kill()
                driver.wait()
    assert captions("out") == captions("alone")


@pytest.mark.parametrize(
    ("nodes", "flags", "models", "threads", "gpus"),
    [
        ([{"CPU": 16}, {"CPU": 8}, {}], {}, 6, 4, 0),
        ([{"CPU": 6}], {}, 2, 3, 0),
        ([{"CPU": 8}, {"CPU": 1}], {"threads": 2}, 4, 2, 0),
        ([{"CPU": 16, "GPU": 2}, {"CPU": 4}], {}, 2, 2, 1),
        ([{"CPU": 4, "GPU": 2}], {"device": "cpu"}, 1, 4, 0),
    ],
)
def test_a_model_for_each_gpu_or_group_of_cores(nodes, flags, models, threads, gpus):
    layout = Layout.of(nodes, ModelSettings(**flags))
    assert (layout.models, layout.threads, layout.gpus) == (models, threads, gpus)
    cores = layout.models * layout.model_cores + layout.readers * layout.reader_cores
    assert round(cores, 2) <= sum(node.get("CPU", 0) for node in nodes)


@pytest.mark.parametrize("flags", [{"device": "cuda"}, {"device": "cuda:1"}, {"threads": 8}])
def test_what_a_cluster_lacks_is_refused_and_not_waited_for(flags):
    with pytest.raises(UnicapError, match=r"GPU|8 cores"):
        Layout.of([{"CPU": 4}], ModelSettings(**flags))
