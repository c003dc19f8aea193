import asyncio
import os
import socket
import subprocess
import threading
import time
from types import SimpleNamespace

import pytest

from tests.library.running import json_lines, library, numbered
from tests.servers import UNICAP, toy_server
from tests.toys import ToyEncoder, picture
from unicap.model.api.client import Client, Failure, Retry, caption_in_order
from unicap.model.api.pacing import BusyError, Window
from unicap.model.contract.errors import UnicapError
from unicap.model.contract.options import Options


def test_the_key_is_sent_and_a_wrong_one_stops_the_run(caption):
    library("a.png")
    with toy_server(api_key="secret") as server:
        assert caption("photos", "--url", server.url, "--api-key=secret").exit_code == 0
        refused = caption("photos", "--url", server.url, "--api-key=wrong")
    assert refused.exit_code == 2
    assert "--api-key" in refused.stderr


def test_passing_refusals_are_retried(caption, front):
    numbered(3)
    front.statuses = iter([429, 502, 503, 504])
    result = caption("photos", "--url", front.url)
    assert (result.exit_code, len(result.stdout.splitlines())) == (0, 3)


def test_an_image_that_always_breaks_the_server_fails_alone(caption, front):
    numbered(2)
    front.statuses = iter([500] * 3)
    result = caption("photos", "--url", front.url, "--json", "--concurrency=1")
    assert [row.get("code") for row in json_lines(result.stdout)] == ["http_500", None]


def test_fewer_are_sent_at_once_when_the_service_is_late(caption, front):
    crowd = []

    def late_in_a_crowd():
        crowd.append(None)
        time.sleep(0.05)
        late = len(crowd) > 2
        time.sleep(0.05)
        crowd.pop()
        return 504 if late else None

    numbered(16)
    front.refuse = late_in_a_crowd
    assert "16 captioned, 0 already done, 0 failed." in caption("photos", "--url", front.url).stderr


def test_the_window_halves_once_for_a_crowd_and_grows_back():
    async def at_once(window, count, late):
        out, most = set(), []

        async def send(request):
            async with window.place() as size:
                out.add(request)
                await asyncio.sleep(0)
                most.append(len(out))
                out.remove(request)
                if late:
                    window.too_late(request, size)
            window.finished(request)

        await asyncio.gather(*map(send, range(count)))
        return max(most)

    async def sizes():
        window = Window()
        return [await at_once(window, *step) for step in [(8, True), (8, False), (200, False)]]

    first, halved, grown = asyncio.run(sizes())
    assert (first, halved) == (8, 4)
    assert grown > halved


def test_an_image_that_is_late_even_alone_fails_alone(caption, front):
    numbered(2)
    front.statuses = iter([504] * 3)
    result = caption("photos", "--url", front.url, "--json", "--concurrency=1")
    assert [row.get("code") for row in json_lines(result.stdout)] == ["http_504", None]


@pytest.mark.parametrize(
    ("variable", "start"),
    [
        ("ALL_PROXY", "socks5://me:secret"),
        ("all_proxy", "socks://me:secret"),
        ("HTTP_PROXY", "http://me:secret"),
        ("HTTP_PROXY", "http://me:secret/with-a-slash"),
    ],
)
def test_a_proxy_that_is_the_cause_is_named_and_can_be_bypassed(
    caption, server, monkeypatch, variable, start
):
    library("a.png")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv(variable, f"{start}@127.0.0.1:{deaf.getsockname()[1]}")
        result = caption("photos", "--url", server.url)
        assert result.exit_code == 2
        assert "he proxy" in result.stderr
        assert "set NO_PROXY=" in result.stderr
        assert "secret" not in result.stderr
        for exempt in ("127.0.0.1", "*"):
            monkeypatch.setenv("NO_PROXY", exempt)
            assert caption("photos", "--url", server.url).exit_code == 0


def test_a_proxy_that_cannot_reach_the_service_is_named(server, front, monkeypatch):
    front.statuses = iter([503])
    monkeypatch.setenv("http_proxy", front.url)
    with pytest.raises(UnicapError, match="through the proxy: status 503"):
        list(caption_in_order(Client(server.url, None), Options(), [picture()]))


def test_a_caller_with_no_event_loop_gets_its_outcomes_in_order(server, front):
    front.statuses = iter([502])
    options, unread = Options(max_tokens=6), Failure("unreadable", "It is gone.")
    images = [picture(0), b"text", unread, picture(1), picture(2)]
    first, text, passed_on, *rest = caption_in_order(Client(front.url, None, Retry()), options, images, 2)
    assert (text.code, passed_on) == ("unsupported_image", unread)
    assert [reply.caption for reply in (first, *rest)] == [
        server.http.post("/caption?max_tokens=6", content=picture(seed)).json()["caption"]
        for seed in range(3)
    ]


def test_an_answer_to_any_call_renews_the_patience_of_all(monkeypatch):
    retry, clock = Retry(10), SimpleNamespace(now=1)
    monkeypatch.setattr("unicap.model.api.pacing.time", SimpleNamespace(monotonic=lambda: clock.now))

    async def unlucky():
        clock.now += 6
        if clock.now < 30:
            await retry(lambda: asyncio.sleep(0))
        raise BusyError("Full.", 0)

    with pytest.raises(UnicapError, match=r"Gave up after 10 s\. Full\."):
        asyncio.run(retry(unlucky))
    assert clock.now == 37  # The first refusal that is 10 s or more after the last answer, at 25.

    refusals = [BusyError("Full.", 0)]

    async def later():
        if refusals:
            raise refusals.pop()
        return "answered"

    assert asyncio.run(retry(later)) == "answered"  # A client that is kept has all its patience again.


def test_patience_runs_out_on_a_service_that_never_loads(caption, engine_of):
    library("a.png")
    loaded = threading.Event()
    with toy_server(load=lambda: loaded.wait(60) and engine_of(ToyEncoder())) as server:
        result = caption("photos", "--url", server.url, "--patience=0.1")
        loaded.set()
    assert result.exit_code == 2
    assert "Gave up after 0.1 s (--patience). The model is loading." in result.stderr


@pytest.mark.parametrize(
    ("flag", "words"), [("--style=typo", "Choose one of"), ("--prefix=a b c d e f g", "Shorten it")]
)
def test_options_that_the_service_refuses_stop_the_run_and_can_be_corrected(caption, server, flag, words):
    numbered(3)
    result = caption("photos", "--url", server.url, "-o", "out.csv", flag)
    assert (result.exit_code, result.stderr.count(words)) == (2, 1)
    assert caption("photos", "--url", server.url, "-o", "out.csv").exit_code == 0


def test_a_wrong_address_is_explained(caption, server):
    library("a.png")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert "No answer from" in caption("photos", "--url", f"127.0.0.1:{deaf.getsockname()[1]}").stderr
    assert "as unicap does (status 404)" in caption("photos", "--url", f"{server.url}/other").stderr


@pytest.mark.parametrize("helping", [False, True])
def test_torch_is_not_imported(server, helping):
    library("a.png")
    command = [UNICAP, "caption", *(["--help"] if helping else ["photos", "--url", server.url])]
    env = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    imports = subprocess.run(command, env=env, capture_output=True, text=True, check=True).stderr
    modules = {line.split("|")[-1].strip() for line in imports.splitlines()}
    assert "typer" in modules
    assert "torch" not in modules
