"""Make the set again, with git, from the list of where each picture came from."""

import hashlib
import os
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel

from benchmarks.everyday.parts import Group, Picture
from benchmarks.everyday.records import write_records
from unicap.model.contract.errors import UnicapError

SOURCES = Path(__file__).with_name("sources.jsonl")


class Source(BaseModel):
    """One repository's pictures. They are all in one part, so no site is both tuned on and held."""

    repo: str
    commit: str
    part: str
    pictures: list[tuple[str, Group, str, str]]  # File name, group, blob id, path.


def make_set(sources: list[Source], base: str, out: Path) -> list[str]:
    """Returns why any repository is missing. Files that are there already, and right, are kept."""
    parts, failures = defaultdict[str, list[Picture]](list), []
    for source in sources:
        try:
            _copy_pictures(source, base, out / source.part)
        except UnicapError as error:
            failures.append(f"{source.repo}: {error}")
            continue
        parts[source.part] += (
            Picture(file_name=name, group=group, repo=source.repo, commit=source.commit, path=path)
            for name, group, _, path in source.pictures
        )
    for part, pictures in parts.items():
        write_records(out / part / "index.jsonl", sorted(pictures, key=lambda picture: picture.file_name))
    return failures


def _copy_pictures(source: Source, base: str, folder: Path) -> None:
    missing = [
        (folder / name, blob, path)
        for name, _, blob, path in source.pictures
        if not (folder / name).exists() or _blob_id((folder / name).read_bytes()) != blob
    ]
    if not missing:
        return
    folder.mkdir(parents=True, exist_ok=True)
    with _repository(source, base) as repository:
        for file, blob, path in missing:
            data = _git(repository, "cat-file", "blob", f"{source.commit}:{path}")
            if (found := _blob_id(data)) != blob:
                raise UnicapError(f"{path} is blob {found}, and the list has {blob}.")
            file.write_bytes(data)


@contextmanager
def _repository(source: Source, base: str) -> Iterator[Path]:
    if Path(base).is_dir():
        yield Path(base, source.repo)
        return
    with tempfile.TemporaryDirectory() as name:
        clone = Path(name)
        _git(clone, "init", "--bare")
        _git(clone, "remote", "add", "origin", f"{base.rstrip('/')}/{source.repo}")
        # Only the commit's trees: git then fetches each blob when it is read.
        _git(clone, "fetch", "--depth=1", "--filter=blob:none", "origin", source.commit)
        yield clone


def _git(folder: Path, *arguments: str) -> bytes:
    environment = os.environ | {
        "GIT_TERMINAL_PROMPT": "0"
    }  # GitHub asks for a login if a repository is gone.
    done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, env=environment)
    if done.returncode:
        raise UnicapError(" ".join(done.stderr.decode(errors="replace").split()))
    return done.stdout


def _blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()
