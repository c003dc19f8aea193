"""`context` through the service, with the starter and real photos."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import pytest

from tests.servers import toy_server, wait_until
from unicap.model.bundle.folder import STARTER, load_bundle
from unicap.model.contract.errors import EncoderError
from unicap.model.encoders.local import local_encoder, local_text_encoder
from unicap.model.encoders.store import ClipStore
from unicap.model.inference import Inference
from unicap.model.runtime.hardware import Hardware
from unicap.service.core.engine import Engine
from unicap.service.settings import Settings

PASTA, LOAFERS, PEOPLE = "047.jpg", "091.jpg", "027.jpg"
DISH = "media/recipes/mushroom_zucchini_pasta.jpg"


@pytest.fixture(scope="module")
def serving(shared_data):
    """Starts a service that calls `before` when it loads the text tower, and gives a way to ask it."""
    bundle, hardware = load_bundle(STARTER), Hardware.choose("cpu")
    spec = bundle.manifest.clip
    inference = Inference(bundle, local_encoder(spec, ClipStore(), hardware), hardware)
    tower = cache(lambda: local_text_encoder(spec, ClipStore(), hardware))

    @contextmanager
    def serve(before=tower, timeout=600):
        engine = Engine(Settings(timeout=timeout), inference, hardware, lambda: (before(), tower())[1])
        with toy_server(load=lambda: engine, timeout=600) as running:
            wait_until(lambda: running.http.get("/readyz").is_success)

            def ask(name, **params):
                image = (shared_data / "everyday" / name).read_bytes()
                reply = running.http.post("/caption", content=image, params=params, timeout=600)
                return reply.raise_for_status().json()["caption"]

            yield ask

    return serve


def test_a_context_is_used_only_where_the_picture_supports_it(serving):
    with serving() as ask:
        assert "mushroom zucchini pasta" in ask(PASTA, context=DISH).lower()
        assert "zucchini" not in ask(PASTA, context=DISH, avoid="zucchini")
        for misleading in (DISH, "Golden retriever puppy", "Eiffel Tower"):
            assert ask(LOAFERS, context=misleading) == ask(LOAFERS)
        assert "Lovelace" not in ask(PEOPLE, context="Ada Lovelace\nAda Lovelace forest")


def test_a_cameras_name_or_a_listed_word_loads_no_text_tower(serving):
    loads = []
    with serving(lambda: loads.append(1)) as ask:
        assert ask(LOAFERS, context="IMG_2661") == ask(LOAFERS)
        assert "loafers" in ask(LOAFERS, context="loafers.jpg")
    assert not loads


def test_without_a_text_tower_there_is_a_caption_and_it_is_not_tried_for_each(serving):
    loads = []

    def fail():
        loads.append(1)
        raise EncoderError("No weights.")

    with serving(fail) as ask:
        assert ask(PASTA, context=DISH) == ask(PASTA, context=DISH)
    assert loads == [1]


def test_a_loading_text_tower_holds_up_no_other_request_and_fails_none(serving):
    entered, opened = threading.Event(), threading.Event()

    def stall():
        entered.set()
        opened.wait(120)
        raise EncoderError("Never loaded.")

    with serving(stall, timeout=3) as ask, ThreadPoolExecutor() as pool:
        try:
            waiting = pool.submit(ask, PASTA, context=DISH)
            assert entered.wait(60)
            assert "loafers" in ask(LOAFERS, context="loafers")
            assert waiting.result(60).endswith(".")
        finally:
            opened.set()
