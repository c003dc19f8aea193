"""Real processes: two workers and two engines, with the CPU standing for two devices."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import numpy as np
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.servers import unicap_serve, wait_until
from tests.service.test_grpc import Client
from tests.service.test_rest import assert_problem
from tests.toys import picture, toy_pipeline, toy_pixels
from unicap.model.contract.options import Options
from unicap.service.rpc import unicap_pb2 as pb
from unicap.service.settings import Settings
from unicap.service.workers.plan import make_plan

linux = pytest.mark.skipif(sys.platform != "linux", reason="several processes need Linux")
ENV = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
QUEUE = 12


def command(loader):
    code = f"from unicap.service.cli import main; from tests.service.toy_service import *; main({loader})"
    return [sys.executable, "-c", code]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("workers")


@pytest.fixture(scope="module")
def running(folder):
    flags = ["--workers=2", "--device=cpu,cpu", f"--max-queue={QUEUE}"]
    with unicap_serve(folder / "log", *flags, env=ENV, command=command("load")) as running:
        wait_until(lambda: '"Ready"' in (folder / "log").read_text())
        yield running


@pytest.fixture
def clients(running):
    """A kept-alive connection to each worker."""
    by_worker = {}
    while len(by_worker) < 2:
        client = httpx.Client(base_url=running.url, timeout=60, params={"max_tokens": 4})
        port = client.get("/healthz").extensions["network_stream"].get_extra_info("client_addr")[1]
        [name] = [
            name
            for name, process in children(running).items()
            if any(one.raddr and one.raddr.port == port for one in process.net_connections("tcp"))
        ]
        if by_worker.setdefault(name, client) is not client:
            client.close()
    with closing(by_worker["worker-0"]), closing(by_worker["worker-1"]):
        yield by_worker["worker-0"], by_worker["worker-1"]


def children(running):
    found = psutil.Process(running.process.pid).children()
    return {one.cmdline()[-1]: one for one in found if one.status() != psutil.STATUS_ZOMBIE and one.cmdline()}


def post(running, seed=0):
    return httpx.post(f"{running.url}/caption?max_tokens=4", content=picture(seed), timeout=60)


def metric(running, name, **labels):
    families = text_string_to_metric_families(httpx.get(f"{running.url}/metrics").text)
    samples = (one for family in families for one in family.samples if one.name == name)
    return sum(one.value for one in samples if labels.items() <= one.labels.items())


@contextmanager
def held(folder):
    with ThreadPoolExecutor(QUEUE) as pool:
        (folder / "hold").touch()
        try:
            yield pool
        finally:
            (folder / "hold").unlink()


@linux
def test_each_image_gets_its_own_caption_on_both_transports_and_from_both_engines(running, folder):
    pixels = np.concatenate([toy_pixels(1, seed) for seed in range(QUEUE)])
    expected, _ = toy_pipeline().caption(pixels, [Options(max_tokens=4)] * QUEUE)
    with held(folder) as pool:
        posts = [pool.submit(post, running, seed) for seed in range(QUEUE)]
        wait_until(lambda: metric(running, "unicap_queue_depth") == QUEUE)
    assert [one.result().json()["keywords"][0]["score"] for one in posts] == pytest.approx(
        [one.keywords[0].score for one in expected], abs=1e-3
    )
    assert [one.result().json()["caption"] for one in posts] == [one.caption for one in expected]
    pids, sizes = zip(*(line.split() for line in (folder / "batches").read_text().splitlines()), strict=True)
    assert (len(set(pids)), max(map(int, sizes)) > 1) == (2, True)
    request = pb.CaptionRequest(image=picture(), max_tokens=4)
    assert Client(running).caption(request).caption == expected[0].caption


@linux
def test_every_kind_of_work_and_of_error_crosses_over(running, folder):
    http, image = running.http, picture()
    assert http.post("/caption?detailed=true&max_tokens=4", content=image).json()["caption"]
    assert http.post("/score?caption=a+dog", content=image).json()["scores"]
    for form in ({"content": image}, {"json": {"text": "a dog"}}):
        assert len(http.post("/embed", **form).json()["vector"]) == 8
    assert_problem(http.post("/caption?style=pirate", content=image), 422, "bad_parameter", "web-collected")
    assert_problem(failed := post(running, 99), 500, "internal")
    [line] = [line for line in (folder / "log").read_text().splitlines() if "a secret inside" in line]
    assert failed.headers["x-request-id"] in line


@linux
def test_only_engines_import_pytorch(running):
    processes = children(running) | {"first": psutil.Process(running.process.pid)}
    heavy = [
        name for name, one in processes.items() if "libtorch" in Path(f"/proc/{one.pid}/maps").read_text()
    ]
    assert sorted(heavy) == ["engine-0", "engine-1"]


@linux
def test_the_limits_and_the_metrics_are_those_of_one_service(running, clients, folder):
    before = metric(running, "unicap_requests_total", code="queue_full")
    with held(folder) as pool:
        filling = pool.submit(clients[0].post, "/captions", files=[("image", picture())] * QUEUE)
        wait_until(lambda: metric(running, "unicap_queue_depth") == QUEUE)
        assert_problem(clients[1].post("/caption", content=picture()), 429, "queue_full")
    assert len(filling.result().json()["results"]) == QUEUE
    for client in clients:
        assert (
            f'code="queue_full",route="/caption",transport="rest"}} {before + 1}'
            in client.get("/metrics").text
        )
    assert metric(running, "unicap_batch_size_sum") >= QUEUE
    memory = sum(one.memory_info().rss for one in children(running).values())
    assert metric(running, "process_resident_memory_bytes") > memory


@linux
def test_a_killed_worker_fails_only_its_own_requests_and_is_replaced(running, clients, folder):
    victim, spent = children(running)["worker-0"], metric(running, "process_cpu_seconds_total")
    with held(folder) as pool:
        lost, kept = (pool.submit(client.post, "/caption", content=picture()) for client in clients)
        wait_until(lambda: metric(running, "unicap_queue_depth") == 2)
        victim.kill()
        assert isinstance(lost.exception(30), httpx.TransportError)
        wait_until(lambda: not victim.is_running() and metric(running, "unicap_queue_depth") == 1)
    assert kept.result().is_success
    assert metric(running, "process_cpu_seconds_total") >= spent

    def listens():
        assert post(running).is_success
        worker = children(running).get("worker-0")
        return worker and sum(one.status == "LISTEN" for one in worker.net_connections("tcp")) == 2

    wait_until(listens)


@linux
def test_a_killed_engine_makes_every_worker_not_ready_until_it_is_back(running, clients, folder):
    (folder / "batches").write_text("")
    with held(folder) as pool:
        waiting = pool.submit(clients[0].post, "/captions", files=[("image", picture())] * 2)
        wait_until(lambda: len((folder / "batches").read_text().splitlines()) == 2)
        children(running)["engine-1"].kill()
        for client in clients:
            wait_until(lambda client=client: client.get("/readyz").status_code == 503)
        assert (metric(running, "unicap_ready"), clients[1].get("/healthz").status_code) == (0, 200)
    outcomes = {one.get("error", {}).get("code") for one in waiting.result().json()["results"]}
    assert outcomes == {None, "not_ready"}  # One image was with each engine.
    for client in clients:
        wait_until(lambda client=client: client.get("/readyz").is_success)
        assert [client.post("/caption", content=picture()).status_code for _ in range(4)] == [200] * 4


@linux
def test_a_second_service_cannot_share_the_ports_and_a_failed_load_says_why(running, tmp_path):
    for flags, cause in (
        ([f"--port={running.url.rpartition(':')[2]}"], "--port"),
        ([f"--grpc-port={running.grpc.rpartition(':')[2]}"], "--grpc-port"),
        ([], "no such bundle"),
    ):
        arguments = [
            *command("refuse"),
            "serve",
            "--workers=2",
            "--device=cpu",
            "--port=0",
            "--grpc-port=0",
            *flags,
        ]
        result = subprocess.run(arguments, capture_output=True, text=True, timeout=120, env=ENV, check=False)
        assert (result.returncode, "Traceback" in result.stderr) == (1, False)
        assert cause in result.stderr.splitlines()[-1]


@linux
def test_sigterm_to_every_process_drains_and_leaves_none(running, folder):
    """It ends the service, and so comes last."""
    processes = list(children(running).values())
    with held(folder) as pool:
        posts = [pool.submit(post, running, seed) for seed in range(6)]
        wait_until(lambda: metric(running, "unicap_queue_depth") == 6)
        for process in (running.process, *processes):
            process.terminate()
        wait_until(
            lambda: not any(c.status == "LISTEN" for one in processes for c in one.net_connections("tcp"))
        )
    assert [one.result().status_code for one in posts] == [200] * 6
    assert running.process.wait(60) == 0
    assert not any(one.is_running() for one in processes)


@pytest.mark.parametrize(
    ("given", "gpus", "workers", "devices"),
    [
        ({"threads": 2}, 0, 1, ["auto"]),
        ({"threads": 64}, 0, 1, ["auto"]),
        ({"threads": 2}, 1, 1, ["auto"]),
        ({"threads": 16}, 1, 14, ["cuda:0"]),
        ({"threads": 96}, 1, 24, ["cuda:0"]),
        ({"threads": 4}, 3, 1, ["cuda:0", "cuda:1", "cuda:2"]),
        ({"threads": 16, "device": "cuda:1, cuda:3"}, 4, 12, ["cuda:1", "cuda:3"]),
        ({"threads": 16, "device": "cpu"}, 4, 1, ["cpu"]),
        ({"threads": 16, "device": "cpu", "workers": 3}, 0, 3, ["cpu"]),
    ],
)
def test_the_processes_follow_the_cores_and_the_devices(given, gpus, workers, devices):
    plan = make_plan(Settings(**given), lambda: list(range(gpus)), "linux")
    assert (len(plan.workers), [engine.device for engine in plan.engines]) == (workers, devices)


@pytest.mark.parametrize("system", ["darwin", "win32"])
def test_other_systems_serve_from_one_process_and_say_so(system, caplog):
    plan = make_plan(Settings(workers=4, device="cuda:1,cuda:2"), system=system)
    assert (plan.is_one_process, plan.engines[0].device) == (True, "cuda:1")
    assert "Linux" in caplog.text
