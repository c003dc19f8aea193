"""Pre-norm Transformer layers. B is images, N a sequence's length, D the width and H the heads."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unicap.model.network.config import Architecture


@dataclass(frozen=True)
class CacheWrite:
    """Where a layer adds the keys and values of its new inputs, before attending to the whole cache."""

    keys_values: Tensor  # [2, B, H, slots, D / H]
    slots: Tensor  # [N]


class Attention(nn.Module):
    def __init__(self, config: Architecture) -> None:
        super().__init__()
        self.heads = config.heads
        self.query = nn.Linear(config.width, config.width)
        self.key_value = nn.Linear(config.width, 2 * config.width)
        self.out = nn.Linear(config.width, config.width)

    def keys_values(self, source: Tensor) -> Tensor:
        """[B, N, D] to [2, B, H, N, D / H]."""
        projected: Tensor = self.key_value(source).unflatten(-1, (2, self.heads, -1))
        return projected.permute(2, 0, 3, 1, 4)

    def forward(self, x: Tensor, keys_values: Tensor, mask: Tensor | None = None) -> Tensor:
        query = self.query(x).unflatten(-1, (self.heads, -1)).transpose(1, 2)
        keys, values = keys_values.to(query.dtype).unbind()
        mixed = F.scaled_dot_product_attention(query, keys, values, mask)
        result: Tensor = self.out(mixed.transpose(1, 2).flatten(2))
        return result


class MeshedAttention(Attention):
    """Attention to each of the encoder's L layers with the same weights, summed through learned gates."""

    def __init__(self, config: Architecture) -> None:
        super().__init__(config)
        self.gates = nn.ModuleList(
            nn.Linear(2 * config.width, config.width) for _ in range(config.encoder_layers)
        )

    def keys_values(self, source: Tensor) -> Tensor:
        """[B, L, N, D] to [2, B, L * H, N, D / H]: the layers pass for further heads."""
        projected: Tensor = self.key_value(source).unflatten(-1, (2, self.heads, -1))
        return projected.permute(3, 0, 1, 4, 2, 5).flatten(2, 3)

    def forward(self, x: Tensor, keys_values: Tensor, mask: Tensor | None = None) -> Tensor:
        query = self.query(x).unflatten(-1, (self.heads, -1)).transpose(1, 2).repeat(1, len(self.gates), 1, 1)
        keys, values = keys_values.to(query.dtype).unbind()
        mixed = F.scaled_dot_product_attention(query, keys, values, mask).transpose(1, 2).flatten(2)
        levels = self.out(mixed.unflatten(-1, (len(self.gates), -1))).unbind(2)
        gated = [
            gate(torch.cat([x, level], dim=-1)).sigmoid() * level
            for gate, level in zip(self.gates, levels, strict=True)
        ]
        result: Tensor = torch.stack(gated).sum(dim=0) / len(gated) ** 0.5
        return result


class FeedForward(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.hidden = nn.Linear(width, 4 * width)
        self.out = nn.Linear(4 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        result: Tensor = self.out(F.relu(self.hidden(self.norm(x))))
        return result


class EncoderLayer(nn.Module):
    """Self-attention over the image, with memory slots as further keys and values."""

    def __init__(self, config: Architecture) -> None:
        super().__init__()
        depth = config.width // config.heads
        self.norm = nn.LayerNorm(config.width)
        self.attention = Attention(config)
        self.memory = nn.Parameter(torch.randn(2, 1, config.heads, config.memory_slots, depth) * depth**-0.5)
        self.feed_forward = FeedForward(config.width)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, x: Tensor) -> Tensor:
        normed = self.norm(x)
        own = self.attention.keys_values(normed)
        memory = self.memory.to(own.dtype).expand(-1, len(x), -1, -1, -1)
        x = x + self.dropout(self.attention(normed, torch.cat([own, memory], dim=3)))
        result: Tensor = x + self.dropout(self.feed_forward(x))
        return result


class StyleAdapter(nn.Module):
    """One bottleneck for each style. It starts at zero, so a style that is not trained is not changed."""

    def __init__(self, width: int, rank: int, styles: int) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.randn(styles, width, rank) * width**-0.5)
        self.up = nn.Parameter(torch.zeros(styles, rank, width))

    def forward(self, x: Tensor, styles: Tensor) -> Tensor:
        down, up = (torch.index_select(table, 0, styles) for table in (self.down, self.up))
        return F.gelu(F.layer_norm(x, x.shape[-1:]) @ down) @ up


class DecoderLayer(nn.Module):
    def __init__(self, config: Architecture, styles: int) -> None:
        super().__init__()
        self.self_norm = nn.LayerNorm(config.width)
        self.self_attention = Attention(config)
        self.cross_norm = nn.LayerNorm(config.width)
        self.cross_attention = MeshedAttention(config) if config.meshed else Attention(config)
        self.feed_forward = FeedForward(config.width)
        self.dropout = nn.Dropout(config.dropout)
        self.adapter = (
            StyleAdapter(config.width, config.adapter_rank, styles) if config.adapter_rank else None
        )

    def forward(
        self,
        x: Tensor,
        mask: Tensor,
        image: Tensor,
        styles: Tensor,
        seen: Tensor | None = None,
        cache: CacheWrite | None = None,
    ) -> Tensor:
        """With a cache, `image` holds the image's keys and values; without, the encoder's output.

        `mask` is for the sequence itself, and `seen` for the image.
        """
        normed = self.self_norm(x)
        keys_values = self.self_attention.keys_values(normed)
        if cache is None:
            image = self.cross_attention.keys_values(image)
        else:
            keys_values = cache.keys_values.index_copy_(3, cache.slots, keys_values)
        x = x + self.dropout(self.self_attention(normed, keys_values, mask))
        x = x + self.dropout(self.cross_attention(self.cross_norm(x), image, seen))
        x = x + self.dropout(self.feed_forward(x))
        result: Tensor = x if self.adapter is None else x + self.adapter(x, styles)
        return result
