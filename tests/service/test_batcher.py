import os
import sys
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unicap.service.core.batcher import Batcher


def run_held(items, cancelled=(), max_size=4, error=ValueError):
    """Queues the items behind a first one, then lets them all run. Negative items fail."""
    entered, opened, batches = threading.Event(), threading.Event(), []

    def run(batch):
        entered.set()
        opened.wait(30)
        batches.append(batch)
        if min(batch) < 0:
            raise error
        return [2 * item for item in batch]

    batcher = Batcher(run, 1, max_size, (ConnectionError,))
    batcher.submit(0)
    entered.wait(30)
    futures = [batcher.submit(item) for item in items]
    for at in cancelled:
        futures[at].cancel()
    opened.set()
    batcher.close()
    return futures, batches[1:]


def test_a_free_worker_takes_what_is_waiting_and_skips_what_was_cancelled():
    assert run_held([1, 2, 3, 4, 5, 6], cancelled=[1])[1] == [[1, 3, 4], [5, 6]]


@given(st.lists(st.integers(-2, 9), max_size=12), st.integers(1, 5))
def test_each_item_gets_its_own_result_or_its_own_error(items, max_size):
    futures, batches = run_held(items, max_size=max_size)
    results = [None if future.exception(0) else future.result() for future in futures]
    assert results == [None if item < 0 else 2 * item for item in items]
    assert all(len(batch) <= max_size for batch in batches)


def test_an_outage_is_not_retried_item_by_item():
    futures, batches = run_held([1, -1, 2], error=ConnectionError)
    assert batches == [[1, -1, 2]]
    with pytest.raises(ConnectionError):
        futures[0].result()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a priority for each thread")
def test_workers_give_way_to_the_thread_that_answers_probes():
    before = os.nice(0)
    batcher = Batcher(lambda batch: [os.nice(0)] * len(batch), 2, 1)
    workers = {batcher.submit(item).result(30) for item in range(6)}
    batcher.close()
    assert (workers, os.nice(0)) == ({min(19, before + 10)}, before)
