"""Text is read in a line of its own. The toy model asks for that only with read_text=always."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from tests.compat.messages import showing
from tests.servers import Gate, toy_server, wait_until
from tests.service.test_grpc import Client
from tests.service.test_rest import assert_problem
from tests.toys import picture
from unicap.model.contract.reply import TextLine
from unicap.model.contract.sight import Sight
from unicap.model.perception.perceiver import Perceiver
from unicap.model.perception.text.reader import TextReader
from unicap.service.core.admission import Limit, Tally
from unicap.service.core.errors import ServiceError
from unicap.service.core.reading import Reading
from unicap.service.core.service import CaptionService
from unicap.service.rpc import unicap_pb2 as pb

IMAGE = picture()
LINE = TextLine("<b>Sign in</b>\r\nİstanbul", (0.0, 0.25, 0.5, 1.0), 0.75)
AS_JSON = [{"text": LINE.text, "box": list(LINE.box), "confidence": 0.75}]
READ = {"read_text": "always", "max_tokens": 4}


def test_every_front_gives_the_lines_that_were_read():
    shapes = []
    with toy_server(read=lambda picture: shapes.append(picture.shape) or (LINE,)) as running:
        http = running.http
        assert (http.post("/caption?read_text=never", content=IMAGE).json()["text"], shapes) == ([], [])
        response = http.post("/caption", params=READ, content=IMAGE)
        assert (response.json()["text"], shapes) == (AS_JSON, [(16, 16, 3)])
        assert "reading;dur=" in response.headers["server-timing"]
        assert running.metric("unicap_stage_seconds_count", stage="reading") == 1
        (line,) = Client(running).caption(pb.CaptionRequest(image=IMAGE, **READ)).text
        assert (line.text, line.box) == (LINE.text, pb.Box(y0=0.25, x1=0.5, y1=1))
        assert http.post("/models/toy", params=READ, content=IMAGE).json()[0]["text"] == AS_JSON
        chat = {"messages": [showing(IMAGE)], **READ}
        assert http.post("/v1/chat/completions", json=chat).json()["unicap"][0]["text"] == AS_JSON
        assert http.post("/v1/chat/completions", json=chat | {"stream": True}).text.count("Sign in") >= 1


def test_pictures_that_wait_to_be_read_are_bounded_and_leave_the_queue_to_photos():
    gate = Gate()
    with (
        toy_server(read=lambda picture: gate(picture) or (LINE,), max_queue=2) as running,
        ThreadPoolExecutor() as pool,
    ):
        try:
            waiting = [pool.submit(running.http.post, "/caption", params=READ, content=IMAGE) for _ in "ab"]
            wait_until(lambda: running.server.service.admission.reading.tally.total == 2)
            assert running.metric("unicap_queue_depth") == 2
            refused = running.http.post("/caption", params=READ, content=IMAGE)
            assert_problem(refused, 429, "queue_full", "read_text=never")
            plain = running.http.post("/captions?max_tokens=4&read_text=never", files=[("image", IMAGE)] * 2)
            assert ["caption" in one for one in plain.json()["results"]] == [True, True]
        finally:
            gate.opened.set()
        assert [one.result().json()["text"] for one in waiting] == [AS_JSON] * 2
        assert running.metric("unicap_queue_depth") == 0


@pytest.mark.parametrize(("timeout", "all_answered"), [(60, True), (6, False)])
def test_32_screenshots_are_answered_or_refused_and_none_times_out(timeout, all_answered):
    def read(picture):
        time.sleep(0 if all_answered else 0.2)
        return (LINE,)

    with toy_server(read=read, timeout=timeout) as running:
        results = running.http.post("/captions", params=READ, files=[("image", IMAGE)] * 32).json()["results"]
    outcomes = {one["error"]["code"] if "error" in one else "ok" for one in results}
    assert outcomes == ({"ok"} if all_answered else {"ok", "queue_full"})


def test_a_picture_behind_unusually_slow_ones_is_refused_before_its_deadline():
    async def decode():
        return None, 0

    async def main():
        gate = Gate()
        reading = Reading(lambda picture: gate(picture) or (LINE,), Limit(Tally(), 9, "Too many."))
        ahead = [asyncio.create_task(reading.read(decode, 60)) for _ in "ab"]
        await asyncio.sleep(0)
        with pytest.raises(ServiceError, match="Too many"):
            await reading.read(decode, 3.8)
        gate.opened.set()
        assert [(await one)[0] for one in [*ahead, reading.read(decode, 60)]] == [(LINE,)] * 3
        reading.close()

    asyncio.run(main())


@pytest.fixture
def seen_as(monkeypatch):
    """Has the toy model want every picture's text, as it would for one of the given kind."""

    def see(kind):
        need = "helps" if kind == "photo" else "needed"
        monkeypatch.setattr(Perceiver, "need_of_text", lambda *_: need)
        monkeypatch.setattr(Perceiver, "facts", lambda *_: None)
        monkeypatch.setattr("unicap.model.inference.Sight", lambda *fields: Sight(*fields[:3], evidence=True))

    return see


@pytest.mark.parametrize(
    ("kind", "read_text", "when_late", "when_full"),
    [("photo", "auto", 200, 200), ("photo", "always", 504, 429), ("screenshot", "auto", 504, 429)],
)
def test_only_a_photo_does_without_text_that_cannot_be_read_in_time(
    seen_as, kind, read_text, when_late, when_full
):
    seen_as(kind)
    gate = Gate()
    with toy_server(read=lambda picture: gate(picture) or (LINE,), timeout=4) as running:

        def ask(read_text):
            return running.http.post("/caption", params=READ | {"read_text": read_text}, content=IMAGE)

        plain, line = ask("never").json()["caption"], running.server.service.admission.reading
        try:
            late = ask(read_text)
            with line.hold(line.most):
                full = ask(read_text)
        finally:
            gate.opened.set()
        assert (late.status_code, full.status_code) == (when_late, when_full)
        for reply in (one.json() for one in (late, full) if one.is_success):
            assert (reply["caption"], reply["text"]) == (plain, [])
        assert running.metric("unicap_queue_depth") == 0


def test_a_failure_of_the_reader_is_that_requests_alone():
    failures = iter([RuntimeError("inside")])

    def read(picture):
        for error in failures:
            raise error
        return ()

    with toy_server(read=read) as running:
        assert_problem(running.http.post("/caption", params=READ, content=IMAGE), 500, "internal")
        assert running.http.post("/caption", params=READ, content=IMAGE).is_success
        assert running.metric("unicap_queue_depth") == 0


def test_detailed_captions_share_the_room_of_costly_work():
    release = threading.Event()
    with (
        toy_server(read=lambda picture: release.wait(60) and (), max_images=1) as running,
        ThreadPoolExecutor() as pool,
    ):
        try:
            first = pool.submit(running.http.post, "/caption", params=READ | {"detailed": 1}, content=IMAGE)
            wait_until(lambda: running.metric("unicap_queue_depth"))
            assert running.http.post("/caption?detailed=true", content=IMAGE).status_code == 429
            assert running.http.post("/caption?max_tokens=4&read_text=never", content=IMAGE).is_success
        finally:
            release.set()
        assert first.result().json()["caption"]


def test_a_server_loads_its_reader_unasked_and_a_failure_to_is_the_first_readers(monkeypatch):
    threads = []

    def load(_):
        threads.append(threading.current_thread())
        raise RuntimeError("inside")

    monkeypatch.setattr(TextReader, "load", load)
    monkeypatch.setattr("tests.servers.CaptionService", partial(CaptionService, loads_reader=True))
    with toy_server() as running:
        wait_until(lambda: threads)
        assert running.http.post("/caption?max_tokens=4", content=IMAGE).is_success
        assert_problem(running.http.post("/caption", params=READ, content=IMAGE), 500, "internal")
    assert threads[0] is threads[1]
