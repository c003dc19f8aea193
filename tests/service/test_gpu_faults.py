"""PyTorch's answers about the cards are made up, and the toy encoder raises CUDA's errors."""

import os
import signal
import socket
from contextlib import suppress

import httpx
import pytest
import torch

from tests.library.running import unicap
from tests.servers import toy_engine, toy_server, unicap_serve, wait_until
from tests.service.test_rest import assert_problem
from tests.service.test_workers import ENV, command, linux, post
from tests.service.toy_service import FATAL
from tests.toys import ToyEncoder, picture, toy_pipeline
from unicap.model.contract.errors import EncoderError
from unicap.model.runtime.hardware import Hardware
from unicap.service.settings import Settings
from unicap.service.workers import plan

BUILT = ["sm_75", "sm_80", "sm_90a", "sm_100", "compute_100"]


@pytest.fixture
def cards(monkeypatch):
    def pretend(*capabilities, available=True, built=BUILT):
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(capabilities))
        monkeypatch.setattr(torch.cuda, "is_available", lambda: available)
        monkeypatch.setattr(torch.cuda, "get_device_capability", capabilities.__getitem__)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: built)

    return pretend


@pytest.mark.parametrize(
    ("capability", "machine", "cause"),
    [
        ((8, 0), {"available": False}, "driver is too old"),
        ((6, 1), {}, "no kernels"),
        ((7, 0), {}, "capability is 7.0"),
        ((12, 0), {"built": ["sm_80", "sm_90"]}, "no kernels"),
    ],
)
def test_auto_says_why_it_takes_the_cpu_and_a_named_gpu_is_an_error(
    cards, caplog, capability, machine, cause
):
    cards(capability, **machine)
    assert not Hardware.choose().on_gpu
    assert cause in caplog.text
    for name in ("cuda", "cuda:0"):
        with pytest.raises(EncoderError, match=f"{cause}.*--device cpu"):
            Hardware.choose(name)


@pytest.mark.parametrize(
    ("capability", "built"),
    [((7, 5), BUILT), ((8, 9), BUILT), ((9, 0), BUILT), ((12, 0), BUILT), ((9, 4), ["gfx942"])],
)
def test_the_first_card_that_can_be_used_is_taken(cards, capability, built):
    cards((6, 1), capability, built=built)
    first = 1 if built is BUILT else 0
    assert [Hardware.choose(name).device.index for name in ("auto", "cuda", "cuda:1")] == [first, first, 1]


def test_a_machine_with_no_gpu_gets_no_warning(cards, caplog):
    cards(available=False)
    assert (Hardware.choose().on_gpu, caplog.text) == (False, "")


@pytest.mark.parametrize(("available", "devices"), [(False, ["auto"]), (True, ["cuda:1"])])
def test_a_server_plans_only_for_the_cards_that_can_be_used(
    tmp_path, monkeypatch, caplog, available, devices
):
    (tmp_path / "torch.py").write_text(
        "__version__ = '2'\nclass cuda:\n"
        f"    device_count, is_available, get_arch_list = lambda: 2, lambda: {available}, lambda: {BUILT}\n"
        "    get_device_capability = [(6, 1), (8, 0)].__getitem__\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(plan.ctypes, "CDLL", lambda name: None)
    made = plan.make_plan(Settings(threads=4), system="linux")
    assert [engine.device for engine in made.engines] == devices
    assert ("no kernels for cuda:0" in caplog.text) == available


@linux
@pytest.mark.parametrize("workers", [1, 2])
def test_an_engine_whose_gpu_fails_is_replaced(tmp_path, workers):
    flags = [f"--workers={workers}", "--device=cpu"]
    with unicap_serve(tmp_path / "log", *flags, env=ENV, command=command("load")) as running:
        wait_until(lambda: '"Ready"' in (tmp_path / "log").read_text())
        assert post(running).is_success
        (tmp_path / "break").touch()
        assert_problem(running.http.post("/caption", content=picture()), 503, "not_ready", "GPU has failed")
        with suppress(httpx.TransportError):  # One process closes its ports for a moment.
            assert running.http.get("/readyz").status_code == 503

        def captions():
            with suppress(httpx.TransportError):
                status = post(running).status_code
                assert status in (200, 503)
                return status == 200

        wait_until(captions, 180)
        socket.create_connection(running.grpc.split(":")).close()
        assert "illegal memory access" in (tmp_path / "log").read_text()
        os.kill(running.process.pid, signal.SIGTERM)
        assert running.process.wait(60) == 0


def failing(message, after=0):
    def before(pixels):
        if len(encoder.batches) > after:
            raise RuntimeError(message)

    return (encoder := ToyEncoder(before))


@pytest.mark.parametrize(
    ("message", "route", "fatal"),
    [
        (FATAL, "/embed", True),
        ("CUDA error: device-side assert triggered", "/score?caption=a+dog", True),
        ("CUDA error: out of memory", "/caption", False),
        ("CUDA out of memory. Tried to allocate 2 GiB", "/caption", False),
    ],
)
def test_any_work_can_find_the_gpu_lost_and_a_lack_of_memory_is_no_loss(message, route, fatal):
    with toy_server(failing(message)) as running:
        statuses = running.http.post(route, content=picture()), running.http.get("/readyz")
        assert [one.status_code for one in statuses] == ([503, 503] if fatal else [500, 200])


def test_a_folder_run_stops_and_the_next_one_goes_on(tmp_path, monkeypatch):
    monkeypatch.setenv("UNICAP_CACHE_DIR", str(tmp_path / "cache"))
    (photos := tmp_path / "photos").mkdir()
    for seed in range(5):
        (photos / f"{seed}.png").write_bytes(picture(seed))
    output = tmp_path / "captions.jsonl"

    def run(encoder):
        flags = ["--output", str(output), "--max-tokens=4", "--concurrency=1"]
        return unicap(lambda _: toy_engine(toy_pipeline(encoder)), "caption", str(photos), *flags)

    stopped = run(failing(FATAL, after=2))
    assert stopped.exit_code != 0
    assert "illegal memory access was encountered). Run the command again" in stopped.stderr
    run(sound := ToyEncoder())
    assert (sum(sound.batches), output.read_text().count('"caption"')) == (3, 5)
    assert '"error"' not in output.read_text()
