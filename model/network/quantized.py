"""A CPU's decoder: the start of an image, and a step, as two int8 graphs on ONNX Runtime.

Rounding to int8 would blow the last bit of a sum up into another caption. So whatever comes before it is
computed alike in any batch: each image starts alone, and each row is scaled by itself.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np
import torch
from numpy.typing import NDArray
from onnx import TensorProto, ValueInfoProto, helper
from torch import Tensor

from unicap.model.contract.arrays import Floats
from unicap.model.encoders.export.graph import Graph, as_model
from unicap.model.network.captioner import Captioner
from unicap.model.network.layers import CacheWrite, DecoderLayer
from unicap.model.network.prompt import Prompt
from unicap.model.network.tracing import Symbol
from unicap.model.runtime.cores import Load
from unicap.model.runtime.sessions import Sessions
from unicap.model.text.tokenizer import END

_HIDDEN = np.float32(-1e30)  # Added to the scores of slots that a beam does not see, or may not copy.
_MOST_THREADS = 4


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


class _Program:
    """A graph with positional inputs. Declare them with `port`, and then `finish` it."""

    def __init__(self) -> None:
        self._graph, self._ports = Graph(), list[ValueInfoProto]()

    def port(self, *shape: int | None, kind: int = TensorProto.FLOAT) -> Any:
        self._ports.append(helper.make_tensor_value_info(f"input_{len(self._ports)}", kind, shape))
        return Symbol(self._graph, self._ports[-1].name, shape)

    def finish(self, results: list[Any], threads: int, load: Load) -> Callable[..., list[Floats]]:
        outputs = [helper.make_tensor_value_info(result.name, TensorProto.FLOAT, None) for result in results]
        graph = helper.make_graph(self._graph.nodes, "decoder", self._ports, outputs, self._graph.constants)
        sessions = Sessions(as_model(graph).SerializeToString(), min(threads, _MOST_THREADS), 1, load)
        names = [one.name for one in self._ports]
        return lambda *inputs: sessions.run(dict(zip(names, inputs, strict=True)))


class QuantizedLayers:
    """Made once for a network. Several threads may run it at once."""

    @torch.no_grad()
    def __init__(self, network: Captioner, threads: int = 1, load: Load | None = None) -> None:
        """A caller that is alone in `load` gets all the `threads`."""
        load = Load() if load is None else load
        self.see = (program := _Program()).finish(_image_outputs(network, program), threads, load)
        self.step = (program := _Program()).finish(_step_outputs(network, program), threads, load)


def _image_outputs(network: Captioner, program: _Program) -> list[Any]:
    """Each layer's keys and values for one image."""
    sizes, layers = network.sizes, cast(list[DecoderLayer], network.layers)
    image = network.see(program.port(1, None, sizes.grid_width), program.port(1, sizes.vector_width))
    return [half for layer in layers for half in layer.cross_attention.keys_values(image).unbind()]


def _step_outputs(network: Captioner, program: _Program) -> list[Any]:
    """The states [B, N, D], log-probabilities for as many rows as `barred` has, and the longer cache."""
    config, room, port = network.config, network.config.keyword_tokens, program.port
    x, mask = port(None, None, config.width), port(None, 1, None, None)
    barred, keys = port(None, None, room), port(None, room, config.width)
    keywords, styles = port(None, 1, room, kind=TensorProto.INT64), port(None, kind=TensorProto.INT64)
    half = (None, config.heads, None, config.width // config.heads)
    images, caches = (
        [cast(Any, _KeysValues((port(*half), port(*half)))) for _ in network.layers] for _ in "ic"
    )
    for layer, image, cache in zip(network.layers, images, caches, strict=True):
        x = layer(x, mask, image, styles, None, CacheWrite(cache, torch.empty(0)))
    hidden = network.norm(x)
    writing = hidden.op("Slice", [0], barred.op("Shape", start=1, end=2), [1])
    pointers = network.pointer_scores(writing, keys) + barred if config.copy_keywords else barred
    each_style = styles.op("Unsqueeze", [1], shape=(None, 1))
    log_probs = network.log_probs(network.word_logits(writing), pointers, keywords, each_style)
    return [hidden, log_probs, *(half for one in caches for half in one.halves)]


class QuantizedDecoder:
    """As `CachedDecoder`, with a cache that grows. Every image of a batch must use all the beams."""

    def __init__(self, network: Captioner, layers: QuantizedLayers, beams: int) -> None:
        self._network, self._layers = network, layers
        self._own = np.where(np.eye(beams), np.float32(0), _HIDDEN)

    def start(self, grid: Tensor, vector: Tensor, prompt: Prompt) -> None:
        network, whole = self._network, Prompt.empty(len(grid), self._network.config.keyword_tokens)
        whole.fill(prompt)
        rows = (slice(row, row + 1) for row in range(len(grid)))
        started = [self._start_one(grid[row], vector[row], whole.take(row)) for row in rows]
        states, *halves = (np.concatenate(parts) for parts in zip(*started, strict=True))
        self._image, self._cache = halves[: len(halves) // 2], halves[len(halves) // 2 :]
        self._keys = network.pointer_keys(torch.from_numpy(states), whole).numpy()
        self._keywords, self._styles = whole.keywords[:, None].numpy(), whole.styles.numpy()
        self._mask = _scores(network.visible_keywords(whole).numpy())[:, None].repeat(len(self._own), 1)

    def log_probs(self, previous: Tensor, step: Tensor, copyable: Tensor | None = None) -> Tensor:
        own = self._own[None].repeat(len(previous), 0)
        self._mask = np.concatenate([self._mask, own], axis=2)
        allowed = np.ones_like(own[..., :1], bool) if copyable is None else copyable.numpy()
        _, log_probs, *self._cache = self._layers.step(
            self._network.embed_caption(previous, step, torch.from_numpy(self._styles)).numpy(),
            self._mask[:, None],
            _scores(allowed & (self._keywords != END)),
            *(self._keys, self._keywords, self._styles, *self._image, *self._cache),
        )
        return torch.from_numpy(log_probs)

    def reorder(self, parents: Tensor) -> None:
        self._mask = self._mask[np.arange(len(parents))[:, None], parents.numpy()]

    def keep(self, rows: Tensor) -> None:
        kept = rows.numpy()
        self._image, self._cache = ([half[kept] for half in one] for one in (self._image, self._cache))
        self._keys, self._keywords = self._keys[kept], self._keywords[kept]
        self._styles, self._mask = self._styles[kept], self._mask[kept]

    def _start_one(self, grid: Tensor, vector: Tensor, prompt: Prompt) -> list[Floats]:
        """The keywords' states, the image's keys and values, and the keywords', which fill their room."""
        room, length = prompt.keywords.shape[1], max(1, int((prompt.keywords != END).sum()))
        image = self._layers.see(grid.float().numpy(), vector.float().numpy())
        x = self._network.embed_keywords(prompt).numpy()
        hidden, _, *cache = self._layers.step(
            *(x[:, :length], np.zeros((1, 1, 1, length), np.float32), np.zeros((1, 0, room), np.float32), x),
            *(prompt.keywords[:, None].numpy(), prompt.styles.numpy(), *image),
            *(half[:, :, :0] for half in image),
        )
        return [_filled(hidden, room), *image, *(_filled(half, room) for half in cache)]


def _scores(allowed: NDArray[np.bool_]) -> Floats:
    return np.where(allowed, np.float32(0), _HIDDEN)


def _filled(slots: Floats, room: int) -> Floats:
    whole = np.zeros((*slots.shape[:-2], room, slots.shape[-1]), np.float32)
    whole[..., : slots.shape[-2], :] = slots
    return whole
