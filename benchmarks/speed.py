"""The service beside its baselines, in one run: python -m benchmarks.speed PHOTOS"""

import asyncio
import itertools
import statistics
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.harness import Reply, Service, load, peak_memory_mb, read_photos, running_service

# Requests by concurrency. A GPU needs more than a folder holds, so there the photos repeat.
_CPU_REQUESTS = {1: 40, 8: 96, 32: 160}
_GPU_REQUESTS = {1: 200, 64: 8000, 512: 30_000}
_CONNECTIONS_A_CLIENT = 128  # One process could not send requests as fast as a GPU answers them.


def main(
    photos: Annotated[Path, typer.Argument(help="A folder of photos, or one screenshot.")],
    device: str = "cpu",
    peers: Annotated[bool, typer.Option(help="Time the other models too.")] = True,
    share: Annotated[float, typer.Option(min=0, max=1, help="Of the usual number of requests.")] = 1,
) -> None:
    """A screenshot is timed beside SmolVLM-500M, and photos beside BLIP-base and SmolVLM-256M."""
    # Here, so that the clients' processes do not import torch.
    from benchmarks import baselines
    from unicap.model.bundle.folder import STARTER, load_bundle
    from unicap.model.encoders.store import ClipStore
    from unicap.model.images import decode_image
    from unicap.model.runtime.cores import available_cores

    on_cpu, bundle = device == "cpu", load_bundle(STARTER)
    if on_cpu:
        ClipStore().graph(bundle.manifest.clip, "image", "fast")  # The start that is timed is a warm one.
    if photos.is_file():
        with running_service(f"--device={device}") as service:
            replies, _ = _send(service, "/caption", [photos.read_bytes()] * 6, 1)
        ours = statistics.median(reply.seconds for reply in replies[1:])  # The first loads the text reader.
        print(f"unicap: {ours:.2f} s")
        if peers:
            theirs = baselines.smolvlm("500M", [photos.read_bytes()] * 3, device)
            print(f"SmolVLM-500M: {theirs:.2f} s. The screenshot takes {ours / theirs:.2f} of that.")
        return

    files = read_photos(photos)
    counts = {
        at_once: max(at_once, round(share * count))
        for at_once, count in (_CPU_REQUESTS if on_cpu else _GPU_REQUESTS).items()
    }
    if len(files) < (needed := sum(counts.values()) if on_cpu else 1):
        sys.exit(f"{photos} needs {needed} photos, so that no request repeats another.")
    unused = itertools.cycle(files)
    with running_service(f"--device={device}") as service:
        print(f"{available_cores()} cores, {device}. Ready in {service.seconds_to_ready:.1f} s.")
        trials = [("/caption", *pair) for pair in counts.items()]
        results = []
        for target, at_once, count in (
            trials if on_cpu else [*trials, ("/caption?neutral=true", *trials[-1][1:])]
        ):
            if not on_cpu:  # Each size of batch records its graphs on first use.
                _send(service, target, list(itertools.islice(unused, 8 * at_once)), at_once)
            results.append(_trial(service, target, list(itertools.islice(unused, count)), at_once))
        peak = sum(peak_memory_mb(one.pid) for one in (service.process, *service.process.children()))
        print(f"Peak memory: {peak:.0f} MB")
    rate, lone = max(rate for rate, _ in results[: len(trials)]), results[0][1]
    if not peers:
        return

    if on_cpu:
        images = [
            decode_image(photo, bundle.manifest.clip.preprocessing)
            for photo in files[: max(2, round(48 * share))]
        ]
        print(f"Bare encoder: {1 / baselines.bare_encoder(bundle, images):.2f} images/s")
        print(f"Plain fp32 PyTorch loop: {1 / baselines.plain_pytorch(bundle, images[:7]):.2f} captions/s")
    batches = [1, 4] if on_cpu else [1, 64, 256]
    blip = baselines.blip_base(batches, device, max(1, round(3 * share)))
    for batch, seconds in zip(batches, blip, strict=True):
        print(f"BLIP-base (random weights), batch {batch}: {1 / seconds:.3f} captions/s")
    print(f"Throughput: {rate * min(blip):.1f} times BLIP-base's")
    print(f"A lone request: 1/{blip[0] / lone:.1f} of BLIP-base's time")
    smol = baselines.smolvlm("256M", files[: max(1, round(5 * share))], device)
    print(
        f"SmolVLM-256M, batch 1: {1 / smol:.3f} captions/s. A lone request: 1/{smol / lone:.1f} of its time"
    )


def _trial(service: Service, target: str, photos: list[bytes], at_once: int) -> tuple[float, float]:
    """Captions a second, and the median request's seconds."""
    replies, seconds = _send(service, target, photos, at_once)
    p50, p99 = np.percentile([reply.seconds for reply in replies], [50, 99])
    print(f"{target}, {at_once} at once: {len(replies) / seconds:.2f} captions/s")
    print(f"  p50 {1000 * p50:.0f} ms, p99 {1000 * p99:.0f} ms\n  mean ms by stage: {_stages(replies)}")
    return len(replies) / seconds, p50


def _send(service: Service, target: str, photos: list[bytes], at_once: int) -> tuple[list[Reply], float]:
    """The replies, and the seconds from the first request to the last reply."""
    clients = -(-at_once // _CONNECTIONS_A_CLIENT)
    with ProcessPoolExecutor(clients, get_context("spawn")) as pool:
        jobs = [
            pool.submit(_client, service.port, target, photos[n::clients], at_once // clients)
            for n in range(clients)
        ]
        parts, starts, ends = zip(*(job.result() for job in jobs), strict=True)
    replies = [reply for part in parts for reply in part]
    if failed := Counter(reply.status for reply in replies if reply.status != 200):
        sys.exit(f"Requests failed, by status: {dict(failed)}")
    return replies, max(ends) - min(starts)


def _client(
    port: int, target: str, photos: list[bytes], connections: int
) -> tuple[list[Reply], float, float]:
    started = time.time()
    return asyncio.run(load(port, [(target, photo) for photo in photos], connections)), started, time.time()


def _stages(replies: list[Reply]) -> str:
    """A stage that a request skips counts as 0."""
    totals: dict[str, float] = defaultdict(float)
    for reply in replies:
        for stage, _, duration in (
            part.partition(";dur=") for part in reply.headers["server-timing"].split(", ")
        ):
            totals[stage] += float(duration)
    return ", ".join(f"{stage} {total / len(replies):.0f}" for stage, total in totals.items())


if __name__ == "__main__":
    typer.run(main)
