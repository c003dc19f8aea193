"""Which GPUs PyTorch can use, and when one is lost."""

import re

import torch


def gpu_problems() -> list[str | None]:
    """For each card, why it cannot be used. Nothing runs on a card, which would take some of its memory."""
    if not (count := torch.cuda.device_count()):  # It counts the cards of a driver that is too old, too.
        return []
    if not torch.cuda.is_available():
        problem = (
            f"PyTorch {torch.__version__} cannot start CUDA, as happens when the NVIDIA driver is too old "
            "for it. Update the driver, or install a build of PyTorch for an older CUDA."
        )
        return [problem] * count
    return [_missing_kernels(index) for index in range(count)]


def _missing_kernels(index: int) -> str | None:
    """A binary (sm_80) runs on later cards of its own generation, and PTX (compute_80) on any later card."""
    major, minor = torch.cuda.get_device_capability(index)
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))  # None under ROCm.
    if not built or any(
        (int(first), int(second)) <= (major, minor) and (kind == "compute" or int(first) == major)
        for kind, first, second in built
    ):
        return None
    return (
        f"PyTorch {torch.__version__} has no kernels for cuda:{index}, whose compute capability is "
        f"{major}.{minor}. Install a build of PyTorch that supports the card."
    )


def is_fatal(error: RuntimeError) -> bool:
    """After an error such as an illegal memory access, every CUDA call of the process fails."""
    return bool(re.match(r"CUDA (driver )?error: (?!out of memory|CUBLAS_STATUS_ALLOC_FAILED)", str(error)))
