import base64
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest

from tests.servers import toy_engine, toy_server, wait_until
from tests.service.test_grpc import failure
from tests.toys import ToyTextEncoder, picture, toy_pipeline
from unicap.model.contract.errors import BundleError
from unicap.model.scoring.metric import SCORER
from unicap.service.rpc import unicap_pb2 as pb
from unicap.service.settings import Settings

IMAGE = picture()
CAPTIONS = ["a dog, running", "un café", "a dog, running", "pizza"]


def post(running, image=IMAGE, **fields):
    return running.http.post("/score", files={"image": image}, data=fields)


@pytest.fixture(scope="module")
def running():
    with toy_server() as running:
        yield running


@pytest.mark.parametrize("references", [[], ["a cat", "a bird"]])
def test_scores_come_in_order_and_are_the_same_in_every_form(running, references):
    texts = {"caption": CAPTIONS, "reference": references}
    reply = post(running, **texts).json()
    assert [one["caption"] for one in reply["scores"]] == CAPTIONS
    assert reply["scores"][3] == post(running, caption="pizza", reference=references).json()["scores"][0]
    assert len({one["score"] for one in reply["scores"]}) > 1
    assert (reply["metric"], reply["encoder"]) == ("RefCLIP-S" if references else "CLIP-S", "toy")
    assert running.http.post("/score", content=IMAGE, params=texts).json() == reply
    assert (
        running.http.post("/score", json={"image": base64.b64encode(IMAGE).decode(), **texts}).json() == reply
    )
    with grpc.insecure_channel(running.grpc) as channel:
        send, receive = pb.ScoreRequest.SerializeToString, pb.ScoreResponse.FromString
        score = channel.unary_unary("/unicap.v1.Captioner/Score", send, receive)
        assert score(pb.ScoreRequest(image=IMAGE, **texts)) == pb.ScoreResponse(**reply)
        assert failure(score, pb.ScoreRequest(image=IMAGE)) == ("INVALID_ARGUMENT", "bad_parameter")


@pytest.mark.parametrize(
    ("image", "fields", "status", "cause"),
    [
        (IMAGE, {}, 422, "caption"),
        (IMAGE, {"caption": " "}, 422, "caption: "),
        (IMAGE, {"caption": ["a"] * 17}, 422, "at most 16"),
        (IMAGE, {"caption": "a", "reference": "b" * 1001}, 422, "1000"),
        (IMAGE, {"caption": "a", "style": "b"}, 422, "style"),
        (b"", {"caption": "a"}, 400, "empty"),
        (b"text", {"caption": "a"}, 415, "image"),
    ],
    ids=lambda _: "",
)
def test_a_bad_request_names_its_cause(running, image, fields, status, cause):
    response = post(running, image, **fields)
    assert response.status_code == status
    assert cause in response.json()["detail"]


def test_the_text_encoder_loads_on_first_use_and_captions_do_not_wait_for_it():
    release = threading.Event()
    with toy_server(timeout=1, texts=lambda: release.wait(60) and ToyTextEncoder()) as running:
        try:
            response = post(running, caption="a dog")
            assert (response.status_code, response.headers["retry-after"]) == (503, "1")
            wait_until(
                lambda: running.http.post("/caption", content=IMAGE, params={"max_tokens": 2}).is_success
            )
            assert not running.engine.info.text_encoder_is_loaded
        finally:
            release.set()
        assert np.isfinite(
            wait_until(lambda: post(running, caption="a dog").json().get("scores"))[0]["score"]
        )


def test_scores_leave_room_in_the_queue_for_captions():
    release = threading.Event()
    with (
        toy_server(max_queue=4, max_images=2, texts=lambda: release.wait(60) and ToyTextEncoder()) as running,
        ThreadPoolExecutor(2) as pool,
    ):
        try:
            held = [pool.submit(post, running, caption="a dog") for _ in range(2)]
            wait_until(lambda: running.metric("unicap_queue_depth") == 2)
            assert post(running, caption="a dog").status_code == 429
            assert running.http.post("/caption?max_tokens=2", content=IMAGE).status_code == 200
        finally:
            release.set()
        assert [one.result().status_code for one in held] == [200, 200]


def test_a_server_stops_without_waiting_for_the_text_encoder_to_load():
    release = threading.Event()
    try:
        with toy_server(timeout=0.5, texts=release.wait) as running:
            before = set(threading.enumerate())
            assert post(running, caption="a dog").status_code == 503
        wait_until(lambda: all(thread.daemon for thread in set(threading.enumerate()) - before))
    finally:
        release.set()


def test_a_score_has_stage_metrics():
    with toy_server() as running:
        timing = post(running, caption="a dog").headers["server-timing"]
        for stage in ("decode", "queue", "encoder", "text_encoder"):
            assert running.metric("unicap_stage_seconds_count", stage=stage) == 1
            assert f"{stage};dur=" in timing
        assert running.metric("unicap_stage_seconds_count", stage="generation") == 0


def test_a_named_scorer_for_another_encoder_is_refused():
    with pytest.raises(BundleError, match="another encoder"):
        toy_engine(toy_pipeline(), settings=Settings(scorer=str(SCORER)))
