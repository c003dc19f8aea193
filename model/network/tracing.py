"""Runs the network's own modules on symbols, and writes what they do as an int8 ONNX graph.

It knows only the operations of a decoder layer. In return it takes a fraction of a second where torch.onnx
takes many, so the graph is made at each start and needs no cache.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from unicap.model.encoders.export.graph import Graph

# Weights and inputs are both unsigned: on x86 without VNNI, signed weights overflow the 16-bit partial sums.
_RANGE, _ZERO = 127.0, np.uint8(128)


@dataclass(frozen=True)
class Symbol:
    """Stands for a tensor. `shape` has None for each size that varies."""

    graph: Graph
    name: str
    shape: tuple[int | None, ...]

    def op(
        self, kind: str, *others: Any, shape: tuple[int | None, ...] | None = None, **attributes: Any
    ) -> Self:
        inputs = (_operand(other) for other in others)
        return replace(
            self, name=self.graph.op(kind, self.name, *inputs, **attributes), shape=shape or self.shape
        )

    @classmethod
    def __torch_function__(
        cls,
        function: Callable[..., Any],
        _: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> "Symbol":
        return _FUNCTIONS[function](*args, **kwargs or {})

    @property
    def dtype(self) -> torch.dtype:
        return torch.float32

    def __add__(self, other: "Symbol") -> Self:
        return self.op("Add", other)

    def __matmul__(self, other: "Symbol") -> Self:
        return self.op("MatMul", other, shape=(*self.shape[:-1], other.shape[-1]))

    def to(self, _: torch.dtype) -> Self:
        return self

    def permute(self, *order: int) -> Self:
        return self.op("Transpose", perm=order, shape=tuple(self.shape[axis] for axis in order))

    def transpose(self, first: int, second: int) -> Self:
        return self.permute(
            *({first: second, second: first}.get(axis, axis) for axis in range(len(self.shape)))
        )

    def unflatten(self, axis: int, sizes: tuple[int, ...]) -> Self:
        """Of the last axis."""
        sizes = np.empty(self.shape[axis] or 0).reshape(sizes).shape
        return self.op("Reshape", [0] * (len(self.shape) - 1) + [*sizes], shape=(*self.shape[:-1], *sizes))

    def flatten(self, start: int) -> Self:
        size = int(np.prod([size or 0 for size in self.shape[start:]]))
        return self.op("Reshape", [0] * start + [size], shape=(*self.shape[:start], size))

    def unbind(self) -> tuple[Self, ...]:
        return tuple(self.op("Gather", index, shape=self.shape[1:]) for index in range(self.shape[0] or 0))

    @cached_property
    def quantized(self) -> tuple[Self, Self]:
        """Bytes and their scales. Each row has its own scale, so that no row depends on its batch."""
        scales = self.op("Abs").op("ReduceMax", [-1]).op("Max", 1e-12)
        return self.op("Div", scales).op("QuantizeLinear", 1 / _RANGE, _ZERO), scales


def _operand(value: Any) -> Any:
    return value.name if isinstance(value, Symbol) else value.detach() if isinstance(value, Tensor) else value


def _linear(x: Symbol, weight: Tensor, bias: Tensor | None = None) -> Symbol:
    steps = weight.abs().amax(dim=1).clamp(min=1e-12) / _RANGE
    matrix, (rows, scales) = (weight / steps[:, None] + int(_ZERO)).round().T.to(torch.uint8), x.quantized
    operands, shape = (matrix, 1 / _RANGE, steps, _ZERO, _ZERO), (*x.shape[:-1], len(weight))
    product = rows.op("MatMulIntegerToFloat", *operands, domain="com.microsoft", shape=shape).op(
        "Mul", scales
    )
    return product if bias is None else product.op("Add", bias)


def _layer_norm(
    x: Symbol, shape: tuple[int], weight: Tensor | None, bias: Tensor | None, eps: float
) -> Symbol:
    affine = (torch.ones(shape),) if weight is None else (weight, bias)
    return x.op("LayerNormalization", *affine, epsilon=eps)


def _attention(query: Symbol, keys: Symbol, values: Symbol, mask: Symbol | None) -> Symbol:
    """`mask` is added to the scores."""
    scale = (query.shape[-1] or 1) ** -0.5
    scores = query.op("FusedMatMul", keys, domain="com.microsoft", transB=1, alpha=scale)
    return (scores if mask is None else scores + mask).op("Softmax") @ values


def _rows(table: Tensor, _: int, index: Symbol) -> Symbol:
    return Symbol(index.graph, index.graph.op("Gather", table.detach(), index.name), (None, *table.shape[1:]))


_FUNCTIONS: dict[Callable[..., Any], Callable[..., Symbol]] = {
    F.linear: _linear,
    F.layer_norm: _layer_norm,
    F.scaled_dot_product_attention: _attention,
    F.relu: lambda x, **_: x.op("Relu"),
    F.gelu: lambda x: x.op("Gelu", domain="com.microsoft"),
    F.dropout: lambda x, **_: x,
    torch.index_select: _rows,
}
