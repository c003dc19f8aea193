"""The patch merging of `fast_graph` for whole batches in PyTorch, so that a GPU can make training data
for the fast encoder. It leaves out the int8 rounding."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from unicap.model.encoders.towers import ImageTower

MERGED_PER_LAYER = 13


class MergingTower(ImageTower):
    def _features(self, image: Tensor) -> tuple[Tensor, Tensor]:
        trunk = self.visual.trunk
        x = trunk.patch_embed(image) + trunk.pos_embed  # [B, tokens, width]
        size = x.new_ones(x.shape[:2])  # How many patches each token stands for.
        owner = torch.arange(x.shape[1], device=x.device).expand(len(x), -1)  # The token of each patch.
        for block in trunk.blocks:
            mixed, keys, weights = _attend(block.attn, block.norm1(x), size)
            x = x + mixed
            with torch.autocast(x.device.type, enabled=False):
                moved_to = _destinations(keys.float(), torch.einsum("bq,bhqk->bk", size, weights))
                joins = F.one_hot(moved_to, x.shape[1] - MERGED_PER_LAYER).mT * size[:, None]
                size, owner = joins.sum(dim=2), moved_to.gather(1, owner)
                x = joins / size[..., None] @ x
            x = x + block.mlp(block.norm2(x))
        grid = trunk.norm(x).take_along_dim(owner[..., None], dim=1)
        return grid, trunk.attn_pool(grid)


def _attend(attention: Any, x: Tensor, size: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The result [B, N, width], the keys [B, N, width] and the weights [B, heads, N, N]."""
    query, keys, values = attention.qkv(x).unflatten(-1, (3, attention.num_heads, -1)).permute(2, 0, 3, 1, 4)
    weights = (query * attention.scale @ keys.mT + size.log()[:, None, None]).softmax(dim=-1)
    mixed = attention.proj((weights @ values).transpose(1, 2).flatten(2))
    return mixed, keys.transpose(1, 2).flatten(2), weights


def _destinations(keys: Tensor, received: Tensor) -> Tensor:
    """[B, N]: the place of each token among the survivors, the even ones first."""
    keys, inverse = F.normalize(keys, dim=-1), 1 / (received + 1e-6)
    cost = (1 - keys[:, ::2] @ keys[:, 1::2].mT) / (inverse[:, ::2, None] + inverse[:, None, 1::2])
    least, nearest = cost.min(dim=2)
    rank, kept = least.argsort(dim=1, descending=True).argsort(dim=1), cost.shape[1] - MERGED_PER_LAYER
    places = rank.new_empty(received.shape)
    places[:, ::2] = torch.where(rank < kept, rank, kept + nearest)
    places[:, 1::2] = kept + torch.arange(cost.shape[2], device=keys.device)
    return places
