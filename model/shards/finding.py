"""From a path, a folder, a pattern or an fsspec URL to the shards that it names."""

import glob
import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from fsspec import AbstractFileSystem, url_to_fs
from fsspec.implementations.local import LocalFileSystem

from unicap.model.contract.errors import DataError, UnicapError

TAR_SUFFIXES, PARQUET = (".tar", ".tar.gz", ".tgz"), ".parquet"
SHARD_SUFFIXES = (*TAR_SUFFIXES, PARQUET)

_BRACES = re.compile(r"\{([^{}]*)\}")
_RANGE = re.compile(r"(\d+)\.\.(\d+)")
_URL_SECRETS = re.compile(r"(?<=://)[^/\s]*@|(?<=\S)\?\S+=\S*")
_END_BYTES = 2**16


@dataclass(frozen=True)
class Place:
    """A file or a folder, here or elsewhere. It need not exist."""

    files: AbstractFileSystem
    path: str

    @classmethod
    def at(cls, text: str | Path) -> "Place":
        with reaching(str(text)):
            return cls(*url_to_fs(str(text)))

    def __str__(self) -> str:
        if self.is_local:
            return str(Path(self.path))
        return _URL_SECRETS.sub("", self.files.unstrip_protocol(self.path))

    def __truediv__(self, name: str) -> "Place":
        return Place(self.files, f"{self.path.rstrip('/')}/{name}")

    @property
    def is_local(self) -> bool:
        return isinstance(self.files, LocalFileSystem)

    @property
    def name(self) -> str:
        return Path(str(self)).name

    @property
    def stem(self) -> str:
        return next(
            (self.name[: -len(end)] for end in SHARD_SUFFIXES if self.name.lower().endswith(end)), self.name
        )

    @property
    def is_shard(self) -> bool:
        return self.name.lower().endswith(SHARD_SUFFIXES)

    @property
    def is_parquet(self) -> bool:
        return self.name.lower().endswith(PARQUET)

    def children(self) -> list["Place"]:
        """In order of name, without hidden ones."""
        found = (Place(self.files, path) for path in sorted(self.files.ls(self.path, detail=False)))
        return [one for one in found if not is_hidden(one.name)]

    def fingerprint(self) -> str:
        """Of a file's size and its two ends, so that it is cheap, and the same for a copy."""
        size = self.files.size(self.path)
        ends = (0, min(size, _END_BYTES)), (max(0, size - _END_BYTES), size)
        content = b"".join(self.files.cat_file(self.path, start=start, end=end) for start, end in ends)
        return f"{size}-{hashlib.sha256(content).hexdigest()[:16]}"


def find_shards(source: str | Path) -> list[Place]:
    """A shard that a brace range names is listed even if it is missing, so that the gap gets reported."""
    with reaching(str(source)):
        whole = Place.at(source)
        if whole.files.isfile(whole.path):
            return [whole]
        if whole.files.isdir(whole.path):
            shards = without_listings(one for one in whole.children() if one.is_shard)
        else:
            shards = [one for pattern in _expand_braces(whole.path) for one in _matches(whole.files, pattern)]
        if not any(one.files.isfile(one.path) for one in shards):
            with suppress(FileNotFoundError):  # `isfile` hides any other cause, such as a wrong key.
                whole.files.info(whole.path)
            raise DataError(f"No tar shards or Parquet files were found at {whole}. Check the path.")
    return shards


def without_listings(shards: Iterable[Place]) -> list[Place]:
    """img2dataset puts 00000.parquet, which lists URLs and holds no pictures, beside 00000.tar."""
    shards = list(shards)
    tars = {(PurePosixPath(one.path).parent, one.stem) for one in shards if not one.is_parquet}
    return [
        one for one in shards if not (one.is_parquet and (PurePosixPath(one.path).parent, one.stem) in tars)
    ]


def is_pattern(text: str) -> bool:
    return any(sign in text for sign in "*?[{")


def is_hidden(name: str) -> bool:
    """Covers the ._a.jpg files and __MACOSX folders that macOS adds to archives."""
    return name.startswith(".") or name == "__MACOSX"


@contextmanager
def reaching(place: Place | str) -> Iterator[None]:
    try:
        yield
    except UnicapError:
        raise
    except Exception as error:  # The errors of fsspec's many clients share no narrower base class.
        raise DataError(f"Cannot use {_URL_SECRETS.sub('', str(place))}: {cause(error)}.") from error


def cause(error: Exception) -> str:
    if isinstance(error, FileNotFoundError):
        return "No such file or directory"
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return _URL_SECRETS.sub("", " ".join(text.split())).rstrip(".")


def _matches(files: AbstractFileSystem, pattern: str) -> list[Place]:
    if not is_pattern(pattern):
        return [Place(files, pattern)]
    fixed = re.split(r"[*?\[]", pattern)[0].count("/")
    if isinstance(files, LocalFileSystem):  # fsspec's own does not go into links to folders.
        paths = sorted(Path(path).as_posix() for path in glob.glob(pattern, recursive=True))  # noqa: PTH207
    else:
        paths = sorted(files.glob(pattern))
    return [Place(files, path) for path in paths if not any(map(is_hidden, path.split("/")[fixed:]))]


def _expand_braces(pattern: str) -> list[str]:
    """Expand {000..012} and {a,b} as a shell does."""
    if not (braces := _BRACES.search(pattern)):
        return [pattern]
    if bounds := _RANGE.fullmatch(braces[1]):
        choices = [str(n).zfill(len(bounds[1])) for n in range(int(bounds[1]), int(bounds[2]) + 1)]
    else:
        choices = braces[1].split(",")
    endings = _expand_braces(pattern[braces.end() :])
    return [pattern[: braces.start()] + choice + ending for choice in choices for ending in endings]
