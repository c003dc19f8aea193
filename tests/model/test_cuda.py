import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.toys import ToyEncoder, WholePipeline, scene, toy_bundle, toy_pixels
from unicap.model.bundle.folder import STARTER, load_bundle
from unicap.model.contract.options import Options
from unicap.model.encoders.local import local_encoder
from unicap.model.encoders.store import ClipStore
from unicap.model.images import decode_image
from unicap.model.runtime.hardware import Hardware

cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@cuda
@pytest.mark.parametrize(
    "own",
    [
        {},
        {"n": 8},
        {"temperature": 1, "seed": 0},
        {"prefix": "a", "keyword": "東京", "avoid": "dog", "neutral": True},
    ],
)
def test_replayed_graphs_give_the_cpus_captions(own):
    cpu, gpu = (
        WholePipeline(toy_bundle(), ToyEncoder(), Hardware.choose(device, "exact"))
        for device in ("cpu", "cuda")
    )
    for seed, count in enumerate([3, 4, 1, 3]):
        options = [Options(beam_size=3 - row % 2, max_tokens=5 + row, **own) for row in range(count)]
        expected, found = (one.caption(toy_pixels(count, seed), options)[0] for one in (cpu, gpu))
        assert [one.caption for one in found] == [one.caption for one in expected]


@cuda
@pytest.mark.parametrize("options", [Options(), Options(avoid="a", temperature=1, seed=0)])
def test_the_starter_in_half_precision_agrees_with_fp32(options):
    found = []
    for precision in ("exact", "fast"):
        bundle, hardware = load_bundle(STARTER), Hardware.choose("cuda", precision)
        spec = bundle.manifest.clip
        pixels = np.stack([decode_image(scene(seed), spec.preprocessing) for seed in range(8)])
        pipeline = WholePipeline(bundle, local_encoder(spec, ClipStore(), hardware), hardware)
        found.append([one.caption for one in pipeline.caption(pixels, [options] * 8)[0]])
    assert pipeline.encoder.runtime.endswith("float16")
    assert sum(exact == half for exact, half in zip(*found, strict=True)) >= 6


def test_the_gpu_benchmark_runs_with_only_torch_and_timm():
    absent = ["faiss", "onnxruntime", "open_clip", "pillow_heif", "pydantic", "regex", "rich", "typer"]
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({absent})); from benchmarks.gpu import main; main()"
    )
    command = [sys.executable, "-c", script, "--device=cpu", "--batches=1", "--repeats=1"]
    assert "captions/s" in subprocess.check_output(command, text=True, cwd=Path(__file__).parents[2])
