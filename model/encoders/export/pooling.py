"""One more output for an image graph: the grid as the decoder reads it, pooled and in fp16."""

import torch
from onnx import ModelProto, TensorProto, helper, numpy_helper

from unicap.model.encoders.features import pool_grid
from unicap.model.encoders.spec import ClipSpec


def add_pooled_grid(model: ModelProto, spec: ClipSpec, side: int, name: str) -> None:
    # Pooling is linear. As a product it also covers sides that do not divide the grid's.
    weights = pool_grid(torch.eye(spec.grid_side**2)[None], side)  # [1, side * side, patches]
    graph = model.graph
    graph.initializer.append(numpy_helper.from_array(weights.numpy(), f"{name}.weights"))
    graph.node.append(helper.make_node("MatMul", [f"{name}.weights", "grid"], [f"{name}.fp32"]))
    graph.node.append(helper.make_node("Cast", [f"{name}.fp32"], [name], to=TensorProto.FLOAT16))
    shape: list[str | int] = ["batch", side**2, spec.grid_width]
    graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT16, shape))
