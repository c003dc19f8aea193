"""The GPU's path, on the device of tests/pretend_cuda.py. Each check runs in a process of its own."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from tests import pretend_cuda
from tests.toys import ToyEncoder, WholePipeline, toy_bundle, toy_pixels, toy_regions
from unicap.model.bundle.folder import STARTER, load_bundle
from unicap.model.contract.options import Options
from unicap.model.encoders.features import ImageFeatures
from unicap.model.encoders.torch_encoder import TorchImageEncoder
from unicap.model.regions.describer import Describer
from unicap.model.runtime.hardware import Hardware

CHOICES = [
    {},
    {"style": "web-collected", "beam_size": 1},
    {"n": 5},
    {"prefix": "a red", "keyword": "東京", "context": "toucan.jpg"},
    {"avoid": "dog", "neutral": True},
    {"temperature": 0.8, "top_p": 0.7, "seed": 1},
    {"detailed": True, "read_text": "always"},
]
REGIONS = {"region": ["0,0,0.5,1", "0.5,0,1,1"], "ordered": False}


class Tower(torch.nn.Module):
    """`ToyEncoder`'s projection, as the real encoder's code takes it."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.patches, self.whole = torch.nn.Linear(48, 12), torch.nn.Linear(12, 8)

    def forward(self, pixels):
        grid = self.patches(pixels.reshape(-1, 16, 48) / 127.5 - 1).float()
        return grid, torch.nn.functional.normalize(self.whole(grid.mean(1)).float(), dim=-1)


def every_option_gives_the_cpus_replies():
    found = []
    for device in ("cpu", "cuda"):
        hardware = Hardware.choose(device, "exact")
        encoder = TorchImageEncoder(Tower(), 16, hardware.device, hardware.dtype)
        pipeline, replies = WholePipeline(toy_bundle(), encoder, hardware), []
        for seed, choices in enumerate([CHOICES, CHOICES[3:5], CHOICES[:2]]):  # The last reuses a graph.
            options = [Options(max_tokens=7, **one) for one in choices]
            replies += pipeline.caption(toy_pixels(len(options), seed), options)[0]
        describer, options = (
            Describer(toy_regions(), encoder, hardware.device),
            Options(max_tokens=7, **REGIONS),
        )
        regions = describer.describe(describer.encode(toy_pixels(1)[0], options.region), options)
        found.append([one.caption for one in (*replies, *regions.beams)])
    assert found[0] == found[1]
    assert pretend_cuda.CARD.replays > 20
    assert len(pretend_cuda.CARD.capture_streams) == 2  # The encoder's and the decoder's.


def the_starter_in_half_precision_recognises_and_names():
    bundle, hardware = load_bundle(STARTER), Hardware.choose("cuda")
    words = [bundle.dictionary.words.index(word) for word in ("toucan", "zebra")]
    vectors = torch.from_numpy(bundle.dictionary.vectors[words]).to(hardware.device)
    encoder = ToyEncoder()
    encoder.encode = lambda _: ImageFeatures(vectors.new_zeros(2, 196, 768), vectors)
    options = [Options(max_tokens=8), Options(max_tokens=8, avoid="zebra")]
    sights, _ = WholePipeline(bundle, encoder, hardware).see(np.zeros((2, 224, 224, 3), np.uint8), options)
    toucan, zebra = (" ".join(beam.caption for beam in one.decoding.beams) for one in sights)
    assert "toucan" in toucan
    assert "zebra" not in zebra
    assert all(np.isfinite(one.evidence.chances).all() for one in sights)


def the_device_refuses_what_a_gpu_would():
    here, there = torch.ones(2, 2), torch.ones(2, 2, device="cuda")
    with pytest.raises(AssertionError, match="two devices"):
        here + there
    with pytest.raises(AssertionError, match="mixes"):
        there @ there.half()
    with (
        pytest.raises(AssertionError, match="inside a graph"),
        torch.cuda.graph(torch.cuda.CUDAGraph(), None, ""),
    ):
        there.sum().item()


@pytest.mark.parametrize(
    "check",
    [
        every_option_gives_the_cpus_replies,
        the_starter_in_half_precision_recognises_and_names,
        the_device_refuses_what_a_gpu_would,
    ],
)
def test_on_a_pretend_gpu(check):
    command = [sys.executable, "-m", "tests.model.test_pretend_cuda", check.__name__]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def test_no_option_is_left_out():
    elsewhere = {"max_tokens", "writer", "language", "instructions"}  # In every choice; with no tensor.
    assert {name for one in (*CHOICES, REGIONS) for name in one} == set(Options.model_fields) - elsewhere


if __name__ == "__main__":
    pretend_cuda.install()
    with pretend_cuda.CARD:
        globals()[sys.argv[1]]()
