"""Peak memory of a run on N and on 10 N pairs: python -m benchmarks.training_memory

Encoding that many photos would take hours, so the images are tiny and their cached features random.
Reading, indexing, sampling and training are the real ones.
"""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import torch
import typer
from PIL import Image

from unicap.model.encoders.features import ImageFeatures
from unicap.model.encoders.spec import SIGLIP_SPEC
from unicap.train.data.cache import FeatureCache, image_digest

_RECIPE = """
name = "memory"
vocabulary_size = 2000
encoder.cache = "features.sqlite"
model = { width = 128, heads = 4, grid_side = 1, keywords = 0 }
sources = [{ path = "*.tar" }]
training = { steps = 50, batch_size = 32 }
"""
_SHARD = 5000


def main(pairs: int = 10_000) -> None:
    for count in (pairs, 10 * pairs):
        with tempfile.TemporaryDirectory() as folder:
            _write_data(Path(folder), count)
            command = [
                sys.executable,
                "-m",
                "train",
                "run",
                f"{folder}/recipe.toml",
                "--out",
                f"{folder}/out",
            ]
            process = subprocess.Popen([*command, "--device=cpu"])
            print(f"{count} pairs: peak {_peak_bytes(process.pid) / 1e6:.0f} MB")


def _peak_bytes(child: int) -> int:
    """Waits for it to end."""
    if sys.platform == "linux":
        _, status, usage = os.wait4(child, 0)
        if status == 0:
            return usage.ru_maxrss * 1024
    sys.exit("The run failed, or this is not Linux.")


def _write_data(folder: Path, count: int) -> None:
    (folder / "recipe.toml").write_text(_RECIPE)
    random, words = np.random.default_rng(0), "a dog cat red on the beach with two people and train".split()
    with closing(FeatureCache(folder / "features.sqlite", SIGLIP_SPEC, "fast", 1)) as cache:
        for start in range(0, count, _SHARD):
            with tarfile.open(folder / f"{start:09}.tar", "w") as shard:
                for number in range(start, min(count, start + _SHARD)):
                    Image.frombytes("L", (4, 1), number.to_bytes(4)).save(image := io.BytesIO(), "PNG")
                    grid = torch.randn(1, 1, SIGLIP_SPEC.grid_width)
                    cache.put_images([image_digest(image.getvalue())], ImageFeatures(grid, grid[0]))
                    caption = " ".join(random.choice(words, 10)).encode()
                    for suffix, content in (("png", image.getvalue()), ("txt", caption)):
                        member = tarfile.TarInfo(f"{number}.{suffix}")
                        member.size = len(content)
                        shard.addfile(member, io.BytesIO(content))


if __name__ == "__main__":
    typer.run(main)
