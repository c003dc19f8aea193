"""Matrices laid out for a CPU's decoding steps, which have few rows and wait on memory.

They stay in the fp16 that a bundle stores and are multiplied in fp32, so the results do not change.
"""

import torch
from torch import Tensor, nn

from unicap.model.network.captioner import Captioner


class PackedLinear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self._outputs = len(weight)
        self._packed = torch.ops.quantized.linear_prepack_fp16(
            weight.detach(), bias if bias is None else bias.detach()
        )

    def forward(self, x: Tensor) -> Tensor:
        if not x.numel():
            return x.new_zeros(*x.shape[:-1], self._outputs)
        result: Tensor = torch.ops.quantized.linear_dynamic_fp16(x, self._packed)
        return result


def pack_linears(module: nn.Module) -> bool:
    """For inference only. It does nothing, and returns False, where PyTorch lacks FBGEMM, as on Arm."""
    try:
        PackedLinear(torch.zeros(1, 1), None)
    except (AttributeError, RuntimeError):
        return False
    for parent in list(module.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear):
                setattr(parent, name, PackedLinear(child.weight, child.bias))
    return True


def pack_matrices(network: Captioner) -> None:
    if pack_linears(network) and network.output is None:
        network.output = PackedLinear(network.words.weight, None)
