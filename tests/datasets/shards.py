"""Writes shards as img2dataset and Hugging Face's `datasets` do, and reads results."""

import io
import json
import tarfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from tests.toys import picture


def write_tar(path, samples):
    """`samples` maps each key to its members, by suffix."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w") as archive:
        for key, members in samples.items():
            for suffix, value in members.items():
                content = value if isinstance(value, bytes) else json.dumps(value).encode()
                header = tarfile.TarInfo(f"{key}.{suffix}")
                header.size = len(content)
                archive.addfile(header, io.BytesIO(content))
    return Path(path)


def numbered(numbers):
    return {
        f"{n:09}": {"png": picture(n), "json": {"alt": f"Alt {n}"}, "txt": f"Text {n}".encode()}
        for n in numbers
    }


def write_tars(folder, shards, each):
    return [
        write_tar(Path(folder, f"{at:05}.tar"), numbered(range(at * each, (at + 1) * each)))
        for at in range(shards)
    ]


def write_parquet(path, **columns):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)
    return Path(path)


def images(numbers):
    return [{"bytes": picture(n), "path": f"{n}.png"} for n in numbers]


def rows(path):
    """Of a file, or of a folder's files in order of name."""
    files = sorted(Path(path).glob("*.parquet")) if Path(path).is_dir() else [path]
    return [row for file in files for row in pq.read_table(file).to_pylist()]


def captions(path):
    return [(row["key"], row["caption"]) for row in rows(path)]
