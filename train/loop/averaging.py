"""Means of several sets of weights, which are often better than any one of them."""

from pathlib import Path

import torch
from torch import Tensor

from unicap.model.runtime.files import atomic_path


def averaged(weights: dict[str, Tensor], step: int, count: int, folder: Path) -> dict[str, Tensor]:
    """`weights` join the snapshots in `folder`, and the last `count` up to this step are averaged."""
    own = folder / f"{step:09}.pt"
    with atomic_path(own) as draft:
        torch.save({name: tensor.cpu() for name, tensor in weights.items()}, draft)
    # A later snapshot is from a run that was killed before its checkpoint, and will be made again.
    paths = sorted(path for path in folder.glob("[0-9]*.pt") if path <= own)
    for path in paths[:-count]:
        path.unlink()
    mean: dict[str, Tensor] = {}
    for seen, path in enumerate(paths[-count:], 1):
        for name, tensor in torch.load(path, weights_only=True).items():
            mean[name] = (
                mean[name].lerp(tensor, 1 / seen) if seen > 1 and tensor.is_floating_point() else tensor
            )
    return mean


def blended(weights: dict[str, Tensor], other: dict[str, Tensor], share: float) -> dict[str, Tensor]:
    """`share` of the way from `weights` to `other`."""
    return {name: tensor.lerp(other[name].to(tensor), share) for name, tensor in weights.items()}
