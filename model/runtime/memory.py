"""Loading a model leaves hundreds of megabytes free inside the process."""

import ctypes
from contextlib import suppress


def release_free_memory() -> None:
    with suppress(AttributeError, OSError, TypeError):  # Only glibc has it, and only glibc needs it.
        ctypes.CDLL(None).malloc_trim(0)
