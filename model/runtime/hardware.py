"""The device, precision and threads that a model is given."""

import logging
import re
from dataclasses import dataclass, field
from typing import Self

import torch

from unicap.model.contract.arrays import Precision
from unicap.model.contract.errors import EncoderError
from unicap.model.runtime.cores import Load, available_cores
from unicap.model.runtime.gpus import gpu_problems

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: Precision = "fast"
    threads: int = 1
    callers: int = 1  # How many threads will run batches at once.
    load: Load = field(default_factory=Load, compare=False)

    @classmethod
    def choose(cls, device: str = "auto", precision: Precision = "fast", threads: int | None = None) -> Self:
        """Everything that this machine has, for one caller."""
        return cls(_device(device), precision, threads or available_cores())

    @property
    def on_gpu(self) -> bool:
        return self.device.type == "cuda"

    @property
    def dtype(self) -> torch.dtype:
        return torch.float16 if self.on_gpu and self.precision == "fast" else torch.float32


def _device(name: str) -> torch.device:
    if name == "cpu":
        return torch.device("cpu")
    if not (parsed := re.fullmatch(r"auto|cuda(?::(\d+))?", name)):
        raise EncoderError(f"There is no device {name!r}. Choose auto, cpu, cuda or cuda:N.")
    cards = {at: why for at, why in enumerate(gpu_problems()) if not parsed[1] or at == int(parsed[1])}
    if usable := [at for at, why in cards.items() if why is None]:
        return torch.device("cuda", usable[0])
    why = next(iter(cards.values()), "PyTorch finds no such GPU. Check the driver.")
    if name != "auto":
        raise EncoderError(f"The device {name!r} cannot be used. {why} Or use --device cpu.")
    if cards:
        logger.warning("Using the CPU. %s", why)
    return torch.device("cpu")
