import asyncio
import time

import pytest

from tests.library.running import library, numbered
from unicap.model.api.client import Failure
from unicap.service.bulk.backend import Capacity
from unicap.service.bulk.finding.listing import ImageFile
from unicap.service.bulk.scheduler import MAX_BYTES_IN_FLIGHT, process_each


@pytest.mark.parametrize(("size", "most"), [(1, 8), (MAX_BYTES_IN_FLIGHT // 3, 3)])
def test_images_and_bytes_in_flight_are_bounded(size, most):
    (path,) = library("a.png")
    item = ImageFile(path, path, size, "", None, 0)
    delivered, ahead = [], []

    def items():
        for taken in range(40):
            ahead.append(taken - len(delivered))
            yield (item,)

    async def refuse(item, image):
        return Failure("damaged_image", "")

    capacity = Capacity(8, MAX_BYTES_IN_FLIGHT)
    asyncio.run(process_each(items(), capacity, refuse, lambda position, *_: delivered.append(position)))
    assert sorted(delivered) == list(range(40))
    assert max(ahead) == most


def test_batches_fill_whatever_the_queue_and_deadline_settings(caption, encoder, monkeypatch):
    encoder.before = lambda pixels: time.sleep(0.2)  # Meanwhile the next images gather.
    monkeypatch.setenv("UNICAP_TIMEOUT", "0.000001")
    monkeypatch.setenv("UNICAP_MAX_QUEUE", "1")
    numbered(16)
    assert caption("photos").exit_code == 0
    assert max(encoder.batches) > 1
