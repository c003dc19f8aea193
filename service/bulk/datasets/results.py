"""The folder of results. A shard is done if, and only if, its file is there: nothing else is kept."""

import json
import os
import secrets
import shutil
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from unicap.model.contract.errors import DataError
from unicap.model.runtime.files import keep_as_private
from unicap.model.shards.finding import PARQUET, Place, reaching
from unicap.model.shards.provenance import METADATA_KEY, Provenance, read_provenance
from unicap.service.bulk.datasets.captioning import Part
from unicap.service.bulk.datasets.chunks import Position

_GROUP_ROWS = 1024
_CHECKED_AT_ONCE = 16


def result_names(shards: Sequence[Place]) -> dict[str, Place]:
    """A result is named for its shard, and for as many of its folders as it takes to tell all apart."""
    paths = [(*Path(str(shard)).parts[:-1], shard.stem) for shard in shards]
    for depth in range(1, max(map(len, paths)) + 1):
        names = ["-".join(parts[-depth:]) + PARQUET for parts in paths]
        if len({name.casefold() for name in names}) == len(names):
            return dict(zip(names, shards, strict=True))
    twice = Counter(name.casefold() for name in names).most_common(1)[0][0]
    first, second, *_ = (shard for name, shard in zip(names, shards, strict=True) if name.casefold() == twice)
    raise DataError(f"The results of {first} and {second} would have one name. Leave one out.")


class Results:
    def __init__(self, folder: Place, shards: Mapping[str, Place], run: dict[str, Any]) -> None:
        """`shards` are all of the sources', also those that another --shard does."""
        self._folder, self._shards, self._run = folder, shards, run

    def check_writable(self) -> None:
        """Before the model loads, and not after a shard's work."""
        files, trial = self._folder.files, self._hidden()
        with reaching(self._folder):
            if self._folder.is_local:  # Elsewhere it could make a bucket of a misspelt name.
                files.makedirs(self._folder.path, exist_ok=True)
            files.pipe_file(trial.path, b"")
            files.rm_file(trial.path)

    def missing(self, names: Sequence[str]) -> list[str]:
        """Those that are still to do. Refuses a folder that holds other work."""
        present: set[str] = set()
        with reaching(self._folder), suppress(FileNotFoundError):
            present = {one.name for one in self._folder.children() if one.is_parquet}
        # Each --shard looks at its own files, and at one of the others'.
        others = sorted(present & self._shards.keys() - set(names))
        with ThreadPoolExecutor(_CHECKED_AT_ONCE) as pool:
            checked = sorted(present - set(others[1:]))
            found = dict(zip(checked, pool.map(self._check, checked), strict=True))
        renamed = {one.shard: name for name, one in found.items() if name not in self._shards}
        left = [name for name in names if name not in present]
        for name in left:
            if earlier := renamed.get(self._reference(self._shards[name])):
                raise DataError(
                    f"Among these shards, {self._folder / earlier} has to be called {name}. Rename it."
                )
        return left

    def publish(self, name: str, draft: "Draft", fingerprint: str) -> None:
        shard, files = self._shards[name], self._folder.files
        target, hidden = self._folder / name, self._hidden()
        with reaching(target):
            content = draft.finish(
                Provenance(shard=self._reference(shard), fingerprint=fingerprint, run=self._run)
            )
            try:
                with files.open(hidden.path, "wb") as file:
                    if hidden.is_local and shard.is_local:
                        keep_as_private(Path(hidden.path), [Path(shard.path)])
                    shutil.copyfileobj(content, file)
                    if hidden.is_local:
                        file.flush()
                        os.fsync(file.fileno())
                files.mv(hidden.path, target.path)
            except BaseException:
                with suppress(Exception):
                    files.rm_file(hidden.path)
                raise

    def _hidden(self) -> Place:
        return self._folder / f".unicap-{secrets.token_hex(8)}"

    def _check(self, name: str) -> Provenance:
        place, advice = self._folder / name, "or name another --out"
        try:
            found = read_provenance(place)
        except DataError as error:
            raise DataError(f"{error} Move it away, {advice}.") from error
        if found is None:
            raise DataError(f"{place} was not written by this command. Name another --out.")
        for flag in sorted(found.run.keys() | self._run.keys()):
            if found.run.get(flag) != self._run.get(flag):
                was, now = (
                    json.dumps(run[flag]) if flag in run else "unset" for run in (found.run, self._run)
                )
                raise DataError(
                    f"{place} was made with --{flag.replace('_', '-')} {was}, and now it is {now}. "
                    f"Repeat the earlier flags, {advice}."
                )
        if shard := self._shards.get(name):
            with (
                reaching(shard),
                suppress(FileNotFoundError),
            ):  # A shard that is done may have been cleared away.
                if shard.fingerprint() != found.fingerprint:
                    raise DataError(f"{place} was made from another file than {shard}. Delete it, {advice}.")
        return found

    def _reference(self, shard: Place) -> str:
        if shard.is_local and self._folder.is_local:
            with suppress(ValueError):  # On Windows there is no relative path to another drive.
                real = Path(shard.path).parent.resolve() / shard.name
                return Path(os.path.relpath(real, Path(self._folder.path).resolve())).as_posix()
        return str(shard)


class Draft:
    """One shard's rows in a temporary file, in the shard's order. Parts may come in any order, and twice."""

    def __init__(self, schema: pa.Schema) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._writer = pq.ParquetWriter(self._file, schema, compression="zstd")
        self._early: dict[int, Part] = {}
        self._group: list[pa.Table] = []
        self._next = 0
        self.causes: Counter[str | None] = Counter()  # Its rows by their error's code.

    def add(self, part: Part) -> Position | None:
        """The last part's position, once all have come."""
        self._early[part.position.number] = part
        while ready := self._early.pop(self._next, None):
            self._next += 1
            self._group.append(ready.rows)
            self.causes.update(ready.rows["error_code"].to_pylist())
            last = ready.position.fingerprint or ready.position.fault
            if last or sum(map(len, self._group)) >= _GROUP_ROWS:
                self._writer.write_table(pa.concat_tables(self._group))
                self._group.clear()
            if last:
                return ready.position
        return None

    def finish(self, provenance: Provenance) -> IO[bytes]:
        self._writer.add_key_value_metadata({METADATA_KEY: json.dumps(provenance.model_dump())})
        self._writer.close()
        self._file.seek(0)
        return self._file

    def close(self) -> None:
        with suppress(OSError), self._file:  # A full disk has been reported already.
            self._writer.close()
