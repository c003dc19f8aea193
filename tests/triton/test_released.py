"""A gateway and a repository may be upgraded in either order. Version 0.1.0's code comes from git."""

import os
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from model.encoders.onnx_encoder import OnnxImageEncoder
from model.encoders.triton.client import TritonImageEncoder
from model.encoders.triton.configs import Serving
from model.encoders.triton.repository import export_repository
from model.errors import EncoderUnavailableError
from model.features import pool_grid
from tests.triton.server import CHECKOUT, TritonServer, eventually

RELEASE = "e81b142"

# It calls the new repository, then writes one of its own from the same graphs.
RELEASED_PROGRAM = """
import sys
from pathlib import Path
import numpy as np
from model.clip.spec import ClipSpec
from model.triton.client import TritonImageEncoder
from model.triton.configs import Serving
from model.triton.repository import export_repository

url, spec, image_graph, text_graph = sys.argv[1:]
spec = ClipSpec.model_validate_json(spec)
features = TritonImageEncoder(url, spec, 60).encode(np.load("pixels.npy"))
np.savez("features.npz", grid=features.grid, vector=features.vector)

class Store:
    def variant(self, spec, tower, variant):
        return Path(image_graph if tower == "image" else text_graph)

export_repository(Path("repository"), spec, Store(), Serving(cpu_only=True))
"""


@pytest.fixture
def released(tmp_path):
    folder = tmp_path / "released"
    folder.mkdir()
    command = ["git", "archive", RELEASE, "model", ":!model/starter", ":!model/extras"]
    archive = subprocess.run(command, cwd=CHECKOUT, capture_output=True, check=False)
    if archive.returncode:
        pytest.skip(f"needs a clone that has commit {RELEASE}")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return folder


def test_either_gateway_works_with_either_repository(
    released, tiny_repository, tiny_spec, tiny_store, tiny_pixels
):
    expected = OnnxImageEncoder(tiny_spec, tiny_store, "exact", threads=1).encode(tiny_pixels)
    pooled = pool_grid(expected.grid, 3)
    np.save(released / "pixels.npy", tiny_pixels)
    graphs = [tiny_store.variant(tiny_spec, tower, "exact") for tower in ("image", "text")]

    with (
        TritonServer(tiny_repository, "--model-control-mode=explicit", "--load-model=clip_image") as server,
        closing(TritonImageEncoder(server.url, tiny_spec, 60, grid_side=3)) as encoder,
    ):
        grid = encoder.encode(tiny_pixels).grid
        np.testing.assert_allclose(grid, pooled, atol=2e-3)
        np.testing.assert_array_equal(grid, grid.half().float())  # It came in fp16.

        arguments = [server.url, tiny_spec.model_dump_json(exclude={"weights"}), *graphs]
        env = os.environ | {"PYTHONPATH": str(released)}
        subprocess.run(
            [sys.executable, "-c", RELEASED_PROGRAM, *arguments], cwd=released, env=env, check=True
        )
        with np.load(released / "features.npz") as theirs:
            np.testing.assert_allclose(theirs["grid"], expected.grid, atol=1e-5)
            np.testing.assert_allclose(theirs["vector"], expected.vector, atol=1e-5)

        server.restart(released / "repository")
        with closing(TritonImageEncoder(server.url, tiny_spec, 60, grid_side=3)) as fresh:
            eventually(fresh.check, EncoderUnavailableError)
            # `encoder` still believes in the pooled output, as in a rollout when another replica has it.
            for one in (fresh, encoder):
                features = eventually(lambda one=one: one.encode(tiny_pixels), EncoderUnavailableError)
                np.testing.assert_allclose(features.grid, pooled, atol=1e-5)
                np.testing.assert_allclose(features.vector, expected.vector, atol=1e-5)

    assert export_repository(server.repository, tiny_spec, tiny_store, Serving(cpu_only=True, grid_side=3))
    assert "grid_3x3" in (server.repository / "clip_image" / "config.pbtxt").read_text()
