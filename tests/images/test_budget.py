import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest

from tests.images.pictures import FORMATS, SMALL, encode, photo, png
from unicap.model.contract.errors import DamagedImageError
from unicap.model.images import MemoryBudget, SlowDecode, decode_image


def queue_up(budget, amount, admitted):
    """Start a reservation that has to wait, and return once it is in the queue."""

    def reserve():
        with budget.reserve(amount):
            admitted.append((amount, budget.reserved_bytes))

    before = budget.waiting
    thread = threading.Thread(target=reserve, daemon=True)
    thread.start()
    while budget.waiting == before and thread.is_alive():
        time.sleep(0.001)
    return thread


def test_reservations_that_fit_are_held_together():
    budget = MemoryBudget(100)
    with budget.reserve(60), budget.reserve(40):
        assert budget.reserved_bytes == 100
    assert budget.reserved_bytes == 0


@pytest.mark.parametrize("large", [100, 500])
def test_large_reservations_keep_their_order(large):
    budget, admitted = MemoryBudget(100), []
    with budget.reserve(10):
        threads = [queue_up(budget, amount, admitted) for amount in (large, 26)]
        assert admitted == []
    for thread in threads:
        thread.join()
    assert admitted == [(large, large), (26, 26)]


def test_small_reservations_pass_a_large_one_and_never_hold_it_up():
    budget, admitted = MemoryBudget(100), []
    with ExitStack() as passing:
        with budget.reserve(500):
            waiting = queue_up(budget, 400, admitted)
            passing.enter_context(budget.reserve(20))
            queue_up(budget, 5, admitted).join()
            assert admitted == [(5, 525)]
        waiting.join()
        assert admitted[1:] == [(400, 420)]


def test_the_passing_lane_is_bounded():
    budget, admitted = MemoryBudget(100), []
    with budget.reserve(500):
        with budget.reserve(20):
            waiting = queue_up(budget, 6, admitted)
            assert admitted == []
        waiting.join()
    assert admitted == [(6, 506)]


def test_a_pool_for_quick_decodes_is_never_kept_by_a_slow_one():
    budget = MemoryBudget(2**30)
    with budget.reserve(2**31):
        assert decode_image(encode(photo(), "JPEG"), SMALL, budget=budget.quick_only).any()
        for slow in (png(15_000, 15_000, 8, 2), b"<svg/>"):
            with pytest.raises(SlowDecode):
                decode_image(slow, SMALL, budget=budget.quick_only)


def test_a_decode_waits_for_room():
    budget = MemoryBudget(10**6)
    with ThreadPoolExecutor(1) as pool:
        with budget.reserve(10**6), budget.reserve(budget.small_bytes):
            decoding = pool.submit(decode_image, encode(photo(), "PNG"), SMALL, budget=budget)
            while not (budget.waiting or decoding.done()):
                time.sleep(0.001)
            assert not decoding.done()
        assert decoding.result().shape == (32, 32, 3)


def test_a_failed_decode_gives_its_memory_back():
    budget = MemoryBudget(1)
    with pytest.raises(DamagedImageError):
        decode_image(encode(photo(), "PNG")[:500], SMALL, budget=budget)
    assert budget.reserved_bytes == 0


def test_threads_get_the_pixels_that_one_thread_gets():
    files = [encode(photo(seed=seed), name) for seed, name in enumerate(FORMATS)]
    files.append(files[0][:-40])
    expected = [decode_image(data, SMALL) for data in files]
    budget = MemoryBudget(10**6)
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda data: decode_image(data, SMALL, budget=budget), files * 5))
    assert np.array_equal(results, expected * 5)
    assert (budget.reserved_bytes, budget.waiting) == (0, 0)
