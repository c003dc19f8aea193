"""A stage's whole state in one file, whatever the number of processes that wrote or read it."""

import pickle
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.distributed.checkpoint.state_dict import StateDictOptions, get_state_dict, set_optimizer_state_dict
from torch.optim import Optimizer

from unicap.model.contract.errors import DataError
from unicap.model.runtime.files import atomic_path
from unicap.train.loop.parallel import World

_FORMAT = 1

Moments = dict[str, Any]


@dataclass(frozen=True)
class Position:
    step: int = 0
    cursors: tuple[int, ...] = ()
    best: float | None = None  # The best validation score so far.


def save_checkpoint(path: Path, network: nn.Module, optimizer: Optimizer, at: Position, world: World) -> None:
    options = StateDictOptions(full_state_dict=True, cpu_offload=True)
    weights, moments = get_state_dict(network, optimizer, options=options)
    if world.leader:
        with atomic_path(path) as draft:
            torch.save({"format": _FORMAT, "weights": weights, "moments": moments, "at": asdict(at)}, draft)


def load_checkpoint(path: Path, network: nn.Module) -> tuple[Position, Moments]:
    """Call it before the network is sharded, and `restore_moments` after."""
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except (OSError, RuntimeError, EOFError, pickle.UnpicklingError) as error:
        raise DataError(f"The checkpoint {path} is damaged. Delete it to begin that stage again.") from error
    if state["format"] > _FORMAT:
        raise DataError(f"The checkpoint {path} is from a newer unicap. Upgrade unicap.")
    network.load_state_dict(state["weights"])
    return Position(**state["at"]), state["moments"]


def restore_moments(network: nn.Module, optimizer: Optimizer, moments: Moments) -> None:
    set_optimizer_state_dict(network, optimizer, moments, options=StateDictOptions(full_state_dict=True))
