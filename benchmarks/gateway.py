"""The ceiling with a constant model, by workers and image size: python -m benchmarks.gateway PHOTOS"""

import asyncio
import io
import itertools
import os
import sys
import time
from pathlib import Path
from typing import Annotated

import typer
from PIL import Image

from benchmarks.constant import BATCH_MS, USUAL_BATCH_MS, show
from benchmarks.harness import Service, load, read_photos, running_service

_CONNECTIONS = 128
_PHOTOS = 16
_USUAL_PIXELS = 640 * 480


def main(
    photos: Path,
    workers: Annotated[list[int] | None, typer.Option(help="May be repeated; else 1 and 2.")] = None,
    size: Annotated[list[str] | None, typer.Option(help="As 640x480; may be repeated.")] = None,
    requests: Annotated[int, typer.Option(help="At 640 x 480; larger images get fewer.")] = 3000,
    batch_ms: Annotated[
        int, typer.Option(help="A batch's time. On few cores, more gives the batches of a larger machine.")
    ] = USUAL_BATCH_MS,
) -> None:
    os.environ[BATCH_MS] = str(batch_ms)
    show(photos)
    originals = [Image.open(io.BytesIO(photo)).convert("RGB") for photo in read_photos(photos)[:_PHOTOS]]
    sizes = [tuple(map(int, one.split("x"))) for one in size or ["640x480", "1920x1080", "4000x3000"]]
    files = {(width, height): [_jpeg(one, width, height) for one in originals] for width, height in sizes}
    for count in workers or [1, 2]:
        with running_service(
            f"--workers={count}", "--device=cpu", "--max-queue=512", constant=True
        ) as service:
            for (width, height), jpegs in files.items():
                kilobytes = sum(map(len, jpegs)) / len(jpegs) / 1e3
                print(f"{count} worker(s), {width} x {height} ({kilobytes:.0f} kB):")
                _measure(service, jpegs, max(2 * _CONNECTIONS, requests * _USUAL_PIXELS // (width * height)))
            print(f"  {service.memory_mb():.0f} MB in all")


def _measure(service: Service, jpegs: list[bytes], count: int) -> None:
    requests = (("/caption?read_text=never", jpeg) for jpeg in itertools.cycle(jpegs))
    asyncio.run(load(service.port, itertools.islice(requests, _CONNECTIONS), _CONNECTIONS))  # To warm up.
    batches = service.metric("unicap_batch_size_count")
    before, started = service.cpu_seconds(), time.perf_counter()
    replies = asyncio.run(load(service.port, itertools.islice(requests, count), _CONNECTIONS))
    rate = count / (time.perf_counter() - started)
    if failed := [reply.status for reply in replies if reply.status != 200]:
        sys.exit(f"Requests failed: {failed}")
    spent = {name: 1000 * (seconds - before[name]) / count for name, seconds in service.cpu_seconds().items()}
    parts = ", ".join(f"{name} {ms:.3f}" for name, ms in spent.items())
    size = count / (service.metric("unicap_batch_size_count") - batches)
    print(f"  {rate:.0f} a second, in batches of {size:.0f}")
    print(f"  {sum(spent.values()):.2f} ms of processor time each ({parts})")


def _jpeg(image: Image.Image, width: int, height: int) -> bytes:
    image.resize((width, height), Image.Resampling.LANCZOS).save(file := io.BytesIO(), "JPEG", quality=85)
    return file.getvalue()


if __name__ == "__main__":
    typer.run(main)
