"""The exact and half exports, on open_clip's own ViT."""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from onnx import TensorProto

from tests.triton.conftest import TINY
from tests.triton.tensorrt_support import unsupported
from unicap.model.contract.errors import EncoderError
from unicap.model.encoders.export.half_graph import to_half
from unicap.model.encoders.export.towers import trace
from unicap.model.encoders.towers import TextTower, load_clip, load_tokenizer

TOLERANCES = [("exact", 1e-5), ("half", 1e-2)]


def run(path, **inputs):
    return onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"]).run(None, inputs)


def test_describe_clip_finds_the_shapes(tiny_spec):
    assert (tiny_spec.image_size, tiny_spec.resize, tiny_spec.interpolation) == (32, "crop", "bicubic")
    assert (tiny_spec.grid_side, tiny_spec.grid_width, tiny_spec.vector_width) == (4, 32, 24)


@pytest.mark.parametrize(("variant", "tolerance"), TOLERANCES)
@pytest.mark.parametrize("count", [1, 9])
def test_image_graph_agrees_with_open_clip(tiny_spec, tiny_store, tiny_pixels, variant, tolerance, count):
    pixels = tiny_pixels[:count]
    visual = load_clip(tiny_spec.name, None, tiny_store.clip_dir).visual
    visual.output_tokens = True
    image = (torch.tensor(pixels) / 255 - torch.tensor(tiny_spec.mean)) / torch.tensor(tiny_spec.std)
    with torch.no_grad():
        pooled, patches = visual(image.permute(0, 3, 1, 2))

    grid, vector = run(tiny_store.variant(tiny_spec, "image", variant), pixels=pixels)

    np.testing.assert_allclose(grid, patches, atol=tolerance)
    np.testing.assert_allclose(vector, pooled / pooled.norm(dim=1, keepdim=True), atol=tolerance)


@pytest.mark.parametrize(("variant", "tolerance"), TOLERANCES)
@pytest.mark.parametrize("texts", [["a toucan"], ["dog", "two cats on a sofa", "a red bus in the rain"]])
def test_text_graph_agrees_with_open_clip(tiny_spec, tiny_store, variant, tolerance, texts):
    tokens = load_tokenizer(tiny_spec, tiny_store.clip_dir)(texts)
    with torch.no_grad():
        expected = load_clip(tiny_spec.name, None, tiny_store.clip_dir).encode_text(tokens, normalize=True)

    [vector] = run(tiny_store.variant(tiny_spec, "text", variant), tokens=tokens.numpy())

    np.testing.assert_allclose(vector, expected, atol=tolerance)


@pytest.mark.parametrize("tower", ["image", "text"])
def test_half_graph_multiplies_in_fp16_and_normalises_in_fp32(tiny_spec, tiny_store, tower):
    path = tiny_store.variant(tiny_spec, tower, "half")
    onnx.checker.check_model(path, full_check=True)
    graph = onnx.shape_inference.infer_shapes(onnx.load(path), strict_mode=True).graph
    types = {value.name: value.type.tensor_type.elem_type for value in (*graph.value_info, *graph.output)}

    def types_made_by(*kinds):
        return {types[node.output[0]] for node in graph.node if node.op_type in kinds}

    assert types_made_by("MatMul", "Gemm", "Conv") == {TensorProto.FLOAT16}
    assert types_made_by("LayerNormalization", "ReduceL2") == {TensorProto.FLOAT}
    residuals = {node.input[0] for node in graph.node if node.op_type == "LayerNormalization"}
    assert not [node.name for node in graph.node if node.op_type == "Cast" and node.output[0] in residuals]
    assert {types[output.name] for output in graph.output} == {TensorProto.FLOAT}
    read = {name for node in graph.node for name in node.input}
    assert {weight.name for weight in graph.initializer} <= read


@pytest.mark.parametrize("model", ["clip_image", "clip_text"])
def test_tensorrt_supports_every_operator_and_type(tiny_export, model):
    [graph] = (tiny_export / model).glob("*/half.onnx")
    assert unsupported(onnx.load(graph)) == []


def test_tensorrt_supports_a_text_tower_of_siglips_kind():
    import open_clip

    config = open_clip.get_model_config("ViT-B-16-SigLIP")["text_cfg"] | {"width": 24, "layers": 1}
    clip = open_clip.CustomTextCLIP(**TINY | {"text_cfg": config})
    del clip.visual
    exact = trace(TextTower(clip), torch.ones(2, 64, dtype=torch.int64), "tokens", ["vector"])
    assert unsupported(to_half(exact)) == []


def test_the_check_for_tensorrt_finds_bytes_that_go_elsewhere_than_a_cast(tiny_spec, tiny_store):
    assert unsupported(onnx.load(tiny_store.variant(tiny_spec, "image", "exact"))) == ["Shape of UINT8"]


def test_weights_beyond_fp16_stay_in_fp32():
    model = onnx.parser.parse_model(
        """<ir_version: 10, opset_import: ["": 20]>
        product (float[1,1] x) => (float[1,1] y) <float[1,1] w = {100000.0}> { y = MatMul(x, w) }"""
    )
    assert run(to_half(model).SerializeToString(), x=np.ones((1, 1), np.float32))[0].item() == 100000


def test_graphs_name_no_path_of_the_exporting_machine(tiny_spec, tiny_store):
    assert b"towers.py" not in tiny_store.variant(tiny_spec, "image", "exact").read_bytes()


def test_tower_too_large_for_one_file_is_refused():
    with pytest.raises(EncoderError, match="smaller encoder"):
        trace(torch.nn.Linear(2**15, 2**15, device="meta"), torch.zeros(2, 2**15), "x", ["y"])
