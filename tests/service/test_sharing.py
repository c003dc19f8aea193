"""The parts that several processes share, tried within one."""

import asyncio
import os
import subprocess
import sys
import threading
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.toys import ToyTextEncoder, toy_pipeline
from unicap.model.runtime.hardware import Hardware
from unicap.service.core.admission import Tally
from unicap.service.core.engine import Engine
from unicap.service.settings import Settings
from unicap.service.workers.ledger import SharedBudget
from unicap.service.workers.link import Link, PixelReader, PixelWriter

linux = pytest.mark.skipif(sys.platform != "linux", reason="several processes need Linux")


@given(st.lists(st.lists(st.binary(max_size=300), min_size=1), max_size=5), st.integers(1, 400))
def test_messages_arrive_whole_and_in_order_however_the_bytes_are_cut(turns, cut):
    wire, received = bytearray(), []

    async def send():
        link = Link(received.append, lambda: None)
        link.connection_made(SimpleNamespace(write=wire.extend, is_closing=bool))
        for turn in turns:
            for item in turn:
                link.send(item)
            await asyncio.sleep(0)
        for start in range(0, len(wire), cut):
            link.data_received(bytes(wire[start : start + cut]))

    asyncio.run(send())
    assert received == [item for turn in turns for item in turn]


@linux
@given(st.lists(st.sampled_from([None, 3, 40]), max_size=30))
def test_pixels_stay_put_until_they_are_released(steps):
    with os.fdopen(os.memfd_create("pixels"), "rb") as file:
        writer, reader, held = PixelWriter(file.fileno()), PixelReader(file.fileno()), []
        for number, side in enumerate(steps):
            if side:
                place = writer.put(np.full((side, side, 3), number, np.uint8))
                held.append((place, reader.view(place), number))
            elif held:
                writer.release(held.pop(0)[0])
            assert all((view == value).all() for _, view, value in held)


@linux
@pytest.mark.parametrize(("held", "blocked", "passing"), [([25] * 4, 25, 90), ([90], 30, 25)])
def test_workers_share_the_memory_for_decoding(tmp_path, held, blocked, passing):
    cells, entered = [0] * 5, threading.Event()
    *others, own = (SharedBudget(100, Tally(cells, column), tmp_path / "lock") for column in range(5))

    def decode():
        with own.reserve(blocked):
            entered.set()

    with ExitStack() as stack:
        for other, amount in zip(others, held, strict=False):
            stack.enter_context(other.reserve(amount))
        (waiting := threading.Thread(target=decode)).start()
        with own.reserve(passing):
            assert not entered.wait(0.1)
    waiting.join(30)
    assert (entered.is_set(), sum(cells)) == (True, 0)


def test_the_batch_and_the_queue_follow_the_device():
    pipeline = toy_pipeline()
    for device, sizes in (("cpu", (8, 64)), ("cuda:0", (128, 512))):
        engine = Engine(Settings(), pipeline, Hardware(torch.device(device), callers=2), ToyTextEncoder)
        assert (engine.max_batch_size, engine.info.queue_size) == sizes


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on open files")
def test_connections_are_fitted_to_the_limit_on_open_files():
    code = """
from resource import *
from unicap.service.ports import affordable_connections
setrlimit(RLIMIT_NOFILE, (256, 1024))
print(affordable_connections(100), affordable_connections(4096), getrlimit(RLIMIT_NOFILE))
"""
    said = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert said == "(100, 100) (672, 224) (1024, 1024)\n"
