"""What the engine leaves to the workers."""

import pickle
import subprocess
import sys

from tests.toys import toy_pipeline, toy_pixels
from unicap.model.contract.later import Later
from unicap.model.contract.options import Options


def test_it_is_made_once_and_not_before_it_is_looked_at():
    calls = []
    later = Later(lambda count: calls.append(count) or range(count), 3)
    assert calls == []
    assert (len(later), later[-1], later[:2], list(later), later == [0, 1, 2]) == (
        3,
        2,
        (0, 1),
        [0, 1, 2],
        True,
    )
    assert calls == [3]


def test_a_process_with_no_torch_finishes_a_sight_as_the_engine_would():
    options = [Options(n=3, keyword=["Paris"], prefix="A dog"), Options(n=2)]
    sights, _ = toy_pipeline().see(toy_pixels(2), options)
    sent = pickle.dumps(sights)
    assert b"Alternative" not in sent
    code = (
        "import pickle, sys; sys.modules['torch'] = None\n"
        "print(ascii([(one.decoding.beams, one.keywords) for one in pickle.load(sys.stdin.buffer)]))"
    )
    finished = subprocess.check_output([sys.executable, "-c", code], input=sent).decode().strip()
    assert finished == ascii([(one.decoding.beams, one.keywords) for one in sights])
