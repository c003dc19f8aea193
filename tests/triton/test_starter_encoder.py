"""The starter's real graphs on the real server."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from tests.triton.server import TritonServer
from unicap.model.contract.errors import EncoderBusyError
from unicap.model.encoders.features import pool_grid
from unicap.model.encoders.onnx_encoder import OnnxImageEncoder, OnnxTextEncoder
from unicap.model.encoders.spec import SIGLIP_SPEC
from unicap.model.encoders.store import ClipStore
from unicap.model.encoders.triton.client import TritonImageEncoder, TritonTextEncoder
from unicap.model.encoders.triton.configs import Serving
from unicap.model.encoders.triton.repository import export_repository


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = TritonServer(tmp_path_factory.mktemp("repository"))
    serving = Serving(cpu_only=True, max_batch_size=2, max_queue_size=2, threads=1, grid_side=7)
    export_repository(server.repository, SIGLIP_SPEC, ClipStore(), serving)
    with server:
        yield server


@pytest.fixture
def encoder(server):
    with closing(TritonImageEncoder(server.url, SIGLIP_SPEC, timeout=60)) as encoder:
        yield encoder


@pytest.fixture(scope="module")
def pixels():
    blocks = np.random.default_rng(0).integers(256, size=(3, 7, 7, 3), dtype=np.uint8)
    return blocks.repeat(32, axis=1).repeat(32, axis=2)


@pytest.fixture(scope="module")
def in_process(pixels):
    return OnnxImageEncoder(SIGLIP_SPEC, ClipStore(), "fast", threads=1).encode(pixels)


def test_image_features_equal_those_in_process(encoder, pixels, in_process):
    features = encoder.encode(pixels)
    np.testing.assert_array_equal(features.grid, in_process.grid)
    np.testing.assert_array_equal(features.vector, in_process.vector)
    assert encoder.runtime == "Triton, ONNX Runtime on CPU, fast"


def test_the_pooled_grid_is_that_in_process_to_half_precision(server, pixels, in_process):
    with closing(TritonImageEncoder(server.url, SIGLIP_SPEC, timeout=60, grid_side=7)) as encoder:
        features = encoder.encode(pixels)
    np.testing.assert_allclose(features.grid, pool_grid(in_process.grid, 7), rtol=1e-3, atol=1e-5)
    np.testing.assert_array_equal(features.vector, in_process.vector)


def test_text_vectors_equal_those_in_process(server):
    texts = ["a toucan", "two dogs on a beach", "more than a batch"]
    with closing(TritonTextEncoder(server.url, SIGLIP_SPEC, timeout=60)) as encoder:
        vectors = encoder.encode(texts)
    np.testing.assert_array_equal(vectors, OnnxTextEncoder(SIGLIP_SPEC, ClipStore(), "fast", 1).encode(texts))


def test_burst_past_the_queue_is_refused_and_the_rest_get_their_own_features(encoder, pixels, in_process):
    encoder.check()
    with ThreadPoolExecutor(24) as pool:
        calls = [(index, pool.submit(encoder.encode, pixels[[index]])) for index in [0, 1, 2] * 8]

    assert {type(call.exception()) for _, call in calls} == {type(None), EncoderBusyError}
    for index, call in calls:
        if call.exception() is None:
            np.testing.assert_array_equal(call.result().vector[0], in_process.vector[index])
    encoder.check()
