"""A small notation for writing ONNX graphs by hand."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper
from torch import Tensor

# Seven bits: on x86 without VNNI, full-range int8 weights overflow the 16-bit partial sums.
_WEIGHT_RANGE = 63
_WEIGHT_BYTES = 100_000

ITEM = "item"  # The value that stands for one item of the batch.


@dataclass(frozen=True)
class Port:
    name: str
    kind: int
    shape: tuple[int, ...]  # of one item


class Graph:
    """Collects the nodes and constants that process one item. A value is the name of a node's output."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        return self.multi(kind, 1, *inputs, **attributes)[0]

    def multi(self, kind: str, count: int, *inputs: Any, **attributes: Any) -> list[str]:
        """A node with `count` outputs. Inputs that are not values become constants."""
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        outputs = [f"{kind}_{len(self.nodes)}_{index}" for index in range(count)]
        self.nodes.append(helper.make_node(kind, names, outputs, **attributes))
        return outputs

    def int8_linear(self, x: str, weight: Tensor, bias: Tensor | None = None) -> str:
        """`weight` is [out, in], scaled per output channel; `x` is scaled as a whole when it runs."""
        scale = weight.abs().amax(dim=1).clamp(min=1e-12) / _WEIGHT_RANGE
        quantized = (weight / scale[:, None]).round().T.numpy().astype(np.int8)
        optional = () if bias is None else ("", bias)
        return self.op("DynamicQuantizeMatMul", x, quantized, scale, *optional, domain="com.microsoft")

    def norm(self, x: str, layer: Any) -> str:
        return self.op("LayerNormalization", x, layer.weight, layer.bias, epsilon=layer.eps)

    def attention(self, qkv: str, heads: int, depth: int, bias: str | None = None) -> tuple[str, str, str]:
        """From [n, 3 * width]: the result [n, width], the keys [n, width] and the weights [heads, n, n]."""
        q, keys, v = self.multi("Split", 3, qkv, axis=1, num_outputs=3)

        def split(x: str, order: list[int]) -> str:
            return self.op("Transpose", self.op("Reshape", x, [-1, heads, depth]), perm=order)

        scores = self.op("MatMul", split(self.op("Mul", q, depth**-0.5), [1, 0, 2]), split(keys, [1, 2, 0]))
        weights = self.op("Softmax", scores if bias is None else self.op("Add", scores, bias))
        mixed = self.op("Transpose", self.op("MatMul", weights, split(v, [1, 0, 2])), perm=[1, 0, 2])
        return self.op("Reshape", mixed, [-1, heads * depth]), keys, weights

    def int8_mlp(self, x: str, first: Any, second: Any) -> str:
        hidden = self.op("FastGelu", self.int8_linear(x, first.weight, first.bias), domain="com.microsoft")
        # A few tokens are far larger than the rest here; without a scale each, they would drown them.
        scale = self.op("Max", self.op("ReduceMax", hidden, [1]), 1.0)
        scaled = self.int8_linear(self.op("Div", hidden, scale), second.weight)
        return self.op("Add", self.op("Mul", scaled, scale), second.bias)

    def over_batch(self, source: Port, results: dict[str, Port]) -> ModelProto:
        """A model that runs this graph on each item in turn, so that no result depends on its neighbours."""
        value = helper.make_tensor_value_info
        # ONNX Runtime keeps two more copies of whatever a subgraph holds, so the weights stay outside.
        weights = [tensor for tensor in self.constants if tensor.ByteSize() > _WEIGHT_BYTES]
        body = helper.make_graph(
            self.nodes,
            "one_item",
            [value(ITEM, source.kind, source.shape)],
            [value(name, port.kind, port.shape) for name, port in results.items()],
            [tensor for tensor in self.constants if tensor.ByteSize() <= _WEIGHT_BYTES],
        )
        ports = list(results.values())
        batch = helper.make_graph(
            [helper.make_node("Scan", [source.name], [p.name for p in ports], body=body, num_scan_inputs=1)],
            "batch",
            [value(source.name, source.kind, ["batch", *source.shape])],
            [value(port.name, port.kind, ["batch", *port.shape]) for port in ports],
            weights,
        )
        return as_model(batch)

    def _constant(self, value: Any) -> str:
        array = value.numpy() if isinstance(value, Tensor) else np.asarray(value)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(array, name))
        return name


def as_model(graph: GraphProto) -> ModelProto:
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9)
