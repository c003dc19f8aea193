"""A CPU's decoding step: the decoder's layers and its word scores as one int8 graph on ONNX Runtime.

Rounding to int8 would blow the last bit of a sum up into another caption. So whatever comes before it is
computed alike in any batch: each image starts alone, and each row is scaled by itself.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import onnxruntime
import torch
import torch.nn.functional as F
from onnx import TensorProto, ValueInfoProto, helper
from torch import Tensor

from unicap.model.contract.arrays import Floats
from unicap.model.encoders.export.graph import Graph, as_model
from unicap.model.network.captioner import Captioner
from unicap.model.network.layers import CacheWrite
from unicap.model.network.prompt import Prompt
from unicap.model.network.tracing import Symbol
from unicap.model.text.tokenizer import END

_HIDDEN = -1e30  # Added to the attention scores of slots that a beam does not see.


@dataclass
class _KeysValues:
    """Stands for [2, B, H, slots, D / H], held as two tensors so that no step has to split them."""

    halves: tuple[Symbol, ...]

    def to(self, _: torch.dtype) -> Self:
        return self

    def unbind(self) -> tuple[Symbol, ...]:
        return self.halves

    def index_copy_(self, axis: int, _: object, new: Symbol) -> Self:
        """A step's slots come after all the others."""
        pairs = zip(self.halves, new.unbind(), strict=True)
        self.halves = tuple(old.op("Concat", added, axis=axis - 1) for old, added in pairs)
        return self


class QuantizedLayers:
    """Made once for a network, before its matrices are packed. Several threads may run it at once."""

    def __init__(self, network: Captioner) -> None:
        config, graph = network.config, Graph()
        ports: list[ValueInfoProto] = []

        def port(*shape: int | None, kind: int = TensorProto.FLOAT) -> Any:
            ports.append(helper.make_tensor_value_info(f"input_{len(ports)}", kind, shape))
            return Symbol(graph, ports[-1].name, shape)

        def keys_values() -> Any:
            return _KeysValues(
                tuple(port(None, config.heads, None, config.width // config.heads) for _ in "kv")
            )

        x, mask, styles = (
            port(None, None, config.width),
            port(None, 1, None, None),
            port(None, kind=TensorProto.INT64),
        )
        images, caches = ([keys_values() for _ in network.layers] for _ in range(2))
        with torch.no_grad():
            for layer, image, cache in zip(network.layers, images, caches, strict=True):
                x = layer(x, mask, image, styles, None, CacheWrite(cache, torch.empty(0)))
            hidden = network.norm(x)
            results: list[Any] = [
                hidden,
                network.word_logits(hidden),
                *(half for one in caches for half in one.halves),
            ]
        outputs = [helper.make_tensor_value_info(result.name, TensorProto.FLOAT, None) for result in results]
        model = as_model(helper.make_graph(graph.nodes, "decoder", ports, outputs, graph.constants))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = options.enable_cpu_mem_arena = False  # Every step has new shapes.
        self._session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"]
        )
        self._names = [one.name for one in ports]

    def __call__(
        self, x: Tensor, visible: Tensor, styles: Tensor, image: list[Floats], cache: list[Floats]
    ) -> tuple[Tensor, Tensor, list[Floats]]:
        """The states [B, N, D], their word logits, and the cache with N more slots."""
        mask = np.where(visible.numpy()[:, None], np.float32(0), np.float32(_HIDDEN))
        inputs = dict(zip(self._names, (x.numpy(), mask, styles.numpy(), *image, *cache), strict=True))
        hidden, logits, *cache = self._session.run(None, inputs)
        return torch.from_numpy(hidden), torch.from_numpy(logits), cache


class QuantizedDecoder:
    """As `CachedDecoder`, with a cache that grows. Every image of a batch must use all the beams."""

    def __init__(self, network: Captioner, layers: QuantizedLayers, beams: int) -> None:
        self._network, self._layers, self._beams = network, layers, beams

    def start(self, grid: Tensor, vector: Tensor, prompt: Prompt) -> None:
        network, room = self._network, self._network.config.keyword_tokens
        self._prompt = Prompt.empty(len(grid), room)
        self._prompt.fill(prompt)
        started = [
            self._start_one(grid[[row]], vector[[row]], self._prompt.take([row])) for row in range(len(grid))
        ]
        images, caches, states = zip(*started, strict=True)
        self._image, self._cache = (
            [*map(np.concatenate, zip(*one, strict=True))] for one in (images, caches)
        )
        self._pointer_keys = network.pointer_keys(torch.cat(states), self._prompt)
        self._visible = network.visible_keywords(self._prompt)[:, None].expand(-1, self._beams, -1)

    def log_probs(self, previous: Tensor, step: Tensor, copyable: Tensor | None = None) -> Tensor:
        network, keywords, styles = self._network, self._prompt.keywords, self._prompt.styles
        own = torch.eye(self._beams, dtype=torch.bool).expand(len(previous), -1, -1)
        self._visible = torch.cat([self._visible, own], dim=2)
        x = network.embed_caption(previous, step, styles)
        hidden, logits, self._cache = self._layers(x, self._visible, styles, self._image, self._cache)
        pointers = network.pointer_logits(hidden, self._pointer_keys, keywords, copyable)
        return network.log_probs(logits, pointers, keywords[:, None], styles[:, None])

    def reorder(self, parents: Tensor) -> None:
        self._visible = self._visible.gather(1, parents[..., None].expand_as(self._visible))

    def keep(self, rows: Tensor) -> None:
        self._image, self._cache = (
            [half[rows.numpy()] for half in one] for one in (self._image, self._cache)
        )
        self._prompt = self._prompt.take(rows.tolist())
        self._visible, self._pointer_keys = self._visible[rows], self._pointer_keys[rows]

    def _start_one(
        self, grid: Tensor, vector: Tensor, prompt: Prompt
    ) -> tuple[list[Floats], list[Floats], Tensor]:
        """The image's keys and values, then the keywords' and their states, padded to the prompt's room."""
        network, length = self._network, max(1, int((prompt.keywords != END).sum()))
        image = [half.numpy() for half in network.image_keys_values(grid, vector).contiguous().flatten(0, 1)]
        x, visible = network.embed_keywords(prompt)[:, :length], torch.ones(1, 1, length, dtype=torch.bool)
        hidden, _, cache = self._layers(x, visible, prompt.styles, image, [half[:, :, :0] for half in image])
        spare = prompt.keywords.shape[1] - length
        padded = [np.concatenate([half, np.zeros_like(half[:, :, :1]).repeat(spare, 2)], 2) for half in cache]
        return image, padded, F.pad(hidden, (0, 0, 0, spare))
