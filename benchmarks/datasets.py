"""`unicap dataset`: python -m benchmarks.datasets rate PHOTOS, or memory PHOTOS

Both make shards of the photos as img2dataset does by default: 256 pixels square, with white bars.
"""

import asyncio
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from PIL import Image, ImageOps

from benchmarks.local_cluster import local_cluster
from unicap.model.runtime.cores import available_cores
from unicap.service.settings import ModelSettings

if TYPE_CHECKING:
    from unicap.service.core.engine import Engine

_SHARDS = 4

app = typer.Typer(add_completion=False)


@app.command()
def rate(photos: Path, count: Annotated[int, typer.Option(min=_SHARDS)] = 320) -> None:
    """Pictures a second, from when the model is ready until the last file is written.

    The engine's own rate is on decoded pixels. It reads no text, so neither do the runs held against it.
    """
    with tempfile.TemporaryDirectory() as name:
        folder, each = Path(name), count // _SHARDS
        shards = _write_shards(folder / "shards", photos, _SHARDS, each)
        engine = _engine_rate(shards)
        print(f"The engine alone: {engine:.2f} a second", flush=True)

        def measure(label: str, *flags: str, environment: Mapping[str, str] = os.environ) -> None:
            with tempfile.TemporaryDirectory(dir=folder) as run:
                out, loaded = Path(run, "out"), Path(run, "loaded")
                loaded.mkdir()
                command = _command(f"load_noting({str(loaded)!r})", folder / "shards", out, *flags)
                subprocess.run(command, env=environment, check=True)
                ended = max(file.stat().st_mtime for file in out.iterdir())
                found = _SHARDS * each / (ended - min(file.stat().st_mtime for file in loaded.iterdir()))
            print(f"{label}: {found:.2f} a second, {found / engine:.0%} of the engine's", flush=True)

        measure("One machine", "--read-text=never")
        with local_cluster(available_cores()) as cluster:
            measure("Ray", "--read-text=never", f"--ray={cluster.address}", environment=cluster.environment)
        measure("One machine, reading text as by default")


@app.command()
def memory(photos: Path, fewer: int = 5000, more: int = 50_000) -> None:
    """The peak with a constant in place of the model, and --embed. All the pictures are in one shard."""
    if sys.platform != "linux":
        raise SystemExit("This measures memory as Linux reports it.")
    from benchmarks import constant

    constant.show(photos)
    peaks = []
    for count in (fewer, more):
        with tempfile.TemporaryDirectory() as name:
            [shard] = _write_shards(Path(name, "shards"), photos, 1, count)
            command = _command("load_constant", shard, Path(name, "out"), "--embed")
            _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
        if status:
            raise typer.Exit(1)
        peaks.append(usage.ru_maxrss / 1024)
        print(f"{count:,} pictures: {peaks[-1]:.0f} MiB", flush=True)
    print(f"The second is {peaks[1] / peaks[0] - 1:+.1%} on the first.")


def load_noting(folder: str) -> Callable[[ModelSettings], "Engine"]:
    """A loader that puts a file in `folder` when a model is ready."""

    def load(settings: ModelSettings) -> "Engine":
        from unicap.service.core.engine import load_engine

        engine = load_engine(settings)
        Path(folder, str(os.getpid())).touch()
        return engine

    return load


def load_constant(settings: ModelSettings) -> "Engine":
    from benchmarks import constant
    from unicap.service.settings import Settings

    return constant.load(Settings(**dict(settings)))


def _command(loader: str, source: Path, out: Path, *flags: str) -> list[str]:
    code = f"from benchmarks import datasets; from unicap.service.cli import main; main(datasets.{loader})"
    return [sys.executable, "-c", code, "dataset", str(source), f"--out={out}", "--quiet", *flags]


def _engine_rate(shards: Sequence[Path]) -> float:
    from unicap.model.contract.options import Options
    from unicap.model.images import decode_image
    from unicap.model.shards.bars import without_bars
    from unicap.model.shards.finding import Place
    from unicap.model.shards.tar import read_tar
    from unicap.service.core.engine import load_engine
    from unicap.service.core.jobs import CaptionJob
    from unicap.service.core.metrics import Metrics

    engine = load_engine(ModelSettings())
    records = (record for shard in shards for record in read_tar(Place.at(shard), []))
    files = (without_bars(record.picture(), record.fields(), "BMP") for record in records)
    jobs = [CaptionJob(decode_image(file, engine.info.preprocessing), Options()) for file in files]

    async def run() -> float:
        async with engine.running(Metrics()):
            started = time.perf_counter()
            await asyncio.gather(*map(engine.run, jobs))
            return len(jobs) / (time.perf_counter() - started)

    return asyncio.run(run())


def _write_shards(folder: Path, photos: Path, count: int, each: int) -> list[Path]:
    def members(photo: Path) -> dict[str, bytes]:
        with Image.open(photo) as image:
            about = {"original_width": image.width, "original_height": image.height}
            square = ImageOps.pad(image.convert("RGB"), (256, 256), color="white")
        square.save(file := io.BytesIO(), "JPEG", quality=95)
        return {"jpg": file.getvalue(), "json": json.dumps(about).encode()}

    if not (found := sorted(photos.glob("*.jpg"))[: count * each]):
        raise typer.BadParameter(f"{photos} holds no .jpg files.")
    folder.mkdir()
    samples, shards = cycle(map(members, found)), [folder / f"{at:05}.tar" for at in range(count)]
    for shard in shards:
        with tarfile.open(shard, "w") as archive:
            for number, sample in enumerate(islice(samples, each)):
                for suffix, content in sample.items():
                    header = tarfile.TarInfo(f"{shard.stem}{number:05}.{suffix}")
                    header.size = len(content)
                    archive.addfile(header, io.BytesIO(content))
    return shards


if __name__ == "__main__":
    app()
