"""Work on fixed buffers, recorded once as a CUDA graph: a replay costs one launch, not hundreds."""

from collections.abc import Callable
from functools import cache
from typing import Generic, Literal, TypeVar

import torch

T = TypeVar("T")


def bucket(count: int) -> int:
    """The next power of two: few sizes mean few graphs."""
    return 1 << (count - 1).bit_length()


def decoding_stream(device: torch.device) -> torch.cuda.Stream | None:
    """The decoder's small kernels fit between those of the next batch's encoder, if they come first."""
    return torch.cuda.Stream(device, priority=-1) if device.type == "cuda" else None


@cache
def _capture_stream(device: torch.device, owner: str) -> torch.cuda.Stream:
    """Graphs that were recorded on one stream share its cuBLAS workspace, and so must not run at once.

    PyTorch hands out its few streams in turn, so a new one for each graph would at times give the encoder
    and the decoder the same (pytorch/pytorch#193402).
    """
    return torch.cuda.Stream(device)


class Recording(Generic[T]):
    """Making one runs `work` once. Each call overwrites the last result. On a CPU, `work` runs as it is."""

    def __init__(
        self, work: Callable[[], T], device: torch.device, owner: Literal["encoder", "decoder"]
    ) -> None:
        self._work, self._graph = work, None
        if device.type != "cuda":
            work()
            return
        self._graph, stream = torch.cuda.CUDAGraph(), _capture_stream(device, owner)
        stream.wait_stream(torch.cuda.current_stream(device))
        with torch.cuda.stream(stream):
            work()  # Libraries set up their workspaces on first use, which cannot be recorded.
        torch.cuda.current_stream(device).wait_stream(stream)
        with torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
            self._result = work()

    def __call__(self) -> T:
        if self._graph is None:
            return self._work()
        self._graph.replay()
        return self._result
