"""What TensorRT 10.0's ONNX parser accepts, by docs/operators.md in the onnx-tensorrt repository.

Only the operators that CLIP's towers trace to are here. Look up any other before adding it.
"""

import onnx
from onnx import TensorProto

OPSETS = range(9, 21)

_FLOATS = {TensorProto.FLOAT, TensorProto.FLOAT16}
_NUMBERS = _FLOATS | {TensorProto.INT32, TensorProto.INT64}
_ANY = _NUMBERS | {TensorProto.BOOL}

INPUT_TYPES = {
    **dict.fromkeys("Clip Conv Gemm LayerNormalization MatMul Sigmoid Softmax Sqrt".split(), _FLOATS),
    **dict.fromkeys("Add ArgMax Div Gelu Mul Range ReduceL2 Sub".split(), _NUMBERS),
    **dict.fromkeys("Concat Expand Gather GatherND Identity Reshape Shape Slice Split".split(), _ANY),
    **dict.fromkeys("Squeeze Transpose Unsqueeze Where".split(), _ANY),
    "Cast": _ANY | {TensorProto.UINT8},
}

# The place of the input `axes`, which has to be a constant.
_AXES = {"ReduceL2": 1, "Slice": 3, "Squeeze": 1, "Unsqueeze": 1}


def unsupported(model):
    """A line for each thing in `model` that the parser would refuse."""
    graph = onnx.shape_inference.infer_shapes(model, strict_mode=True).graph
    constants = {tensor.name: tensor.data_type for tensor in graph.initializer}
    values = (*graph.input, *graph.value_info, *graph.output)
    types = {value.name: value.type.tensor_type.elem_type for value in values} | constants
    found = [f"opset {one}" for one in model.opset_import if one.domain or one.version not in OPSETS]
    for node in graph.node:
        kind = node.op_type
        for name in filter(None, node.input):
            if types[name] not in INPUT_TYPES.get(kind, ()):
                found.append(f"{kind} of {TensorProto.DataType.Name(types[name])}")
        if any(types[name] == TensorProto.UINT8 for name in filter(None, node.output)):
            found.append(f"{kind} to UINT8")
        if kind in _AXES and any(name not in constants for name in node.input[_AXES[kind] :][:1] if name):
            found.append(f"{kind} along computed axes")
        if kind == "LayerNormalization" and any(node.output[1:]):
            found.append(f"{kind} with its statistics")
    return found
