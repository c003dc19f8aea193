"""The memory encoder: CLIP's features to the sequence that the decoder attends to."""

import torch
from torch import Tensor, nn

from unicap.model.network.config import Architecture, Sizes
from unicap.model.network.layers import EncoderLayer


class Standardize(nn.Module):
    """CLIP's features share a large mean and have a few huge channels; both slow training down."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("deviation", torch.ones(width))

    def fit(self, features: Tensor) -> None:
        rows = features.flatten(0, -2)
        self.mean.copy_(rows.mean(dim=0))
        # The floor keeps a channel that is constant in a small sample from being blown up.
        self.deviation.copy_(rows.std(dim=0, correction=0).clamp(min=0.1 * rows.std().item()))

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean) / self.deviation


class VisualEncoder(nn.Module):
    def __init__(self, config: Architecture, sizes: Sizes) -> None:
        super().__init__()
        self.width, self.meshed = config.width, config.meshed
        self.standardize_grid = Standardize(sizes.grid_width)
        self.standardize_vector = Standardize(sizes.vector_width)
        self.from_grid = nn.Linear(sizes.grid_width, config.width)
        vector_outputs = config.vector_tokens * config.width
        self.from_vector = nn.Linear(sizes.vector_width, vector_outputs) if vector_outputs else None
        self.dropout = nn.Dropout(config.feature_dropout)
        self.layers = nn.ModuleList(EncoderLayer(config) for _ in range(config.encoder_layers))
        self.norm = nn.LayerNorm(config.width)

    def forward(self, grid: Tensor, vector: Tensor) -> Tensor:
        """The pooled grid [B, patches, W] and the vector [B, W] to [B, tokens, D]. Patches may be 0.

        For a meshed decoder, every layer's output: [B, layers, tokens, D].
        """
        x = self.from_grid(self.standardize_grid(grid))
        if self.from_vector is not None:
            projected = self.from_vector(self.dropout(self.standardize_vector(vector)))
            x = torch.cat([projected.unflatten(-1, (-1, self.width)), x], dim=1)
        x = self.dropout(x.float())
        levels = []
        for layer in self.layers:
            x = layer(x)
            levels.append(x)
        encoded: Tensor = self.norm(torch.stack(levels, dim=1) if self.meshed else x)
        return encoded
