import json
import logging
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from unicap.model.encoders.store import ClipStore
from unicap.model.encoders.towers import describe_clip
from unicap.model.encoders.triton.configs import Serving
from unicap.model.encoders.triton.repository import export_repository

TINY = {
    "embed_dim": 24,
    "vision_cfg": {"image_size": 32, "patch_size": 8, "width": 32, "head_width": 16, "layers": 2},
    "text_cfg": {"context_length": 12, "vocab_size": 49408, "width": 16, "heads": 2, "layers": 1},
}
# A side of 3 does not divide the grid's 4.
AS_EXPORTED = Serving(max_batch_size=4, grid_side=3)


def run_here(export):
    """Saves the seconds that a child process takes to import PyTorch."""
    # PyTorch builds costly trace records as soon as this logger has a handler, such as pytest's.
    logging.getLogger("torch.__trace").handlers.clear()
    export()


@pytest.fixture(scope="session")
def tiny_store(tmp_path_factory):
    """Its `clip_dir` holds open_clip's own ViT, with random weights."""
    import open_clip

    folder = tmp_path_factory.mktemp("tiny-clip")
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        save_file(open_clip.CLIP(**TINY).state_dict(), folder / "open_clip_model.safetensors")
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": TINY}))
    return ClipStore(tmp_path_factory.mktemp("tiny-cache"), folder, run_here)


@pytest.fixture(scope="session")
def tiny_spec(tiny_store):
    return describe_clip("tiny-vit", None, tiny_store.clip_dir)


@pytest.fixture(scope="session")
def tiny_export(tmp_path_factory, tiny_spec, tiny_store):
    folder = tmp_path_factory.mktemp("tiny-repository")
    export_repository(folder, tiny_spec, tiny_store, AS_EXPORTED)
    return folder


@pytest.fixture
def tiny_repository(tiny_export, tmp_path):
    """A copy that the test may change."""
    return shutil.copytree(tiny_export, tmp_path / "repository")


@pytest.fixture
def tiny_pixels():
    return np.random.default_rng(1).integers(256, size=(9, 32, 32, 3), dtype=np.uint8)
