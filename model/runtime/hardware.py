"""The device, precision and threads that a model is given."""

from dataclasses import dataclass, field
from typing import Self

import torch

from model.encoders.spec import Precision
from model.errors import EncoderError
from model.runtime.cores import Load, available_cores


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
        if device == "auto":
            device = "cuda" if torch.cuda.is_available() else "cpu"
        kind, _, index = device.partition(":")
        if kind not in ("cpu", "cuda") or (index and not index.isdecimal()):
            raise EncoderError(f"There is no device {device!r}. Choose auto, cpu, cuda or cuda:N.")
        if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
            raise EncoderError(f"PyTorch finds no GPU {device!r}. Check the driver, or use --device cpu.")
        chosen = torch.device("cuda", int(index or 0)) if kind == "cuda" else torch.device("cpu")
        return cls(chosen, precision, threads or available_cores())

    @property
    def on_gpu(self) -> bool:
        return self.device.type == "cuda"

    @property
    def dtype(self) -> torch.dtype:
        return torch.float16 if self.on_gpu and self.precision == "fast" else torch.float32
