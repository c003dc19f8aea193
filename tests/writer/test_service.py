"""The real service with a toy model, and a stand-in for the large one."""

import base64
import io
import socket
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from PIL import Image

import unicap
from tests.compat.messages import showing
from tests.servers import Gate, toy_server, wait_until
from tests.service.test_grpc import Client
from tests.toys import picture
from tests.writer.stand_in import CAPTION, GERMAN, STALL, refused, said, stand_in
from unicap.model import pipeline
from unicap.model.contract.errors import EncoderError, OptionError, UnicapError
from unicap.model.contract.reply import TextLine
from unicap.service.core.service import CaptionService
from unicap.service.rpc import unicap_pb2 as pb
from unicap.service.settings import ModelSettings

IMAGE = picture()
LINES = (TextLine("Heron Pond", (0, 0, 1, 0.1), 0.99), TextLine("PIN: 48213", (0, 0.9, 1, 1), 0.99))
INVENTED = 'A sign reads "Duck Lake".'


def serving(big, **settings):
    return toy_server(read=lambda _: LINES, **big.settings | settings)


@pytest.fixture(scope="module")
def running(large_model):
    with serving(large_model, writer_api_key="sesame") as running:
        yield running


@pytest.fixture(autouse=True)
def judged(monkeypatch):
    """A toy's doubt and scores are random, so each test sets them."""
    judged, usual = SimpleNamespace(doubtful=True, scores=[2, 0]), pipeline._is_doubtful

    async def rated(self, timings, vector, captions):
        if not judged.scores:
            raise EncoderError("No text encoder.")
        return judged.scores[: len(captions)]

    monkeypatch.setattr(pipeline, "_is_doubtful", lambda one: judged.doubtful if one.decoded else usual(one))
    monkeypatch.setattr(CaptionService, "_rated", rated)
    return judged


def post(running, image=IMAGE, **options):
    return running.http.post("/caption", params=options, content=image)


def ask(running, **options):
    reply = post(running, **options).json()
    return reply["written_by"], reply.get("writer_outcome"), reply["review"]


def test_only_doubtful_pictures_are_sent_unless_the_request_says_otherwise(running, big, judged):
    assert ask(running, writer="never") == ask(running, style="web-collected") == ("fast", None, True)
    judged.doubtful = False
    assert (ask(running), big.bodies) == (("fast", None, False), [])
    assert ask(running, writer="always") == ask(running, detailed=True) == ("writer", "kept", False)
    assert "paragraph" in big.prompts[1]
    judged.doubtful = True
    fast, reply = post(running, writer="never").json(), post(running, n=2).json()
    assert (reply["caption"], reply["alternatives"][0]["caption"]) == (CAPTION, fast["caption"])


def test_the_scorer_chooses_and_marks(running, big, judged):
    for judged.scores in ([0.85, 0.9], [0.3, 0.1]):
        assert ask(running) == ("fast", "outscored", True)
    assert ask(running, writer="always") == ("writer", "kept", True)
    judged.scores = None
    assert ask(running) == ("writer", "kept", True)


def test_what_is_sent(running, big):
    exif = Image.Exif()
    exif[270], exif[274] = "Our home address", 6
    Image.new("RGB", (3000, 1500), "red").save(file := io.BytesIO(), "JPEG", exif=exif, comment="Private")
    assert post(running, file.getvalue(), context="The park").is_success
    ((body,), (prompt,)) = big.bodies, big.prompts
    jpeg = base64.b64decode(body["messages"][0]["content"][0]["image_url"]["url"].partition(",")[2])
    sent = Image.open(io.BytesIO(jpeg))
    assert (sent.size, [name for name, _ in sent.applist]) == ((512, 1024), ["APP0"])
    assert ("Heron Pond" in prompt, "The park" in prompt, "48213" in prompt) == (True, True, False)
    assert (body["reasoning_effort"], body["chat_template_kwargs"]) == ("none", {"enable_thinking": False})
    assert (body["model"], big.headers["Authorization"]) == ("big", "Bearer sesame")
    assert post(running, writer_url=big.url).status_code == 422


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (INVENTED, "quotation"),
        (said(None), "empty"),
        (said("", "length", reasoning="It may be a heron, or"), "empty"),  # Ollama and vLLM.
        (said("", "length", reasoning_content="It may be a heron, or"), "empty"),  # llama.cpp
        (said("<think>It may be a heron, or", "length"), "empty"),
        (said("A heron. It", "length"), "cut_short"),
    ],
)
def test_a_flawed_answer_is_sent_back_once(running, big, answer, reason):
    before = running.metric("unicap_writer_rejected_total", reason=reason)
    big.script += [answer, f"A heron, I think.</think>\n\n{CAPTION}", answer, answer]
    assert post(running).json()["caption"] == CAPTION
    assert big.prompts[1] != big.prompts[0]
    assert (ask(running), len(big.bodies)) == (("fast", "rejected", True), 4)
    assert running.metric("unicap_writer_rejected_total", reason=reason) == before + 3


@pytest.mark.parametrize(
    ("answer", "tries", "status"),
    [
        (refused(429, Retry_After="0"), 3, 503),
        (refused(429, Retry_After="3600"), 1, 503),
        (refused(503, "Loading model", Retry_After="0"), 3, 503),
        (refused(500, "image input is not supported, sesame"), 1, 502),
        (refused(401), 1, 502),
        (refused(404, "model 'big' not found"), 1, 502),
        ((200, {"choices": []}), 1, 502),
        ((200, "<html>"), 1, 502),
    ],
)
def test_a_failing_writer_leaves_the_fast_caption_or_else_an_error(
    running, big, judged, answer, tries, status
):
    big.usual, judged.doubtful = answer, False
    assert (ask(running, writer="always"), len(big.bodies)) == (("fast", "failed", True), tries)
    for options in ({"language": "de"}, {"instructions": "Booru tags."}):
        response = post(running, **options)
        assert (response.status_code, "sesame" in response.text) == (status, False)
    assert running.http.get("/readyz").is_success
    big.reset()
    assert ask(running, instructions="Anything.")[0] == ask(running, writer="always")[0] == "writer"


def test_a_dead_writer():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}/v1"
        with toy_server(read=lambda _: (), writer_url=url, writer_model="big") as running:
            assert ask(running) == ("fast", "failed", True)
            assert "--writer-url" in post(running, language="de").json()["detail"]


def test_a_picture_goes_to_no_proxy_and_follows_no_redirect(big, monkeypatch):
    with stand_in() as other:
        monkeypatch.setenv("OPENAI_API_KEY", "secret")
        with serving(big) as running:
            for name in ("no_proxy", "NO_PROXY"):
                monkeypatch.delenv(name, raising=False)
            monkeypatch.setenv("http_proxy", other.url.removesuffix("/v1"))
            client = running.server.service._writing.client
            client._sdk = client._connect()
            big.script += [refused(307, Location=f"{other.url}/chat/completions")]
            assert [ask(running)[1] for _ in range(2)] == ["failed", "kept"]
        assert (other.bodies, "secret" in str(big.headers)) == ([], False)


def test_fields_that_a_hosted_api_refuses_are_left_out_from_then_on(big):
    big.script += [
        refused(400, "Unrecognized request arguments supplied: chat_template_kwargs, reasoning_effort"),
        refused(400, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."),
    ]
    with serving(big) as running:
        assert [ask(running)[1] for _ in range(2)] == ["kept", "kept"]
    assert len(big.bodies) == 4
    assert big.bodies[-1].keys() == {"model", "messages", "temperature", "max_completion_tokens"}


def test_those_that_wait_for_the_writer_are_bounded_and_take_no_room_from_others(big):
    big.usual = STALL
    limits = {"max_queue": 1, "writer_queue": 3, "writer_concurrency": 2}
    with serving(big, **limits) as running, ThreadPoolExecutor() as pool:
        waiting = []
        for count in (1, 2, 3):
            waiting.append(pool.submit(ask, running, detailed=True))
            wait_until(lambda count=count: running.metric("unicap_writer_queue_depth") == count)
        assert ask(running, writer="never", detailed=True, read_text="always") == ("fast", None, True)
        assert ask(running) == ("fast", "failed", True)
        assert post(running, language="de").status_code == 429
        wait_until(lambda: len(big.bodies) == 2)
        big.released.set()
        assert [one.result()[0] for one in waiting] == ["writer"] * 3
        assert running.metric("unicap_writer_queue_depth") == running.metric("unicap_queue_depth") == 0
        assert running.metric("unicap_writer_failed_total", reason="full") == 2
        assert running.metric("unicap_writer_sent_total") == 3
        assert running.metric("unicap_stage_seconds_count", stage="writer") == 3
        assert running.metric("unicap_writer_tokens_total", kind="completion") == 21


def test_a_stalled_writer_is_given_up_on_and_then_left_to_rest(big):
    big.usual = STALL
    with serving(big, writer_timeout=2) as running, ThreadPoolExecutor() as pool:
        waiting = []
        for count in (1, 2, 3):  # In turn: with so little time, the reader would turn a second picture away.
            waiting.append(pool.submit(ask, running))
            wait_until(lambda count=count: len(big.bodies) == count or waiting[-1].done())
        assert [one.result() for one in waiting] == [("fast", "failed", True)] * 3
        assert ask(running) == ("fast", "failed", True)
        assert running.metric("unicap_writer_failed_total", reason="timeout") == 3
        assert post(running, language="de").json()["code"] == "writer_unavailable"


def test_a_service_that_is_stopping_answers_with_the_fast_caption(big):
    big.usual = STALL
    with serving(big, drain_timeout=4) as running, ThreadPoolExecutor() as pool:
        waiting = pool.submit(ask, running)
        wait_until(lambda: big.bodies)
        running.drain()
        assert waiting.result() == ("fast", "failed", True)


def test_another_language_on_every_front_and_never_english_in_its_place(running, big):
    big.usual = GERMAN
    reply = post(running, language="de-at", n=3).json()
    assert (reply["caption"], reply["language"], reply["alternatives"]) == (GERMAN, "de-AT", [])
    assert "German (Austria)" in big.prompts[0]
    answer = Client(running).caption(pb.CaptionRequest(image=IMAGE, language="de"))
    assert (answer.caption, answer.written_by, answer.language) == (GERMAN, "writer", "de")
    assert Client(running).model(b"").writer == "big"
    assert running.http.post("/models/toy?language=de", content=IMAGE).json()[0]["generated_text"] == GERMAN
    big.reset()
    with unicap.Client(running.url) as client, pytest.raises(UnicapError, match="language, then language"):
        client.caption(IMAGE, language="de")
    assert len(big.bodies) == 2


def test_a_chats_text_is_followed_only_with_always(running, big):
    chat = {"messages": [{"role": "system", "content": "Be dry."}, showing(IMAGE)]}
    for more in ({}, {"writer": "always"}):
        reply = running.http.post("/v1/chat/completions", json=chat | more).json()
        assert reply["choices"][0]["message"]["content"] == CAPTION
        assert reply["unicap"][0]["written_by"] == "writer"
    assert ["Be dry.\nDescribe this." in prompt for prompt in big.prompts] == [False, True]


def test_what_no_writer_may_do_is_refused(running, big):
    for options in ({"writer": "never"}, {"region": "0,0,1,1"}):
        assert post(running, language="de", **options).json()["fields"][0]["name"] == "language"
    assert "No language" in post(running, language="qq").json()["detail"]
    with toy_server() as plain, unicap.Client(plain.url) as client:
        for options in ({"language": "de"}, {"instructions": "Rhyme."}, {"writer": "always"}):
            assert "--writer-url" in post(plain, **options).json()["detail"]
            with pytest.raises(OptionError, match="--writer-url"):
                client.caption(IMAGE, **options)
        assert ask(plain, language="en-GB", writer="never", instructions=" ") == ("fast", None, True)
        chat = {"input": [showing(IMAGE)], "instructions": "You are helpful."}
        assert plain.http.post("/v1/responses", json=chat).is_success


@pytest.mark.parametrize(
    "settings",
    [
        {"writer_url": "http://127.0.0.1/v1"},
        {"writer_model": "big"},
        {"writer_url": "ftp://x", "writer_model": "b"},
    ],
)
def test_half_a_writer_is_refused(settings):
    with pytest.raises(ValueError, match="writer_"):
        ModelSettings(**settings)


def test_reading_for_the_writer_holds_up_no_other_reading(big):
    gate = Gate()

    def read(_):
        if not gate.entered.is_set():
            gate(None)
        return LINES

    with toy_server(read=read, **big.settings) as running, ThreadPoolExecutor() as pool:
        waiting = pool.submit(ask, running)
        assert gate.entered.wait(30)
        assert post(running, writer="never", read_text="always").json()["text"][0]["text"] == "Heron Pond"
        gate.opened.set()
        assert waiting.result()[0] == "writer"
