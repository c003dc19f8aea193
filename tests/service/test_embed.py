import base64

import grpc
import pytest

from tests.servers import toy_server
from tests.service.test_grpc import failure
from tests.service.test_rest import assert_problem
from tests.toys import ToyEncoder, ToyTextEncoder, picture, toy_pixels
from unicap.service.rpc import unicap_pb2 as pb

IMAGE = picture()


@pytest.fixture(scope="module")
def running():
    with toy_server() as running:
        yield running


@pytest.fixture
def embed(running):
    with grpc.insecure_channel(running.grpc) as channel:
        send, receive = pb.EmbedRequest.SerializeToString, pb.EmbedResponse.FromString
        yield channel.unary_unary("/unicap.v1.Captioner/Embed", send, receive)


def test_an_image_gets_the_encoders_vector(running, embed):
    expected = pytest.approx(ToyEncoder().encode(toy_pixels(1)).vector[0].tolist(), abs=1e-6)
    as_json = {"image": base64.b64encode(IMAGE).decode()}
    for form in ({"content": IMAGE}, {"files": {"image": IMAGE}}, {"json": as_json}):
        assert running.http.post("/embed", **form).json() == {"vector": expected, "encoder": "toy"}
    assert list(embed(pb.EmbedRequest(image=IMAGE)).vector) == expected


def test_a_text_is_embedded_with_no_prompt(running, embed):
    fields = {"text": "un café"}
    expected = pytest.approx(ToyTextEncoder().encode(["un café"])[0].tolist())
    for form in ({"json": fields}, {"params": fields}, {"files": {"text": (None, "un café")}}):
        assert running.http.post("/embed", **form).json() == {"vector": expected, "encoder": "toy"}
    assert list(embed(pb.EmbedRequest(**fields)).vector) == expected


def test_it_takes_one_image_or_one_text(running, embed):
    for form in ({}, {"json": {}}, {"content": IMAGE, "params": {"text": "a dog"}}):
        assert_problem(running.http.post("/embed", **form), 422, "bad_parameter", "either")
    for text in (" ", "a" * 1001, 3):
        assert running.http.post("/embed", json={"text": text}).json()["fields"][0]["name"] == "text"
    assert_problem(running.http.post("/embed", content=b"%PDF-1.7\n"), 415, "unsupported_image")
    for fields in ({}, {"image": IMAGE, "text": "a dog"}):
        assert failure(embed, pb.EmbedRequest(**fields)) == ("INVALID_ARGUMENT", "bad_parameter")
