"""Where unicap keeps what it can make again, who may read what it writes, and how it leaves no half file."""

import errno
import os
import secrets
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

DRAFTS = ".unicap-" + "[0-9a-f]" * 16  # What a kill may leave of `write_file`, as a pattern.

_CACHE_FOLDERS = {"features", "journals", "locks", "onnx", "runs", "search"}
_GROUP, _OTHERS = stat.S_IRWXG, stat.S_IRWXO


def default_cache_dir() -> Path:
    """It is made if need be, and closed to other users: what it holds tells of private pictures."""
    chosen = os.environ.get("UNICAP_CACHE_DIR")
    root = Path(chosen or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "unicap"))
    with suppress(OSError):  # A read-only cache serves, and whoever has to write in it names the cause.
        root.mkdir(0o700, parents=True, exist_ok=True)
        # A folder with other things in it, such as /tmp, is not ours to close.
        ours = not chosen or {path.name for path in root.iterdir()} <= _CACHE_FOLDERS
        if not (ours and make_private(root)):
            for name in _CACHE_FOLDERS:
                (root / name).mkdir(0o700, exist_ok=True)
                make_private(root / name)
    return root


def make_private(path: Path, closed: int = _GROUP | _OTHERS) -> bool:
    """Whether it could be done. Only the owner can, and some file systems have no modes."""
    try:
        if (mode := stat.S_IMODE(path.stat().st_mode)) & closed:
            path.chmod(mode & ~closed)
    except OSError:
        return False
    return True


def keep_as_private(path: Path, sources: Iterable[Path]) -> None:
    """Closes a file to its group, and to others, if they cannot read all that it is made from."""
    group, shared, closed = path.stat().st_gid, set(path.resolve().parents), 0
    for source in sources:
        with suppress(OSError, RuntimeError):  # Nothing is made from a file that cannot be reached.
            real = source.resolve()
            folders = [(folder, stat.S_IXOTH) for folder in real.parents if folder not in shared]
            for place, right in [(real, stat.S_IROTH), *folders]:
                status = place.stat()
                if not status.st_mode & right:
                    closed |= _OTHERS
                if not status.st_mode & (right << 3 if status.st_gid == group else right):
                    closed |= _GROUP
    make_private(path, closed)


def write_file(path: Path, data: bytes, source: Path | None = None) -> None:
    """Writes a user's file in one step. It keeps its mode, owner and links, and a read-only one is refused.

    `source` is the file that `data` tells of. The result is no more readable, and if new, has its owner.
    """
    path, old = _behind_link(path), path.stat() if path.exists() else None
    if old and not (old.st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):  # Root may write to anything.
        raise OSError(errno.EACCES, "It is read-only")
    draft = path.with_name(f".unicap-{secrets.token_hex(8)}")  # Short, to fit wherever the file's name does.
    try:
        with open(
            draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600 if old else 0o666)
        ) as file:
            same_owner = _give(file.fileno(), old or (source or draft).stat())
            in_place = old and (old.st_nlink > 1 or not same_owner)
            if old:
                with suppress(PermissionError):  # The file system has no modes.
                    shutil.copystat(path, draft)  # With access lists and other extended attributes.
            keep_as_private(path if in_place else draft, [source] if source else [])
            file.write(data)
            file.flush()
            if old:
                os.fsync(file.fileno())  # A power cut must not cost the user's own text.
        if in_place:
            _overwrite(path, data)
        else:
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _behind_link(path: Path) -> Path:
    """Else a user's link could lead a run as root to any file of the machine."""
    if not path.is_symlink():
        return path
    if not path.exists():
        raise OSError(errno.ENOENT, "It is a link to a file that is not there")
    if sys.platform != "win32" and path.lstat().st_uid not in (path.stat().st_uid, os.geteuid()):
        raise OSError(errno.EPERM, "It is one user's link to another's file")
    return path.resolve()


def _give(file: int, owner: os.stat_result) -> bool:
    """Whether the file now has that owner and group. Only root can give both."""
    if sys.platform != "win32":
        for user, group in [(-1, owner.st_gid), (owner.st_uid, -1)]:
            with suppress(OSError):
                os.fchown(file, user, group)
    now = os.fstat(file)
    return (now.st_uid, now.st_gid) == (owner.st_uid, owner.st_gid)


def _overwrite(path: Path, data: bytes) -> None:
    """For a file that a new one cannot stand in for. Between the steps it is whole, with spaces after it."""
    with path.open("r+b") as file:
        size = file.seek(0, os.SEEK_END)
        file.write(b" " * (len(data) - size))  # A full disk shows here, before any old byte is lost.
        file.seek(0)
        file.write(data.ljust(size))
        file.truncate(len(data))
        os.fsync(file.fileno())


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """A path to write a file or a folder at. It replaces `target` only if the block ends well."""
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=f".{target.name}.", dir=target.parent))
    draft, previous = scratch / "new", scratch / "old"
    try:
        yield draft
        if draft.is_dir() and target.is_dir():
            target.rename(previous)  # A folder cannot be renamed over one that has files.
        draft.replace(target)
    finally:
        if previous.exists() and not target.exists():
            previous.rename(target)
        shutil.rmtree(scratch, ignore_errors=True)
