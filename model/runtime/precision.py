"""Matrix products in half precision, with everything else in fp32."""

import torch
from torch import nn


def products_in(dtype: torch.dtype, device: torch.device) -> torch.autocast:
    reduced = dtype != torch.float32
    return torch.autocast(device.type, dtype if reduced else None, reduced, cache_enabled=False)


def convert_matrices(network: nn.Module, dtype: torch.dtype) -> None:
    """For inference under `products_in`, which would otherwise convert them on every call."""
    for module in network.modules():
        if isinstance(module, nn.Linear | nn.Conv2d):
            module.to(dtype)
