"""Build this repository's TensorRT engines, and install each only if it agrees with fp32.

`unicap export` copies this file into the repository. It runs on the GPU host, in Triton's own image,
where there is no unicap, so it uses only the standard library.
"""

import json
import math
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser, Namespace
from array import array
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from statistics import fmean

PLAN = "model.plan"
CANDIDATE = "candidate.plan"
PROBE_INDEX = "probes/index.json"

_CONFIG = "configs/tensorrt.pbtxt"
_GRAPH = "half.onnx"
_PATIENCE_SECONDS = 300
_JSON_LENGTH = "Inference-Header-Content-Length"


class EngineError(Exception):
    """An engine that cannot be built or must not be served."""


@dataclass(frozen=True)
class Probes:
    """Describes the raw arrays `<tensor name>.bin` beside it."""

    source: str
    datatype: str
    item_shape: list[int]
    count: int
    widths: dict[str, int]  # The last dimension of each output.
    max_batch_size: int


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--least-cosine", type=float, default=0.995)
    parser.add_argument("--trtexec", default=shutil.which("trtexec") or "/usr/src/tensorrt/bin/trtexec")
    parser.add_argument("--tritonserver", default="tritonserver")
    options = parser.parse_args()
    repository = Path(__file__).resolve().parent
    models = sorted(index.parents[1] for index in repository.glob(f"clip_*/{PROBE_INDEX}"))
    if not models:
        sys.exit(f"{repository} has no TensorRT variant. Run `unicap export` without --cpu-only.")
    for model in models:
        try:
            outcome = install_engine(model, options)
        except (EngineError, OSError, HTTPException) as error:
            sys.exit(f"{model.name}: {error}\nTo serve fp32 instead, give Triton --model-config-name=gpu.")
        print(f"{model.name}: {outcome}", flush=True)


def install_engine(model: Path, options: Namespace) -> str:
    probes = Probes(**json.loads((model / PROBE_INDEX).read_text()))
    [graph] = model.glob(f"*/{_GRAPH}")
    plan, candidate = graph.with_name(PLAN), graph.with_name(CANDIDATE)
    if plan.exists():
        try:
            return f"kept the engine, with cosine {_verify(plan, probes, options):.5f} to fp32"
        except EngineError as error:  # A plan is tied to the GPU and the TensorRT that built it.
            print(f"{model.name}: building the engine again. {error}", flush=True)
            plan.unlink()
    try:
        _build(graph, candidate, probes, options)
        cosine = _verify(candidate, probes, options)
        candidate.replace(plan)
    finally:
        candidate.unlink(missing_ok=True)
    return f"built the engine, with cosine {cosine:.5f} to fp32"


def _build(graph: Path, plan: Path, probes: Probes, options: Namespace) -> None:
    batches = {"min": 1, "opt": math.ceil(probes.max_batch_size / 2), "max": probes.max_batch_size}
    item = "x".join(map(str, probes.item_shape))
    shapes = [f"--{bound}Shapes={probes.source}:{batch}x{item}" for bound, batch in batches.items()]
    # TensorRT 10 needs --stronglyTyped to keep the graph's types; 11 always keeps them.
    command = [options.trtexec, f"--onnx={graph}", f"--saveEngine={plan}", "--stronglyTyped"]
    if status := subprocess.run([*command, *shapes], check=False).returncode:
        raise EngineError(f"trtexec failed with status {status}; its output is above.")


def _verify(plan: Path, probes: Probes, options: Namespace) -> float:
    """The worst cosine to fp32, alone and in a full batch, since an engine may have kernels for each."""
    model = plan.parents[1]
    folder = (model / PROBE_INDEX).parent
    items = _split((folder / f"{probes.source}.bin").read_bytes(), probes.count)
    exact = {name: _split((folder / f"{name}.bin").read_bytes(), probes.count) for name in probes.widths}
    full = [index % probes.count for index in range(probes.max_batch_size)]
    cosines = []
    with _trial_server(plan, options) as port:
        for batch in (*([index] for index in range(probes.count)), full):
            results = _infer(port, model.name, probes, [items[index] for index in batch])
            for name, width in probes.widths.items():
                for index, found in zip(batch, _split(results[name], len(batch)), strict=True):
                    cosines.append((mean_cosine(found, exact[name][index], width), name))
    worst, name = min(cosines)
    if worst < (least := options.least_cosine):
        raise EngineError(f"The engine's {name} has cosine {worst:.5f} to fp32, below {least}.")
    return worst


@contextmanager
def _trial_server(plan: Path, options: Namespace) -> Iterator[int]:
    """A Triton on a loopback port that serves `plan` alone, under the config that it will really have."""
    model = plan.parents[1]
    with tempfile.TemporaryDirectory() as repository, tempfile.TemporaryFile("w+", errors="replace") as log:
        version = Path(repository, model.name, plan.parent.name)
        version.mkdir(parents=True)
        (version / PLAN).symlink_to(plan)
        shutil.copyfile(model / _CONFIG, version.with_name("config.pbtxt"))
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        command = [options.tritonserver, f"--model-repository={repository}", "--log-info=false"]
        command += ["--http-address=127.0.0.1", f"--http-port={port}"]
        command += ["--allow-grpc=false", "--allow-metrics=false"]
        with subprocess.Popen(command, stdout=log, stderr=log) as server:
            try:
                deadline = time.monotonic() + _PATIENCE_SECONDS
                while not _is_ready(port):
                    if server.poll() is not None or time.monotonic() > deadline:
                        log.seek(0)
                        raise EngineError(f"Triton cannot load the engine:\n{log.read()[-2000:]}")
                    time.sleep(0.1)
                yield port
            finally:
                server.terminate()
                with suppress(subprocess.TimeoutExpired):
                    server.wait(30)
                server.kill()


def _is_ready(port: int) -> bool:
    with closing(HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
        try:
            connection.request("GET", "/v2/health/ready")
            return connection.getresponse().status == 200
        except (OSError, HTTPException):
            return False


def _infer(port: int, model: str, probes: Probes, items: list[bytes]) -> dict[str, bytes]:
    """One request in Triton's binary HTTP form: a JSON header, then the tensors' bytes in its order.

    Every result is returned in fp32.
    """
    data = b"".join(items)
    source = {
        "name": probes.source,
        "datatype": probes.datatype,
        "shape": [len(items), *probes.item_shape],
        "parameters": {"binary_data_size": len(data)},
    }
    header = json.dumps({"inputs": [source], "parameters": {"binary_data_output": True}}).encode()
    with closing(HTTPConnection("127.0.0.1", port, timeout=_PATIENCE_SECONDS)) as connection:
        connection.request("POST", f"/v2/models/{model}/infer", header + data, {_JSON_LENGTH: len(header)})
        response = connection.getresponse()
        body = response.read()
    if response.status != 200:
        raise EngineError(f"The engine failed on the probes: {body.decode(errors='replace')}")
    start = int(response.headers[_JSON_LENGTH])
    results = {}
    for output in json.loads(body[:start])["outputs"]:
        end = start + output["parameters"]["binary_data_size"]
        values = body[start:end]
        if output["datatype"] == "FP16":
            values = array("f", struct.unpack(f"{len(values) // 2}e", values)).tobytes()
        results[output["name"]], start = values, end
    return results


def mean_cosine(found: bytes, exact: bytes, width: int) -> float:
    """Over rows of `width` floats. A NaN would pass every comparison, so it counts as the worst."""
    left, right = array("f", found), array("f", exact)
    cosines = []
    for start in range(0, len(right), width):
        x, y = left[start : start + width], right[start : start + width]
        lengths = math.hypot(*x) * math.hypot(*y)
        if not 0 < lengths < math.inf:
            return -1.0
        cosines.append(sum(a * b for a, b in zip(x, y, strict=True)) / lengths)
    return fmean(cosines)


def _split(data: bytes, count: int) -> list[bytes]:
    size = len(data) // count
    return [data[index * size : (index + 1) * size] for index in range(count)]


if __name__ == "__main__":
    main()
