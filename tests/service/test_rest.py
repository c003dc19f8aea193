import base64
import io
import json
import logging
import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from PIL import ExifTags, Image

from tests.servers import Gate, toy_engine, toy_server, wait_until
from tests.toys import ToyEncoder, picture, toy_pipeline, toy_pixels
from unicap.model.contract.options import Options
from unicap.model.images import MemoryBudget

IMAGE = picture()
TEXT = base64.b64encode(IMAGE).decode()


@pytest.fixture(scope="module")
def http():
    with toy_server(max_image_bytes=100_000, max_pixels=1000, max_images=3) as running:
        yield running.http


def assert_problem(response, status, code, cause=""):
    assert response.headers["content-type"] == "application/problem+json"
    problem = response.json()
    assert (response.status_code, problem["status"], problem["code"]) == (status, status, code)
    assert cause in problem["detail"]


def send_raw(running, length, body):
    connection = socket.create_connection(("127.0.0.1", running.server.port), timeout=30)
    connection.sendall(
        b"POST /caption HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s" % (length, body)
    )
    return connection


def refuses_connections(running):
    with socket.socket() as connection:
        return connection.connect_ex(("127.0.0.1", running.server.port)) != 0


@pytest.mark.parametrize(
    "form",
    [
        {"content": IMAGE},
        {"content": iter([IMAGE[:10], IMAGE[10:]])},
        {"content": IMAGE, "headers": {"content-type": "application/x-www-form-urlencoded"}},
        {"content": IMAGE, "headers": {"content-type": "application/json"}},
        {"content": IMAGE, "headers": {"content-type": "multipart/form-data; boundary=x"}},
        {"files": {"image": ("photo.txt", IMAGE, "text/plain")}},
        {"files": {"file": IMAGE}},
        {"files": {"image": (None, IMAGE)}},
        {"json": {"image": TEXT}},
        {"json": {"image": f"data:image/jpeg;base64,{TEXT}"}},
        {"json": {"image": base64.urlsafe_b64encode(IMAGE).decode().rstrip("=")}},
        {"content": json.dumps({"image": base64.encodebytes(IMAGE).decode()})},
    ],
    ids=lambda form: "",
)
def test_every_input_form_gives_the_models_caption(http, form):
    (expected,), _ = toy_pipeline().caption(toy_pixels(1), [Options()])
    response = http.post("/caption", **form)
    reply = response.json()
    assert (reply["caption"], reply["style"], reply["model"]) == (expected.caption, "human-annotated", "toy")
    assert [keyword["word"] for keyword in reply["keywords"]] == [one.word for one in expected.keywords]
    stages = [part.split(";")[0] for part in response.headers["server-timing"].split(", ")]
    assert stages == ["decode", "queue", "encoder", "keywords", "generation"]


def test_options_mean_the_same_in_the_query_a_form_and_json(http):
    options = {"style": "web-collected", "n": 2, "avoid": ["dog", "cat"], "neutral": True}
    in_query = http.post("/caption", params=options, content=IMAGE).json()
    assert (in_query["style"], len(in_query["alternatives"])) == ("web-collected", 1)
    assert http.post("/caption", data=options, files={"image": IMAGE}).json() == in_query
    assert http.post("/caption", json=options | {"image": TEXT}).json() == in_query


@pytest.mark.parametrize(
    ("form", "status", "code", "cause"),
    [
        ({"content": b""}, 400, "empty_image", ""),
        ({"json": {}}, 400, "empty_image", "field named image"),
        ({"content": IMAGE[:40]}, 400, "damaged_image", ""),
        ({"content": b'{"image": '}, 400, "malformed_request", "JSON"),
        ({"json": [1]}, 400, "malformed_request", "object"),
        ({"json": {"image": "not base64!"}}, 400, "malformed_request", "base64"),
        (
            {"content": b"--x\r\n\r\nhalf", "headers": {"content-type": "multipart/form-data; boundary=x"}},
            400,
            "malformed_request",
            "cut short",
        ),
        ({"content": bytes(100_001)}, 413, "too_large", "100000"),
        ({"content": iter([bytes(60_000)] * 2)}, 413, "too_large", "100000"),
        ({"files": {"image": IMAGE + bytes(100_000)}}, 413, "too_large", ""),
        ({"content": b"%PDF-1.7 and so on"}, 415, "unsupported_image", "PDF"),
        ({"content": IMAGE, "params": {"style": "pirate"}}, 422, "bad_parameter", "web-collected"),
        ({"content": IMAGE, "params": {"beam_size": 99}}, 422, "bad_parameter", "beam_size"),
        ({"content": b'{"image": "AA", "style": "\\ud800"}'}, 422, "bad_parameter", "style"),
        ({"json": {"image": "http://127.0.0.1:9/a.jpg"}}, 422, "bad_parameter", "never fetches"),
        ({"json": {"image": 3}}, 422, "bad_parameter", "string"),
        ({"json": {"image": [TEXT, TEXT]}}, 422, "bad_parameter", "/captions"),
        ({"files": {"photo": IMAGE}}, 422, "bad_parameter", "'photo'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_requests_get_the_documented_error(http, form, status, code, cause):
    assert_problem(http.post("/caption", **form), status, code, cause)


def test_unknown_routes_and_methods_are_problems_too(http):
    assert_problem(http.get("/nothing"), 404, "not_found")
    assert_problem(http.get("/caption"), 405, "method_not_allowed", "POST")


def test_captions_answers_each_image_in_order(http):
    images = [picture(1), b"text", picture(2)]
    results = http.post("/captions", files=[("image", image) for image in images]).json()["results"]
    assert [results[0], results[2]] == [http.post("/caption", content=image).json() for image in images[::2]]
    assert results[1]["error"]["code"] == "unsupported_image"
    assert_problem(http.post("/captions", json={"images": [TEXT] * 4}), 413, "too_large", "3 images")


def test_model_lists_styles_and_limits(http):
    info = http.get("/model").json()
    assert info["styles"] == ["human-annotated", "web-collected"]
    assert (info["limits"]["max_image_bytes"], info["encoder"]["name"]) == (100_000, "toy")


def test_concurrent_requests_share_a_batch_and_a_failure_stays_its_own():
    gate, poison = Gate(), toy_pixels(1, 99)[0]

    def before(pixels):
        gate(pixels)
        if any((image == poison).all() for image in pixels):
            raise RuntimeError("a secret inside")

    encoder = ToyEncoder(before)
    requests = [
        ({"beam_size": 1 + n, "style": ["human-annotated", "web-collected"][n % 2]}, n) for n in range(4)
    ]
    with toy_server(encoder) as running, ThreadPoolExecutor(8) as pool:

        def post(params, seed):
            return running.http.post("/caption", params=params, content=picture(seed))

        def in_one_batch(requests):
            gate.entered.clear(), gate.opened.clear(), encoder.batches.clear()
            queued = running.engine.queued + 1 + len(requests)
            first = pool.submit(post, {}, 50)
            gate.entered.wait(30)
            futures = [pool.submit(post, *request) for request in requests]
            assert running.http.post("/caption", content=b"text").status_code == 415
            wait_until(lambda: running.engine.queued == queued)
            gate.opened.set()
            replies = [future.result() for future in [first, *futures]][1:]
            assert encoder.batches[:2] == [1, len(requests)]
            return replies

        together = [reply.json()["caption"] for reply in in_one_batch(requests)]
        assert together == [post(*request).json()["caption"] for request in requests]
        *healthy, failed = in_one_batch([*requests, ({}, 99)])
        assert [reply.json()["caption"] for reply in healthy] == together
        assert_problem(failed, 500, "internal")
        assert "secret" not in failed.text


def test_a_full_queue_refuses_at_once_and_recovers():
    gate = Gate()
    with (
        toy_server(ToyEncoder(gate), max_queue=2, max_queue_bytes=5000) as running,
        ThreadPoolExecutor() as pool,
    ):
        http = running.http
        accepted = [pool.submit(http.post, "/caption", content=IMAGE + bytes(2000))]
        gate.entered.wait(30)
        assert_problem(http.post("/caption", content=IMAGE + bytes(2000)), 429, "queue_full", "bytes")
        assert_problem(http.post("/caption", content=bytes(5001)), 413, "too_large", "max-queue-bytes")
        assert_problem(http.post("/captions", json={"images": ["AA", "AA"]}), 429, "queue_full")
        accepted.append(pool.submit(http.post, "/caption", content=IMAGE))
        wait_until(lambda: running.metric("unicap_queue_depth") == 2)
        with send_raw(running, 1000, b"") as unsent:
            assert b"429" in (head := unsent.recv(1000))
            assert b"retry-after: 1" in head
        assert http.get("/healthz").is_success
        gate.opened.set()
        assert [future.result().status_code for future in accepted] == [200, 200]
        assert running.metric("unicap_queue_depth") == running.metric("unicap_queue_bytes") == 0


def test_no_work_is_done_past_a_deadline_or_for_a_client_that_has_gone():
    gate = Gate()
    encoder = ToyEncoder(gate)
    with toy_server(encoder, timeout=1.5) as running:
        with send_raw(running, len(IMAGE), IMAGE):
            gate.entered.wait(30)
        with send_raw(running, len(IMAGE), IMAGE):
            wait_until(lambda: running.engine.queued == 2)
        assert_problem(running.http.post("/caption", content=IMAGE), 504, "deadline_exceeded")
        assert running.metric("unicap_errors_total", code="client_gone") == 2
        gate.opened.set()
    assert encoder.batches == [1]


def test_a_stalled_upload_is_timed_out():
    with toy_server(upload_timeout=0.2) as running, send_raw(running, 1000, b"half") as connection:
        assert b"upload_timeout" in connection.makefile("rb").read()
        assert running.metric("unicap_queue_bytes") == 0


def test_a_drain_finishes_queued_requests_and_uploads():
    gate = Gate()
    with toy_server(ToyEncoder(gate)) as running, ThreadPoolExecutor() as pool:
        queued = [pool.submit(running.http.post, "/caption", content=IMAGE) for _ in range(3)]
        with send_raw(running, len(IMAGE), IMAGE[:9]) as uploading:
            wait_until(lambda: running.metric("unicap_queue_bytes") == 3 * len(IMAGE) + 9)
            running.drain()
            wait_until(lambda: refuses_connections(running))
            uploading.sendall(IMAGE[9:])
            gate.opened.set()
            assert uploading.recv(100).startswith(b"HTTP/1.1 200")
        assert [future.result().status_code for future in queued] == [200] * 3


def test_probes_answer_while_the_model_loads():
    loaded = threading.Event()
    with toy_server(load=lambda: loaded.wait(30) and toy_engine(toy_pipeline())) as running:
        assert running.http.get("/healthz").is_success
        for response in (running.http.get("/readyz"), running.http.post("/caption", content=IMAGE)):
            assert_problem(response, 503, "not_ready", "loading")
            assert response.headers["retry-after"] == "1"
        loaded.set()
        assert wait_until(lambda: running.http.get("/readyz").is_success)


def test_keys_guard_the_model_but_not_the_probes_and_stay_out_of_the_log(caplog):
    caplog.set_level(logging.INFO, "unicap")
    with toy_server(api_key="first-key, second-key") as running:

        def post(header):
            return running.http.post("/caption", content=IMAGE, headers={"authorization": header})

        for header in ("", "Bearer", "Bearer first", "Basic first-key", "Bearer clé".encode()):
            assert_problem(post(header), 401, "unauthorized")
        assert post("Bearer first-key").is_success
        assert post("bearer second-key").is_success
        assert running.http.get("/model").headers["www-authenticate"] == "Bearer"
        assert running.http.post("/captions", content=IMAGE).status_code == 401
        for path in ("/healthz", "/readyz", "/metrics", "/docs", "/openapi.json"):
            assert running.http.get(path).is_success
    logged = [record.fields for record in caplog.records if record.name == "unicap.requests"]
    assert [fields["code"] for fields in logged].count("unauthorized") == 7
    assert "-key" not in str(logged)


def test_cors_is_off_unless_set(http):
    origin = {"origin": "https://app.example"}
    assert "access-control-allow-origin" not in http.get("/model", headers=origin).headers
    with toy_server(cors_origins="https://app.example", api_key="key") as running:
        asking = {"access-control-request-method": "POST", "access-control-request-headers": "authorization"}
        for response in (
            running.http.options("/caption", headers=origin | asking),
            running.http.get("/model", headers=origin),
        ):
            assert response.headers["access-control-allow-origin"] == "https://app.example"


def test_a_plain_request_id_is_kept_and_any_other_is_replaced(http):
    assert http.get("/nothing", headers={"x-request-id": "abc-1"}).headers["x-request-id"] == "abc-1"
    assert http.get("/model", headers={"x-request-id": '"a" <b>'}).headers["x-request-id"].isalnum()


def test_requests_cannot_add_metric_labels(http):
    http.get("/made-up-path"), http.post("/caption?style=made-up", content=IMAGE)
    http.post("/caption", content=IMAGE)
    text = http.get("/metrics").text
    assert "made-up" not in text
    assert 'unicap_requests_total{code="ok",route="/caption",transport="rest"}' in text
    assert 'unicap_stage_seconds_count{stage="generation"}' in text


def test_a_problem_names_each_option_at_fault(http):
    problem = http.post("/caption?beam_size=99&read_text=maybe", content=IMAGE).json()
    assert [(one["name"], bool(one["detail"])) for one in problem["fields"]] == [
        ("beam_size", True),
        ("read_text", True),
    ]
    assert http.post("/caption", content=b'{"image": "AA", "\\ud800": 1}').status_code == 422
    assert "fields" not in http.post("/caption", content=b"").json()


def test_a_preview_is_an_upright_jpeg_in_the_pictures_shape():
    turned = Image.Exif()
    turned[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (2048, 512), "red").save(file := io.BytesIO(), "PNG", exif=turned)
    with toy_server() as running:
        response = running.http.post("/preview", content=file.getvalue())
        assert_problem(running.http.post("/preview", content=IMAGE[:40]), 400, "damaged_image")
    preview = Image.open(io.BytesIO(response.content))
    assert (response.headers["content-type"], preview.format) == ("image/jpeg", "JPEG")
    assert preview.size == (256, 1024)


def test_probes_answer_head(http):
    assert [http.head(path).status_code for path in ("/healthz", "/readyz")] == [200, 200]


@pytest.mark.parametrize("sent", ["", "/ai/unicap"], ids=["stripped", "kept"])
def test_everything_works_under_a_prefix_and_the_reference_needs_no_other_host(sent):
    with toy_server(root_path="/ai/unicap/") as running:
        http = running.http
        assert http.post(f"{sent}/caption?max_tokens=2", content=IMAGE).is_success
        assert http.get(f"{sent}/").is_success
        assert http.post(f"{sent}/v1/chat/completions", json={}).json()["error"]["code"] == "bad_parameter"
        assert http.get(f"{sent}/openapi.json").json()["servers"] == [{"url": "/ai/unicap"}]
        links = re.findall(r"""(?:src=|href=|url: )["'](.*?)["']""", http.get(f"{sent}/docs").text)
        assert len(links) == 4
        for link in links:
            assert link.startswith("/ai/unicap/")
            assert http.get(sent + link.removeprefix("/ai/unicap")).is_success
        assert http.get("/ai/unicap", follow_redirects=True).url.path == "/ai/unicap/"


def test_ordinary_photos_pass_huge_ones_that_wait_for_memory():
    budget = MemoryBudget(8_000_000)
    Image.new("RGB", (1500, 1500)).save(huge := io.BytesIO(), "PNG")
    with toy_server(budget=budget, threads=1) as running, ThreadPoolExecutor(6) as pool:
        post = partial(running.http.post, "/caption?max_tokens=2")
        with budget.reserve(budget.max_bytes):
            waiting = [pool.submit(post, content=huge.getvalue()) for _ in range(6)]
            wait_until(lambda: budget.waiting == 6)
            assert post(content=IMAGE).is_success
        assert all(one.result().is_success for one in waiting)
