import asyncio

import pytest

from service.bulk.backend import Backend, Failure
from service.bulk.listing import Item
from service.bulk.retry import Patience
from service.bulk.scheduler import MAX_BYTES_IN_FLIGHT, caption_each
from service.core.batcher import Batcher
from tests.library.running import caption, library, numbered
from tests.servers import wait_until


@pytest.mark.parametrize(("size", "most"), [(1, 8), (MAX_BYTES_IN_FLIGHT // 3, 3)])
def test_images_and_bytes_in_flight_are_bounded(size, most):
    (path,) = library("a.png")
    item = Item(path, path, size, "", None, 0)
    delivered, ahead = [], []

    def items():
        for taken in range(40):
            ahead.append(taken - len(delivered))
            yield item

    async def refuse(image):
        return Failure("damaged_image", "")

    backend = Backend(refuse, 8, MAX_BYTES_IN_FLIGHT)
    asyncio.run(caption_each(items(), backend, Patience(0), lambda position, *_: delivered.append(position)))
    assert sorted(delivered) == list(range(40))
    assert max(ahead) == most


def test_batches_fill_whatever_the_queue_and_deadline_settings(encoder, monkeypatch):
    submitted, submit = [], Batcher.submit
    monkeypatch.setattr(Batcher, "submit", lambda *call: (submit(*call), submitted.append(1))[0])
    encoder.before = lambda pixels: wait_until(lambda: len(submitted) >= 16)
    monkeypatch.setenv("UNICAP_TIMEOUT", "0.000001")
    monkeypatch.setenv("UNICAP_MAX_QUEUE", "1")
    numbered(16)
    assert caption("photos").exit_code == 0
    assert encoder.batches[1] == 8
