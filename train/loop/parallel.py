"""One process or many under torchrun, behind one interface."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor
from torch.distributed.device_mesh import init_device_mesh

from unicap.model.network import Captioner

T = TypeVar("T")

_PATIENCE = timedelta(days=7)  # The others wait while the first process indexes the data.


@dataclass(frozen=True)
class World:
    device: torch.device
    rank: int = 0
    size: int = 1
    joined: bool = False

    @property
    def leader(self) -> bool:
        return self.rank == 0

    def shard(self, network: Captioner, cpu_offload: bool) -> None:
        """Spread weights, gradients and optimizer state over the processes, as ZeRO's third stage does."""
        network.to(self.device)
        if not self.joined:
            return
        from torch.distributed.fsdp import CPUOffloadPolicy, OffloadPolicy, fully_shard

        mesh = init_device_mesh(self.device.type, (self.size,))
        policy = CPUOffloadPolicy(pin_memory=self.device.type == "cuda") if cpu_offload else OffloadPolicy()
        for module in (*network.visual.layers, *network.layers, network):
            fully_shard(module, mesh=mesh, offload_policy=policy)

    def share(self, items: Sequence[T]) -> Iterator[tuple[T, float]]:
        """This process's items, each with a weight for its loss.

        Sharded layers need every process in every pass, so one with nothing left repeats an item at
        weight 0. Gradients are averaged over processes; the weight turns that into a sum.
        """
        for start in range(0, len(items), self.size):
            mine = start + self.rank
            yield (items[mine], float(self.size)) if mine < len(items) else (items[start], 0.0)

    def mean(self, value: float) -> float:
        total = torch.tensor(value, dtype=torch.float64)
        if self.joined:
            dist.all_reduce(total)
        return total.item() / self.size

    @contextmanager
    def leader_first(self) -> Iterator[None]:
        """The others enter when the leader has left, and find its work on disk."""
        if not self.leader:
            self.mean(0)
        yield
        if self.leader:
            self.mean(0)


def whole(tensor: Any) -> Tensor:
    """A sharded tensor gathered, or a plain one as it is."""
    result: Tensor = tensor.full_tensor() if hasattr(tensor, "full_tensor") else tensor
    return result


@contextmanager
def join_world(device: torch.device) -> Iterator[World]:
    if "RANK" not in os.environ:
        yield World(device)
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    nccl = device.type == "cuda" and dist.is_nccl_available()  # Windows has none.
    dist.init_process_group("cpu:gloo,cuda:nccl" if nccl else "gloo", timeout=_PATIENCE)
    try:
        yield World(device, dist.get_rank(), dist.get_world_size(), joined=True)
        dist.barrier()  # A process that ends while gloo's thread is freeing its last tensor is aborted.
    finally:
        dist.destroy_process_group()
