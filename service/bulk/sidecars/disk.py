"""Changing a sidecar in one step, while other runs may be at work on the same folder."""

import errno
import os
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from filelock import FileLock

from unicap.model.runtime.files import DRAFTS, default_cache_dir, write_file

_LOCKS = 16  # Enough that shards seldom wait for one another.
_LOCK_SECONDS = 10


def rewrite(path: Path, image: Path, change: Callable[[bytes], bytes]) -> None:
    """`change` gets the file's bytes, or none if there is no file. If it keeps them, nothing is written."""
    old = read(path)
    if (new := change(old)) == old:
        return
    # A downloaded folder may hold a link to anything of the user's.
    if path.is_symlink() and Path(os.path.realpath(path)).suffix.lower() != path.suffix.lower():
        raise OSError(errno.EINVAL, "It is a link to another kind of file")
    with ExitStack() as stack:
        # With no lock the file is still whole, but of two captions added at one moment only one may stay.
        with suppress(OSError):
            lock = default_cache_dir() / "locks" / str(zlib.crc32(os.fsencode(path.name)) % _LOCKS)
            stack.enter_context(FileLock(lock).acquire(_LOCK_SECONDS, poll_interval=0.005))
        if (now := read(path)) != old:
            new = change(now)
        try:
            write_file(path, new, image)
        except FileNotFoundError:  # A run that was starting took the draft for an abandoned one.
            write_file(path, new, image)


def read(path: Path) -> bytes:
    if path.exists() and not path.is_file():
        raise OSError(errno.EINVAL, "It is not a regular file")
    return path.read_bytes() if path.exists() else b""


def remove_drafts(folder: Path) -> None:
    """Those that a kill left behind."""
    with suppress(OSError):
        for draft in folder.glob(DRAFTS):
            draft.unlink(missing_ok=True)
