"""The client against a real server that comes and goes."""

import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from tritonclient.grpc import InferenceServerClient

from tests.triton.dns import name_server
from tests.triton.server import CHECKOUT, TritonServer, eventually
from unicap.model.contract.errors import EncoderError, EncoderUnavailableError
from unicap.model.encoders.features import pool_grid
from unicap.model.encoders.onnx_encoder import OnnxImageEncoder
from unicap.model.encoders.store import ClipStore
from unicap.model.encoders.triton.client import TritonImageEncoder
from unicap.model.encoders.triton.configs import Serving
from unicap.model.encoders.triton.repository import export_repository


@pytest.fixture
def server(tiny_repository):
    """Not started. It loads the image model alone, and lets a test unload it."""
    server = TritonServer(tiny_repository, "--model-control-mode=explicit", "--load-model=clip_image")
    yield server
    server.kill()


@pytest.fixture
def encoder(server, tiny_spec):
    with closing(TritonImageEncoder(server.url, tiny_spec, timeout=30)) as encoder:
        yield encoder


def reconnect(server, encoder):
    server.start()
    eventually(encoder.check, EncoderUnavailableError)


def test_unavailable_while_down_and_recovers_each_time(server, encoder, tiny_spec, tiny_store, tiny_pixels):
    expected = OnnxImageEncoder(tiny_spec, tiny_store, "exact", threads=1).encode(tiny_pixels)
    for _ in ("before the first start", "after a kill"):
        for call in (encoder.check, lambda: encoder.encode(tiny_pixels)):
            with pytest.raises(EncoderUnavailableError, match=f"Cannot reach Triton at {server.url}"):
                call()
        reconnect(server, encoder)
        features = encoder.encode(tiny_pixels)  # Nine images, in batches of at most four.
        np.testing.assert_allclose(features.grid, expected.grid, atol=1e-5)
        np.testing.assert_allclose(features.vector, expected.vector, atol=1e-5)
        server.kill()


def test_server_that_comes_back_with_another_encoder_is_refused(
    server, encoder, tiny_spec, tiny_store, tiny_pixels
):
    reconnect(server, encoder)
    swapped = tiny_spec.model_copy(update={"weights": "0" * 16})
    with (
        closing(TritonImageEncoder(server.url, swapped, timeout=30)) as of_other_weights,
        pytest.raises(EncoderError, match="serves other weights"),
    ):
        of_other_weights.check()

    class SameShapes(ClipStore):
        def variant(self, spec, tower, variant):
            return tiny_store.variant(tiny_spec, tower, variant)

    other = tiny_spec.model_copy(update={"name": "other-vit"})
    export_repository(server.repository, other, SameShapes(), Serving(cpu_only=True))
    server.restart()

    def encode_once_connected():  # With no `check` since the restart.
        with pytest.raises(EncoderUnavailableError) as caught:
            encoder.encode(tiny_pixels)
        if "serves other-vit" not in str(caught.value):
            raise caught.value

    eventually(encode_once_connected, EncoderUnavailableError)
    with pytest.raises(EncoderError, match=r"serves other-vit .* needs tiny-vit") as caught:
        encoder.check()
    assert caught.type is EncoderError


def test_follows_a_model_that_is_unloaded_and_returns_with_smaller_batches(
    server, encoder, tiny_spec, tiny_store, tiny_pixels
):
    reconnect(server, encoder)
    with InferenceServerClient(server.url) as control:
        control.unload_model("clip_image")
        for call in (encoder.check, lambda: encoder.encode(tiny_pixels)):
            with pytest.raises(EncoderUnavailableError, match="no model clip_image ready"):
                call()
        export_repository(server.repository, tiny_spec, tiny_store, Serving(cpu_only=True, max_batch_size=2))
        control.load_model("clip_image")
    assert len(encoder.encode(tiny_pixels).vector) == 9


def test_follows_a_repository_that_is_replaced_by_one_that_does_not_pool(
    server, tiny_spec, tiny_store, tiny_pixels
):
    pooled = pool_grid(
        OnnxImageEncoder(tiny_spec, tiny_store, "exact", threads=1).encode(tiny_pixels).grid, 3
    )
    with closing(TritonImageEncoder(server.url, tiny_spec, timeout=30, grid_side=3)) as encoder:
        reconnect(server, encoder)
        grid = encoder.encode(tiny_pixels).grid
        np.testing.assert_allclose(grid, pooled, atol=2e-3)
        np.testing.assert_array_equal(grid, grid.half().float())  # It came in fp16.

        export_repository(server.repository, tiny_spec, tiny_store, Serving(cpu_only=True, max_batch_size=2))
        with InferenceServerClient(server.url) as control:
            control.load_model("clip_image")
        with pytest.raises(EncoderUnavailableError, match="Try again"):
            encoder.encode(tiny_pixels)
        np.testing.assert_allclose(encoder.encode(tiny_pixels).grid, pooled, atol=1e-5)


def test_server_that_hangs_is_unavailable(server, tiny_spec, tiny_pixels):
    with closing(TritonImageEncoder(server.url, tiny_spec, timeout=0.5)) as encoder:
        reconnect(server, encoder)
        with server.frozen():
            with pytest.raises(EncoderUnavailableError, match="no answer within"):
                encoder.encode(tiny_pixels)
            with pytest.raises(EncoderUnavailableError):
                encoder.check()
        assert len(eventually(lambda: encoder.encode(tiny_pixels), EncoderUnavailableError).vector) == 9


def test_a_name_is_looked_up_again_at_the_next_check(server, tiny_spec):
    server.start()
    with name_server() as names:
        url = f"dns://127.0.0.1:{names.server_address[1]}/triton.test.:{server.grpc_port}"
        with closing(TritonImageEncoder(url, tiny_spec, timeout=30)) as encoder:
            for _ in range(3):
                with pytest.raises(EncoderUnavailableError, match="Cannot reach Triton"):
                    encoder.check()
            names.has_record = True
            encoder.check()
            assert encoder.runtime == "Triton, ONNX Runtime on CPU, exact"


def test_address_with_a_scheme_is_explained(tiny_spec):
    with pytest.raises(EncoderError, match="HOST:PORT"):
        TritonImageEncoder("http://127.0.0.1:8001", tiny_spec, timeout=1)


def test_client_imports_no_clip_runtime():
    code = "import sys, model.encoders.triton.client; print({'open_clip', 'onnxruntime'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=CHECKOUT, text=True) == "set()\n"
