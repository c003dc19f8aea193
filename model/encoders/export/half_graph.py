"""An fp32 graph with its matrix products moved to fp16, for runtimes that take the types as written.

Inputs, outputs, norms and the residual stream stay in fp32.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper, shape_inference
from onnxscript.optimizer import remove_unused_nodes

_PRODUCTS = frozenset({"Conv", "Gemm", "MatMul"})

# These stay in fp16 when their inputs are. Casts between the products would keep attention from fusing.
_FOLLOWERS = frozenset(
    {"Add", "Gather", "Gelu", "Mul", "Relu", "Sigmoid", "Softmax"}
    | {"Reshape", "Slice", "Split", "Squeeze", "Transpose", "Unsqueeze"}
)


def export_half(exact: Path, path: Path) -> None:
    path.write_bytes(to_half(onnx.load(exact)).SerializeToString())


def to_half(exact: ModelProto) -> ModelProto:
    model = shape_inference.infer_shapes(exact)
    _read_bytes_only_to_cast(model.graph)
    rewriter = _Rewriter(model.graph)
    for node in model.graph.node:
        rewriter.add(node)
    del model.graph.node[:]
    model.graph.node.extend(rewriter.nodes)
    model.graph.initializer.extend(rewriter.constants)
    remove_unused_nodes(model)
    return model


def _read_bytes_only_to_cast(graph: GraphProto) -> None:
    """TensorRT lets uint8 into nothing but a cast, and the tracer takes the batch's size from the pixels."""
    for source in graph.input:
        if source.type.tensor_type.elem_type == TensorProto.UINT8:
            readers = [node for node in graph.node if source.name in node.input]
            [cast] = (node for node in readers if node.op_type == "Cast")
            for node in readers:
                if node.op_type == "Shape":
                    node.input[0] = cast.output[0]
            graph.node.remove(cast)
            graph.node.insert(0, cast)


class _Rewriter:
    """Every value keeps its name in fp32 and may gain an fp16 twin. What nothing reads is removed later."""

    def __init__(self, graph: GraphProto) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._weights = {
            tensor.name: tensor for tensor in graph.initializer if tensor.data_type == TensorProto.FLOAT
        }
        self._floats = set(self._weights) | {
            value.name
            for value in (*graph.input, *graph.value_info, *graph.output)
            if value.type.tensor_type.elem_type == TensorProto.FLOAT
        }
        self._residuals = {node.input[0] for node in graph.node if node.op_type == "LayerNormalization"}
        self._twins: dict[str, str] = {}
        self._made_in_half: set[str] = set()

    def add(self, node: NodeProto) -> None:
        copy = NodeProto()
        copy.CopyFrom(node)
        if node.op_type == "Shape" and node.input[0] in self._made_in_half:
            copy.input[0] = self._twins[node.input[0]]
        if not self._runs_in_half(node):
            self.nodes.append(copy)
            return
        copy.input[:] = [self._twin(name) if name in self._floats else name for name in node.input]
        copy.output[:] = [f"{name}.half" for name in node.output]
        self.nodes.append(copy)
        for name, twin in zip(node.output, copy.output, strict=True):
            self._twins[name] = twin
            self._made_in_half.add(name)
            self.nodes.append(helper.make_node("Cast", [twin], [name], to=TensorProto.FLOAT))

    def _runs_in_half(self, node: NodeProto) -> bool:
        floats = [name for name in node.input if name in self._floats]
        computed = {name for name in floats if name not in self._weights}
        if node.op_type in _PRODUCTS:
            wanted = bool(floats)
        else:
            follows = node.op_type in _FOLLOWERS and self._residuals.isdisjoint(node.output)
            wanted = follows and bool(computed) and computed <= self._made_in_half
        return wanted and all(_fits(self._weights[name]) for name in floats if name in self._weights)

    def _twin(self, name: str) -> str:
        if name not in self._twins:
            twin = self._twins[name] = f"{name}.half"
            if name in self._weights:
                array = numpy_helper.to_array(self._weights[name]).astype(np.float16)
                self.constants.append(numpy_helper.from_array(array, twin))
            else:
                self.nodes.append(helper.make_node("Cast", [name], [twin], to=TensorProto.FLOAT16))
        return self._twins[name]


def _fits(weight: TensorProto) -> bool:
    """An attention mask's infinities are the same in either type."""
    size = np.abs(numpy_helper.to_array(weight))
    return bool(np.all((size <= np.finfo(np.float16).max) | np.isinf(size)))
