"""Both APIs stand behind the same queue and lifecycle as /caption, and refuse in their own shapes."""

import json
import socket
import threading

import pytest

from tests.compat.messages import showing
from tests.servers import Gate, toy_engine, toy_server, wait_until
from tests.toys import ToyEncoder, picture, toy_pipeline

CHAT = json.dumps({"model": "toy", "messages": [showing(picture())], "stream": True}).encode()


def assert_refusal(response, status, openai_type, cause):
    assert (response.status_code, response.headers["content-type"]) == (status, "application/json")
    error = response.json()["error"]
    if response.url.path.startswith("/v1/"):
        assert (set(error), error["type"]) == ({"message", "type", "param", "code"}, openai_type)
        error = error["message"]
    assert isinstance(error, str)
    assert cause in error


@pytest.mark.parametrize(
    ("path", "body"), [("/v1/chat/completions", CHAT), ("/models/toy", picture())], ids=["openai", "hub"]
)
def test_loading_a_full_queue_and_a_client_that_leaves(path, body):
    loaded, gate = threading.Event(), Gate()
    encoder = ToyEncoder(gate)
    with toy_server(
        encoder, lambda: loaded.wait(30) and toy_engine(toy_pipeline(encoder)), max_queue=1
    ) as run:
        assert_refusal(run.http.post(path, content=body), 503, "server_error", "loading")
        loaded.set()
        wait_until(lambda: run.http.get("/readyz").is_success)
        with socket.create_connection(("127.0.0.1", run.server.port)) as leaving:
            head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
            leaving.sendall(head.encode() + body)
            assert gate.entered.wait(30)
            assert run.metric("unicap_queue_bytes") == len(body)
            refused = run.http.post(path, content=body)
            assert_refusal(refused, 429, "rate_limit_error", "queue is full")
            assert refused.headers["retry-after"] == "1"
        wait_until(lambda: run.metric("unicap_errors_total", code="client_gone"))
        assert run.metric("unicap_queue_depth") == run.metric("unicap_queue_bytes") == 0


def test_unknown_routes_and_methods(running):
    assert_refusal(running.http.post("/v1/embeddings"), 404, "invalid_request_error", "No such route")
    for path in ("/v1/chat/completions", "/models/toy"):
        assert_refusal(running.http.get(path), 405, "invalid_request_error", "POST")


def test_a_models_name_is_not_a_metric_label(running):
    running.http.post("/models/made-up", content=picture())
    labels = {"transport": "rest", "route": "/models/{name}", "code": "not_found"}
    assert wait_until(lambda: running.metric("unicap_requests_total", **labels))
    assert "made-up" not in running.http.get("/metrics").text


def test_the_routes_are_in_the_api_reference(running):
    paths = running.http.get("/openapi.json").json()["paths"]
    assert {"/v1/chat/completions", "/v1/models", "/models/{name}"} <= set(paths)
