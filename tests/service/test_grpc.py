import subprocess
import sys
import threading
import tracemalloc
from pathlib import Path

import grpc
import pytest
from google.protobuf import descriptor_pb2
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from tests.servers import Gate, toy_server, wait_until
from tests.toys import ToyEncoder, picture
from unicap.model.contract.options import Options
from unicap.service.rpc import unicap_pb2 as pb

IMAGE = picture()
KEY = [("authorization", "Bearer key")]


class Client:
    """Calls the methods as a generated stub does."""

    def __init__(self, running):
        self.channel = channel = grpc.insecure_channel(running.grpc)
        name, send = "/unicap.v1.Captioner/", pb.CaptionRequest.SerializeToString
        self.caption = channel.unary_unary(name + "Caption", send, pb.CaptionResponse.FromString)
        self.stream = channel.stream_stream(name + "CaptionStream", send, pb.CaptionResult.FromString)
        self.model = channel.unary_unary(name + "GetModel", None, pb.Model.FromString)


@pytest.fixture(scope="module")
def running():
    with toy_server(api_key="key", max_image_bytes=6_000_000) as running:
        yield running


def failure(call, *arguments, **keywords):
    with pytest.raises(grpc.RpcError) as caught:
        call(*arguments, **keywords)
    return caught.value.code().name, dict(caught.value.trailing_metadata()).get("unicap-code")


def test_the_generated_code_is_the_protos_and_has_every_option(tmp_path):
    folder, out = Path(pb.__file__).parent, tmp_path / "set"
    protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{folder}", f"-o{out}", "unicap.proto"]
    subprocess.run(protoc, check=True)
    compiled = descriptor_pb2.FileDescriptorSet.FromString(out.read_bytes()).file[0]
    for field in (field for message in compiled.message_type for field in message.field):
        field.ClearField("json_name")
    generated = descriptor_pb2.FileDescriptorProto.FromString(pb.DESCRIPTOR.serialized_pb)
    assert [list(one.field) for one in compiled.message_type] == [
        list(m.field) for m in generated.message_type
    ]
    assert set(pb.CaptionRequest.DESCRIPTOR.fields_by_name) == {"image", "id", *Options.model_fields}


@pytest.mark.parametrize(
    "options", [{}, {"style": "web-collected", "n": 2, "avoid": ["dog"], "temperature": 0.5, "seed": 0}]
)
def test_grpc_answers_as_rest_does(running, options):
    image = IMAGE + bytes(5_000_000)  # Over gRPC's own default limit.
    reply = Client(running).caption(pb.CaptionRequest(image=image, **options), metadata=KEY)
    rest = running.http.post("/caption", params=options, content=image, headers=dict(KEY)).json()
    assert (reply.caption, reply.style, reply.model) == (rest["caption"], rest["style"], "toy")
    assert [one.caption for one in reply.alternatives] == [one["caption"] for one in rest["alternatives"]]
    assert [one.word for one in reply.keywords] == [one["word"] for one in rest["keywords"]]
    assert Client(running).model(b"", metadata=KEY).limits.max_image_bytes == 6_000_000


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, ("INVALID_ARGUMENT", "empty_image")),
        ({"image": b"<html></html>"}, ("INVALID_ARGUMENT", "unsupported_image")),
        ({"image": IMAGE, "beam_size": 0}, ("INVALID_ARGUMENT", "bad_parameter")),
        ({"image": bytes(6_000_001)}, ("RESOURCE_EXHAUSTED", "too_large")),
        ({"image": bytes(7_000_000)}, ("RESOURCE_EXHAUSTED", "too_large")),
    ],
    ids=lambda _: "",
)
def test_errors_follow_the_one_table(running, fields, expected):
    assert failure(Client(running).caption, pb.CaptionRequest(**fields), metadata=KEY) == expected


def test_a_key_guards_every_method_but_health_and_reflection(running):
    client, request = Client(running), pb.CaptionRequest(image=IMAGE)
    for call in (
        lambda: client.caption(request, metadata=[("authorization", "Bearer wrong")]),
        lambda: list(client.stream(iter([request]))),
        lambda: client.model(b""),
    ):
        assert failure(call) == ("UNAUTHENTICATED", "unauthorized")
    health = health_pb2_grpc.HealthStub(client.channel)
    asking = health_pb2.HealthCheckRequest(service="unicap.v1.Captioner")
    wait_until(lambda: health.Check(asking).status == health_pb2.HealthCheckResponse.SERVING)
    found = ProtoReflectionDescriptorDatabase(client.channel).FindFileContainingSymbol("unicap.v1.Captioner")
    assert [method.name for method in found.service[0].method] == [
        "Caption",
        "CaptionStream",
        "GetModel",
        "Score",
        "Embed",
    ]


def test_a_stream_answers_in_order_and_survives_bad_images(running):
    client = Client(running)
    images = [b"" if n % 10 == 3 else picture(n) for n in range(40)]
    requests = [pb.CaptionRequest(image=image, id=str(n), max_tokens=5) for n, image in enumerate(images)]
    results = list(client.stream(iter([*requests, pb.CaptionRequest(), requests[0]]), metadata=KEY))
    assert [result.id for result in results] == [*map(str, range(40)), "", "0"]
    assert [n for n, result in enumerate(results) if result.error.code == "empty_image"] == [
        3,
        13,
        23,
        33,
        40,
    ]
    assert results[39].response.caption == client.caption(requests[39], metadata=KEY).caption


def test_deadlines_and_cancellation_drop_the_work_and_a_full_queue_refuses():
    gate, request = Gate(), pb.CaptionRequest(image=IMAGE)
    encoder = ToyEncoder(gate)
    with toy_server(encoder, max_queue=2) as running:
        client = Client(running)
        first = client.caption.future(request)
        gate.entered.wait(30)
        assert failure(client.caption, request, timeout=0.5)[0] == "DEADLINE_EXCEEDED"
        for start in (lambda: client.caption.future(request), lambda: client.stream(iter([request]))):
            wait_until(lambda: running.metric("unicap_queue_depth") == 1)
            call = start()
            wait_until(lambda: running.metric("unicap_queue_depth") == 2)
            assert failure(client.caption, request) == ("RESOURCE_EXHAUSTED", "queue_full")
            call.cancel()
        wait_until(lambda: running.metric("unicap_queue_depth") == 1)
        gate.opened.set()
        assert first.result().caption
    assert encoder.batches == [1]


def test_a_drain_answers_what_an_open_stream_has_sent():
    gate = Gate()

    def requests():
        yield from (pb.CaptionRequest(image=IMAGE, id=name) for name in "ab")
        finished.wait(30)

    with toy_server(ToyEncoder(gate)) as running:
        finished, client = threading.Event(), Client(running)
        stream = client.stream(requests())
        wait_until(lambda: running.metric("unicap_queue_depth") == 2)
        running.drain()
        wait_until(running.server.service.draining.is_set)
        gate.opened.set()
        assert [next(stream).id, next(stream).id] == ["a", "b"]
        assert failure(next, stream) == ("UNAVAILABLE", "not_ready")
        finished.set()


def test_a_lone_stream_of_large_images_is_slowed_and_not_refused():
    requests = [pb.CaptionRequest(image=IMAGE + bytes(size), max_tokens=2) for size in (2000, 9000, 4000) * 6]
    with toy_server(max_queue_bytes=10_000) as running:
        assert [bool(one.response.caption) for one in Client(running).stream(iter(requests))] == [True] * 18


def test_an_oversized_or_garbled_message_fails_only_its_own_result(running):
    good, large = (pb.CaptionRequest(image=IMAGE + bytes(size), id=str(size)) for size in (0, 7_000_000))
    stream = Client(running).channel.stream_stream("/unicap.v1.Captioner/CaptionStream")
    messages = [good.SerializeToString(), large.SerializeToString(), b"\xff", good.SerializeToString()]
    results = [pb.CaptionResult.FromString(one) for one in stream(iter(messages), metadata=KEY)]
    expected = [("0", ""), ("7000000", "too_large"), ("", "malformed_request"), ("0", "")]
    assert [(one.id, one.error.code) for one in results] == expected


def test_a_cancelled_stream_lets_go_of_its_images():
    gate, request = Gate(), pb.CaptionRequest(image=IMAGE + bytes(8_000_000))
    with toy_server(ToyEncoder(gate)) as running:
        tracemalloc.start()
        try:
            call = Client(running).stream(iter([request] * 6))
            wait_until(lambda: running.metric("unicap_queue_depth") == 6)
            assert tracemalloc.get_traced_memory()[0] > 48_000_000
            call.cancel()
            wait_until(lambda: tracemalloc.get_traced_memory()[0] < 16_000_000, 20)
        finally:
            tracemalloc.stop()
