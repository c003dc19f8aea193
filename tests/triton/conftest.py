import json
import logging
import shutil

import numpy as np
import onnx
import pytest
import torch
from safetensors.torch import save_file

from model.encoders.export import towers as export
from model.encoders.store import ClipStore
from model.encoders.towers import describe_clip
from model.encoders.triton.configs import Serving
from model.encoders.triton.repository import export_repository

TINY = {
    "embed_dim": 24,
    "vision_cfg": {"image_size": 32, "patch_size": 8, "width": 32, "head_width": 16, "layers": 2},
    "text_cfg": {"context_length": 12, "vocab_size": 49408, "width": 16, "heads": 2, "layers": 1},
}


class InProcessStore(ClipStore):
    """Saves seconds: no child process imports PyTorch again, and `half` reuses the trace of `exact`."""

    def _export(self, spec, tower, variant, path):
        with pytest.MonkeyPatch.context() as patch:
            # PyTorch builds costly trace records as soon as this logger has a handler, such as pytest's.
            patch.setattr(logging.getLogger("torch.__trace"), "handlers", [])
            if variant == "half":
                exact = self.variant(spec, tower, "exact")
                patch.setattr(export, "_trace", lambda *_: onnx.load(exact))
            export.export_tower(spec, tower, variant, self.clip_dir, path)


@pytest.fixture(scope="session")
def tiny_store(tmp_path_factory):
    """Its `clip_dir` holds open_clip's own ViT, with random weights."""
    import open_clip

    folder = tmp_path_factory.mktemp("tiny-clip")
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        save_file(open_clip.CLIP(**TINY).state_dict(), folder / "open_clip_model.safetensors")
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": TINY}))
    return InProcessStore(tmp_path_factory.mktemp("tiny-cache"), folder)


@pytest.fixture(scope="session")
def tiny_spec(tiny_store):
    return describe_clip("tiny-vit", None, tiny_store.clip_dir)


@pytest.fixture(scope="session")
def tiny_export(tmp_path_factory, tiny_spec, tiny_store):
    folder = tmp_path_factory.mktemp("tiny-repository")
    export_repository(folder, tiny_spec, tiny_store, Serving(max_batch_size=4))
    return folder


@pytest.fixture
def tiny_repository(tiny_export, tmp_path):
    """A copy that the test may change."""
    return shutil.copytree(tiny_export, tmp_path / "repository")


@pytest.fixture
def tiny_pixels():
    return np.random.default_rng(1).integers(256, size=(9, 32, 32, 3), dtype=np.uint8)
