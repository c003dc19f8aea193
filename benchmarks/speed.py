"""The service beside its baselines, in one run: python -m benchmarks.speed PHOTOS"""

import asyncio
import itertools
import sys
import time
from pathlib import Path

import numpy as np
import typer

from benchmarks import baselines
from benchmarks.harness import Reply, load, peak_memory_mb, read_photos, running_service
from model.bundle import STARTER, load_bundle
from model.encoders.store import ClipStore
from model.images import decode_image
from model.runtime.cores import available_cores

_REQUESTS = {1: 40, 8: 96, 32: 160}  # By concurrency.


def main(photos: Path) -> None:
    files = read_photos(photos)
    if len(files) < sum(_REQUESTS.values()):
        sys.exit(f"{photos} needs {sum(_REQUESTS.values())} photos, so that no request repeats another.")
    bundle, unused = load_bundle(STARTER), iter(files)
    ClipStore().graph(bundle.manifest.clip, "image", "fast")  # The start that is timed is a warm one.
    rates, latencies = {}, {}
    with running_service("--device=cpu") as service:
        print(f"{available_cores()} cores. Ready in {service.seconds_to_ready:.1f} s.")
        for concurrency, count in _REQUESTS.items():
            requests = [("/caption", photo) for photo in itertools.islice(unused, count)]
            started = time.perf_counter()
            replies = asyncio.run(load(service.port, requests, concurrency))
            rates[concurrency] = count / (time.perf_counter() - started)
            if failed := [reply.status for reply in replies if reply.status != 200]:
                sys.exit(f"Requests failed: {failed}")
            p50, p99 = np.percentile([1000 * reply.seconds for reply in replies], [50, 99])
            latencies[concurrency] = p50 / 1000
            print(f"{concurrency} at once: {rates[concurrency]:.2f} captions/s")
            print(f"  p50 {p50:.0f} ms, p99 {p99:.0f} ms")
            print(f"  mean ms by stage: {_stages(replies)}")
        print(f"Peak memory: {peak_memory_mb(service.process.pid):.0f} MB")

    images = [decode_image(photo, bundle.manifest.clip.preprocessing) for photo in files[:48]]
    print(f"Bare encoder: {1 / baselines.bare_encoder(bundle, images):.2f} images/s")
    print(f"Plain fp32 PyTorch loop: {1 / baselines.plain_pytorch(bundle, images[:7]):.2f} captions/s")
    one, four = baselines.blip_base([1, 4])
    print(f"BLIP-base (random weights): {1 / one:.3f} captions/s at batch 1, {1 / four:.3f} at batch 4")
    print(f"Throughput: {max(rates.values()) * min(one, four):.1f} times BLIP-base's")
    print(f"A lone request: 1/{one / latencies[1]:.1f} of BLIP-base's time")


def _stages(replies: list[Reply]) -> str:
    timings = [
        dict(p.split(";dur=") for p in reply.headers["server-timing"].split(", ")) for reply in replies
    ]
    return ", ".join(f"{stage} {np.mean([float(one[stage]) for one in timings]):.0f}" for stage in timings[0])


if __name__ == "__main__":
    typer.run(main)
