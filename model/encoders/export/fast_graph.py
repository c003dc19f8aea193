"""SigLIP's towers as graphs for CPUs: int8 matrices, and similar patches merged layer by layer.

Merged patches are spread back over the full grid at the end, which keeps the outputs shaped as the
exact tower's. A change to what these graphs compute needs a new number in `GRAPH_REVISIONS`.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from onnx import ModelProto, TensorProto

from unicap.model.encoders.export.graph import ITEM, Graph, Port
from unicap.model.encoders.merging import MERGED_PER_LAYER
from unicap.model.encoders.spec import ClipSpec
from unicap.model.encoders.towers import ImageTower, TextTower


@dataclass(frozen=True)
class _Tokens:
    count: int
    x: str  # [count, width]
    size: str  # [count]: how many patches each token stands for
    owner: str  # [patches]: the token that holds each patch


def build_fast_image_graph(tower: ImageTower, spec: ClipSpec) -> ModelProto:
    graph, trunk = Graph(), tower.visual.trunk
    tokens = _embed_patches(graph, tower, spec)
    for block in trunk.blocks:
        tokens = _block(graph, block, tokens)
    x = graph.norm(tokens.x, trunk.norm)
    grid = graph.op("Gather", x, tokens.owner)
    vector = _attention_pool(graph, trunk.attn_pool, replace(tokens, x=x))
    return graph.over_batch(
        Port("pixels", TensorProto.UINT8, (spec.image_size, spec.image_size, 3)),
        {
            grid: Port("grid", TensorProto.FLOAT, (spec.grid_side**2, spec.grid_width)),
            vector: Port("vector", TensorProto.FLOAT, (spec.vector_width,)),
        },
    )


def build_fast_text_graph(tower: TextTower, spec: ClipSpec) -> ModelProto:
    g, text = Graph(), tower.clip.text
    x = g.op("Add", g.op("Gather", text.token_embedding.weight, ITEM), text.positional_embedding)
    for block in text.transformer.resblocks:
        qkv = g.int8_linear(g.norm(x, block.ln_1), block.attn.in_proj_weight, block.attn.in_proj_bias)
        mixed, _, _ = g.attention(qkv, block.attn.num_heads, block.attn.head_dim)
        x = g.op("Add", x, g.int8_linear(mixed, block.attn.out_proj.weight, block.attn.out_proj.bias))
        if block is text.transformer.resblocks[-1]:
            x = g.op("Gather", x, [-1])  # The vector is read from the last position alone.
        x = g.op("Add", x, g.int8_mlp(g.norm(x, block.ln_2), block.mlp.c_fc, block.mlp.c_proj))
    x = g.op("Gemm", g.norm(x, text.ln_final), text.text_projection.weight.T, text.text_projection.bias)
    vector = g.op("Squeeze", g.op("LpNormalization", x, axis=1), [0])
    return g.over_batch(
        Port("tokens", TensorProto.INT64, (text.context_length,)),
        {vector: Port("vector", TensorProto.FLOAT, (spec.vector_width,))},
    )


def _embed_patches(g: Graph, tower: ImageTower, spec: ClipSpec) -> _Tokens:
    trunk, side = tower.visual.trunk, spec.grid_side
    patch, count = spec.image_size // side, side * side
    x = g.op("Reshape", ITEM, [side, patch, side, patch * 3])
    x = g.op("Reshape", g.op("Transpose", x, perm=[0, 2, 1, 3]), [count, -1])
    # Pixel normalisation is folded into the projection, which stays in fp32.
    weight = trunk.patch_embed.proj.weight.permute(0, 2, 3, 1) / tower.std
    bias = trunk.patch_embed.proj.bias - (weight * tower.mean).sum(dim=(1, 2, 3)) + trunk.pos_embed[0]
    x = g.op("Gemm", g.op("Cast", x, to=TensorProto.FLOAT), weight.flatten(1).T, bias)
    return _Tokens(count, x, g.op("Identity", np.ones(count)), g.op("Identity", np.arange(count)))


def _block(g: Graph, block: Any, tokens: _Tokens) -> _Tokens:
    attention = block.attn
    qkv = g.int8_linear(g.norm(tokens.x, block.norm1), attention.qkv.weight, attention.qkv.bias)
    mixed, keys, weights = g.attention(qkv, attention.num_heads, attention.head_dim, g.op("Log", tokens.size))
    x = g.op("Add", tokens.x, g.int8_linear(mixed, attention.proj.weight, attention.proj.bias))
    received = g.op("ReduceSum", g.op("MatMul", tokens.size, weights), [0], keepdims=0)
    tokens = _merge(g, replace(tokens, x=x), keys, received)
    update = g.int8_mlp(g.norm(tokens.x, block.norm2), block.mlp.fc1, block.mlp.fc2)
    return replace(tokens, x=g.op("Add", tokens.x, update))


def _merge(g: Graph, tokens: _Tokens, keys: str, received: str) -> _Tokens:
    """Fold the cheapest even tokens into their nearest odd ones.

    The cost is Ward's: the distance between two tokens' keys, weighted by the attention that they
    receive. That spares the few tokens in which SigLIP gathers the gist of the image.
    """
    even, odd = np.arange(0, tokens.count, 2), np.arange(1, tokens.count, 2)
    kept, count = len(even) - MERGED_PER_LAYER, tokens.count - MERGED_PER_LAYER
    keys = g.op("LpNormalization", keys, axis=1)
    cosine = g.op("Gemm", g.op("Gather", keys, even), g.op("Gather", keys, odd), transB=1)
    inverse = g.op("Reciprocal", g.op("Add", received, 1e-6))
    pair_inverse = g.op("Add", g.op("Gather", inverse, even[:, None]), g.op("Gather", inverse, odd))
    cost = g.op("Div", g.op("Sub", 1.0, cosine), pair_inverse)  # [even, odd]
    _, order = g.multi("TopK", 2, g.op("ReduceMin", cost, [1], keepdims=0), [len(even)])
    stay, leave = g.multi("Split", 2, order, [kept, MERGED_PER_LAYER])

    survivors = g.op("Concat", g.op("Gather", even, stay), odd, axis=0)
    leavers = g.op("Gather", even, leave)
    targets = g.op("Add", g.op("Gather", g.op("ArgMin", cost, axis=1, keepdims=0), leave), kept)
    joins = g.op("Cast", g.op("Equal", np.arange(count)[:, None], targets), to=TensorProto.FLOAT)
    gained = g.op("Mul", joins, g.op("Gather", tokens.size, leavers))  # [count, merged]
    own = g.op("Unsqueeze", g.op("Gather", tokens.size, survivors), [1])
    size = g.op("Add", own, g.op("ReduceSum", gained, [1]))
    x = g.op("Mul", g.op("Gather", tokens.x, survivors), g.op("Div", own, size))
    x = g.op("Gemm", g.op("Div", gained, size), g.op("Gather", tokens.x, leavers), x)

    old = g.op("Concat", survivors, leavers, axis=0)
    new = g.op("Concat", np.arange(count), targets, axis=0)
    moved_to = g.op("ScatterElements", np.arange(tokens.count), old, new)
    return _Tokens(count, x, g.op("Squeeze", size, [1]), g.op("Gather", moved_to, tokens.owner))


def _attention_pool(g: Graph, pool: Any, tokens: _Tokens) -> str:
    """The pool's query is a constant, so keys and values need not be computed for each token."""
    heads, width = pool.num_heads, pool.q.weight.shape[0]
    query = pool.q(pool.latent).view(heads, -1) * pool.scale
    key_weight, value_weight = pool.kv.weight.view(2, heads, -1, width)
    # With the constant on the right, the sums come out the same on any number of threads.
    scores = g.op("Transpose", g.op("MatMul", tokens.x, torch.einsum("hd,hdw->wh", query, key_weight)))
    weights = g.op("Softmax", g.op("Add", scores, g.op("Log", tokens.size)))
    pooled = g.op("Unsqueeze", g.op("MatMul", weights, tokens.x), [1])  # [heads, 1, width]
    x = g.op("Reshape", g.op("MatMul", pooled, value_weight.transpose(1, 2)), [1, width])
    x = g.op("Gemm", x, pool.proj.weight.T, pool.proj(pool.kv.bias[width:]))
    hidden = g.op("Gemm", g.norm(x, pool.norm), pool.mlp.fc1.weight.T, pool.mlp.fc1.bias)
    hidden = g.op("FastGelu", hidden, domain="com.microsoft")
    x = g.op("Add", x, g.op("Gemm", hidden, pool.mlp.fc2.weight.T, pool.mlp.fc2.bias))
    return g.op("Squeeze", g.op("LpNormalization", x, axis=1), [0])
