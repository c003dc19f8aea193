"""`unicap search`: how often a caption finds its photo, and how long a large library takes.

python -m benchmarks.search retrieval REFERENCES.json PHOTOS
python -m benchmarks.search scale
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import numpy as np
import psutil
import typer

from unicap.model.encoders.spec import SIGLIP_SPEC
from unicap.service.bulk.finding.listing import list_images
from unicap.service.bulk.finding.walk import Selection
from unicap.service.bulk.job import Shard
from unicap.service.bulk.search.index import index_path, open_index

app = typer.Typer()
_SEARCH = [sys.executable, "-c", "from unicap.service.cli import main; main()", "search", "-"]


@app.command()
def retrieval(references: Path, photos: Path, wording: str = "{}") -> None:
    """The first caption of each photo in a COCO captions file is a query, with `wording` around it."""
    coco = json.loads(references.read_bytes())
    captions = {one["image_id"]: one["caption"] for one in reversed(coco["annotations"])}
    names = [image["file_name"] for image in coco["images"]]
    queries = [wording.format(" ".join(captions[image["id"]].split())) for image in coco["images"]]
    printed = subprocess.check_output([*_SEARCH, str(photos)], input="\n".join(queries), encoding="utf-8")
    found = [[Path(line).name for line in block.splitlines()] for block in printed.strip().split("\n\n")]
    print(f"{len(names):,} photos")
    for count in (1, 5, 10):
        hits = sum(name in best[:count] for name, best in zip(names, found, strict=True))
        print(f"In the first {count}: {hits / len(names):.1%}")


@app.command()
def scale(photos: int = 100_000, queries: int = 20) -> None:
    """Empty files with random vectors: a search reads no indexed photo, and its time ignores the values."""
    with _indexed_library(photos) as folder:
        size, started = index_path(SIGLIP_SPEC.label).stat().st_size, time.perf_counter()
        pipe, seconds = subprocess.PIPE, []
        with psutil.Popen([*_SEARCH, str(folder)], stdin=pipe, stdout=pipe, text=True) as process:
            for number in range(queries + 1):
                print(f"{number} dogs on a beach", file=process.stdin, flush=True)
                matches = list(iter(lambda: process.stdout.readline().strip(), ""))
                if not matches:
                    sys.exit("The search printed nothing.")
                seconds.append(time.perf_counter() - started)
                started = time.perf_counter()
            memory = process.memory_info().rss
    print(f"{photos:,} photos: an index of {size / 1e6:.0f} MB, and {memory / 1e6:.0f} MB of memory")
    print(f"From the start to the first answer: {seconds[0]:.1f} s")
    print(f"Each later query: median {median(seconds[1:]):.3f} s, slowest {max(seconds[1:]):.3f} s")


@contextmanager
def _indexed_library(photos: int) -> Iterator[Path]:
    """In a cache folder of its own, which shares the exported encoders with the user's."""
    encoders = index_path("").parents[1] / "onnx"
    encoders.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["UNICAP_CACHE_DIR"] = scratch
        Path(scratch, "onnx").symlink_to(encoders.resolve())
        folder, random = Path(scratch, "photos"), np.random.default_rng(0)
        for number in range(photos):
            if number % 500 == 0:
                (album := folder / f"album {number // 500}").mkdir(parents=True)
            (album / f"IMG_{number}.jpg").touch()
        with (
            list_images(Selection((folder,)), Shard()) as images,
            open_index(SIGLIP_SPEC.label) as index,
        ):
            for (item,) in images.left():
                vector = random.standard_normal(SIGLIP_SPEC.vector_width, np.float32)
                index.add(item, random.bytes(16), vector / np.linalg.norm(vector))
        yield folder


if __name__ == "__main__":
    app()
