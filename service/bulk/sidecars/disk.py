"""Changing a sidecar in one step, so that it is never half written."""

import errno
import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path


def rewrite(path: Path, change: Callable[[bytes], bytes]) -> None:
    """`change` gets the file's bytes, or none if there is no file. If it keeps them, nothing is written."""
    if path.exists() and not path.is_file():
        raise OSError(errno.EINVAL, "It is not a regular file")
    old = path.read_bytes() if path.exists() else b""
    if (new := change(old)) == old:
        return
    # The draft's name is short, to fit wherever the sidecar's does, and fixed, so that the next run
    # takes away a draft that a kill left behind.
    draft = path.with_name(f".unicap-{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]}")
    draft.unlink(missing_ok=True)
    try:
        with draft.open("xb") as file:
            file.write(new)
            if path.exists():
                shutil.copymode(path, draft)
                file.flush()
                os.fsync(file.fileno())  # A power cut must not cost the user's own text.
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
