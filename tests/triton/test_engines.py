"""build_engines.py against the real server, with the fp16 ONNX graph standing in for TensorRT's plan."""

import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from tests.triton.server import find_tritonserver
from unicap.model.encoders.triton.build_engines import mean_cosine
from unicap.model.encoders.triton.configs import model_version

TRTEXEC = """#!/bin/sh
echo "$@" >> "$0.calls"
cp "${1#--onnx=}" "${2#--saveEngine=}"
"""
TRITONSERVER = """#!/bin/sh
sed -i 's/"tensorrt"/"onnxruntime"/; s/KIND_GPU/KIND_CPU/' "${1#--model-repository=}"/*/config.pbtxt
exec "%s" "$@"
"""


@pytest.fixture
def build(tiny_repository, tmp_path):
    command = [sys.executable, "-I", "-S", tiny_repository / "build_engines.py"]  # No package is in reach.
    for name, script in {"trtexec": TRTEXEC, "tritonserver": TRITONSERVER % find_tritonserver()}.items():
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
        command.append(f"--{name}={tmp_path / name}")
    return lambda: subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)


@pytest.fixture
def image_version(tiny_repository, tiny_spec):
    return tiny_repository / "clip_image" / model_version(tiny_spec)


def test_sound_engine_is_kept_and_a_stale_one_rebuilt(
    build, tiny_repository, tiny_spec, image_version, tmp_path
):
    text_version = tiny_repository / "clip_text" / model_version(tiny_spec)
    shutil.copyfile(text_version / "half.onnx", text_version / "model.plan")
    (image_version / "model.plan").write_bytes(b"built for another GPU")

    result = build()

    assert result.returncode == 0, result.stderr
    assert "clip_text: kept the engine" in result.stdout
    assert (image_version / "model.plan").read_bytes() == (image_version / "half.onnx").read_bytes()
    [call] = (tmp_path / "trtexec.calls").read_text().splitlines()
    assert "--minShapes=pixels:1x32x32x3 --optShapes=pixels:2x32x32x3 --maxShapes=pixels:4x32x32x3" in call


def test_wrong_engine_is_never_installed(build, tiny_repository, image_version):
    model = onnx.load(image_version / "half.onnx")
    weight = max(model.graph.initializer, key=lambda tensor: len(tensor.raw_data))
    weight.CopyFrom(numpy_helper.from_array(-numpy_helper.to_array(weight), weight.name))
    onnx.save(model, image_version / "half.onnx")

    result = build()

    assert result.returncode == 1
    assert "to fp32, below 0.995" in result.stderr
    assert not list(tiny_repository.rglob("*.plan"))


@pytest.mark.parametrize("row", [[np.nan, 1], [np.inf, 1], [0, 0]])
def test_one_row_without_a_direction_counts_as_the_worst(row):
    exact = np.ones((3, 2), np.float32)
    found = np.array([[1, 1], row, [1, 1]], np.float32)
    assert mean_cosine(found.tobytes(), exact.tobytes(), width=2) == -1


def test_failed_build_is_reported(build, tiny_repository, tmp_path):
    (tmp_path / "trtexec").write_text(TRTEXEC + "exit 7\n")
    result = build()
    assert (result.returncode, list(tiny_repository.rglob("*.plan"))) == (1, [])
    assert "trtexec failed with status 7" in result.stderr
