"""Runs the network's own modules on symbols, and writes what they do as an int8 ONNX graph.

It knows only the operations of inference. In return it takes a fraction of a second where torch.onnx
takes many, so the graph is made at each start and needs no cache.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from unicap.model.encoders.export.graph import Graph

_BLOCK = 128  # Inputs are rounded in blocks of this many, so that no row depends on its batch.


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

    def __len__(self) -> int:
        return self.shape[0] or 0

    def __add__(self, other: Any) -> Self:
        return self.op("Add", other)

    def __sub__(self, other: Any) -> Self:
        return self.op("Sub", other)

    def __truediv__(self, other: Any) -> Self:
        return self.op("Div", other)

    def __matmul__(self, other: "Symbol") -> Self:
        return self.op("MatMul", other, shape=(*self.shape[:-1], other.shape[-1]))

    def to(self, _: torch.dtype) -> Self:
        return self

    def float(self) -> Self:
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

    def split(self, sizes: list[int], dim: int) -> list[Self]:
        """Of the last axis."""
        names = self.graph.multi("Split", len(sizes), self.name, sizes, axis=dim)
        return [
            replace(self, name=name, shape=(*self.shape[:-1], size))
            for name, size in zip(names, sizes, strict=True)
        ]

    def expand_as(self, other: "Symbol") -> Self:
        return self.op("Expand", other.op("Shape"), shape=other.shape)

    def scatter_add_(self, dim: int, index: "Symbol", source: "Symbol") -> Self:
        return self.op("ScatterElements", index, source, axis=dim, reduction="add")

    def softmax(self, dim: int) -> Self:
        return self.op("Softmax", axis=dim)

    def log_softmax(self, dim: int) -> Self:
        return self.op("LogSoftmax", axis=dim)

    def log(self) -> Self:
        return self.op("Log")


def _operand(value: Any) -> Any:
    return value.name if isinstance(value, Symbol) else value.detach() if isinstance(value, Tensor) else value


def _linear(x: Symbol, weight: Tensor, bias: Tensor | None = None) -> Symbol:
    (outputs, inputs), steps = weight.shape, weight.abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / 127
    blocks = F.pad((weight / steps).round(), (0, -inputs % _BLOCK)).add(128).byte().view(outputs, -1, _BLOCK)
    return x.op(
        "MatMulNBits",
        *(blocks, steps.repeat(1, blocks.shape[1]), *(() if bias is None else ("", "", bias))),
        **{"K": inputs, "N": outputs, "bits": 8, "block_size": _BLOCK, "accuracy_level": 4},
        domain="com.microsoft",
        shape=(*x.shape[:-1], outputs),
    )


def _cat(parts: list[Any], dim: int) -> Symbol:
    first, *others = parts
    sizes, shape = [part.shape[dim] for part in parts], list(first.shape)
    shape[dim] = None if None in sizes else sum(sizes)
    joined: Symbol = first.op("Concat", *others, axis=dim, shape=tuple(shape))
    return joined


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


def _rows(table: Tensor, index: Symbol) -> Symbol:
    name = index.graph.op("Gather", table.detach(), index.name)
    return Symbol(index.graph, name, (*index.shape, *table.shape[1:]))


_FUNCTIONS: dict[Callable[..., Any], Callable[..., Symbol]] = {
    F.linear: _linear,
    F.layer_norm: _layer_norm,
    F.scaled_dot_product_attention: _attention,
    F.relu: lambda x, **_: x.op("Relu"),
    F.gelu: lambda x: x.op("Gelu", domain="com.microsoft"),
    F.dropout: lambda x, **_: x,
    F.embedding: lambda index, table, **_: _rows(table, index),
    torch.index_select: lambda table, _, index: _rows(table, index),
    torch.cat: _cat,
}
