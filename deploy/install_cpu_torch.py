"""Install PyTorch's CPU build into this Python's environment, if that is the build to have.

On Linux, PyPI's torch brings 4 GB of CUDA. `make` runs this first, and pip then leaves torch alone. If
nothing is installed here, pip takes PyPI's. TORCH_INDEX names a mirror; empty, it means PyPI's torch.
"""

import ctypes
import os
import subprocess
import sys
from http.client import HTTPException
from urllib.request import urlopen

CPU_INDEX = "https://download.pytorch.org/whl/cpu"


def has_nvidia_driver() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def answers(index: str, seconds: float = 5) -> bool:
    """pip itself would retry for minutes."""
    try:
        urlopen(f"{index.rstrip('/')}/torch/", timeout=seconds).close()
    except (OSError, HTTPException, ValueError) as error:
        print(f"Cannot reach {index}: {error}", flush=True)
        return False
    return True


def install(index: str, seconds: float = 5) -> bool:
    # What these two need comes from PyPI, with unicap's other dependencies.
    pip = [sys.executable, "-m", "pip", "install", "--no-compile", "--no-deps", f"--index-url={index}"]
    return answers(index, seconds) and subprocess.call([*pip, "torch", "torchvision"]) == 0


if __name__ == "__main__":
    index = os.environ.get("TORCH_INDEX", CPU_INDEX)
    if index and sys.platform == "linux" and not has_nvidia_driver() and not install(index):
        print("Taking PyPI's torch instead. It works on a CPU too, and is 4 GB larger.")
