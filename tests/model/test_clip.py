"""The real SigLIP weights, from the model hub."""

import io
import shutil

import numpy as np
import onnx
import pytest
import torch
from PIL import Image

from tests.toys import CPU, scene
from tests.triton.tensorrt_support import unsupported
from unicap.model.contract.errors import EncoderError
from unicap.model.encoders.download import download
from unicap.model.encoders.export.half_graph import to_half
from unicap.model.encoders.merging import MergingTower
from unicap.model.encoders.onnx_encoder import OnnxImageEncoder, OnnxTextEncoder
from unicap.model.encoders.siglip import COMMIT
from unicap.model.encoders.spec import SIGLIP, SIGLIP_SPEC
from unicap.model.encoders.store import ClipStore
from unicap.model.encoders.torch_encoder import TorchImageEncoder
from unicap.model.encoders.towers import load_clip, load_image_tower, load_text_tower, load_tokenizer
from unicap.model.images import decode_image
from unicap.model.runtime.cores import Load
from unicap.model.runtime.hardware import Hardware

TEXTS = ["A toucan!", "a photo of golden retriever"]


@pytest.fixture(scope="module")
def files():
    return [scene(seed) for seed in range(3)]


@pytest.fixture(scope="module")
def pixels(files):
    return np.stack([decode_image(file, SIGLIP_SPEC.preprocessing) for file in files])


@pytest.fixture(scope="module")
def reference(pixels):
    return TorchImageEncoder(load_image_tower(SIGLIP_SPEC), 224, CPU, torch.float32).encode(pixels)


@pytest.fixture(scope="module")
def text_vectors():
    return load_text_tower(SIGLIP_SPEC)(load_tokenizer(SIGLIP_SPEC)(TEXTS))


@pytest.fixture(scope="module")
def load():
    return Load()


@pytest.fixture(scope="module")
def fast(load):
    return OnnxImageEncoder(SIGLIP_SPEC, ClipStore(), "fast", threads=2, callers=2, load=load)


@torch.no_grad()
def test_vectors_match_transformers(files, reference, text_vectors):
    from transformers import AutoModel, AutoProcessor

    images = [Image.open(io.BytesIO(file)) for file in files]
    inputs = AutoProcessor.from_pretrained(SIGLIP)(images, TEXTS, padding="max_length", return_tensors="pt")
    theirs = AutoModel.from_pretrained(SIGLIP)(**inputs)
    torch.testing.assert_close(text_vectors, theirs.text_embeds, atol=1e-4, rtol=0)
    assert (reference.vector * theirs.image_embeds).sum(1).min() > 0.9999
    grid = theirs.vision_model_output.last_hidden_state
    assert torch.cosine_similarity(reference.grid, grid, dim=-1).mean() > 0.999


def test_the_exact_graph_equals_pytorch(pixels, reference):
    features = OnnxImageEncoder(SIGLIP_SPEC, ClipStore(), "exact", threads=2).encode(pixels)
    torch.testing.assert_close(features.vector, reference.vector, atol=1e-4, rtol=0)
    torch.testing.assert_close(features.grid, reference.grid, atol=2e-2, rtol=0)


def test_tensorrt_supports_every_operator_and_type_of_the_image_graph():
    assert unsupported(to_half(onnx.load(ClipStore().graph(SIGLIP_SPEC, "image", "exact")))) == []


def test_a_folder_is_taken_only_with_the_published_weights(tmp_path):
    copy = tmp_path / "model.safetensors"
    shutil.copyfile(download(SIGLIP, COMMIT, copy.name), copy)
    load_image_tower(SIGLIP_SPEC, tmp_path)
    with copy.open("r+b") as file:
        file.seek(-4, io.SEEK_END)
        file.write(bytes(4))
    with pytest.raises(EncoderError, match="are not those of google/siglip"):
        load_image_tower(SIGLIP_SPEC, tmp_path)
    copy.unlink()


def test_the_fast_graphs_stay_near_the_exact_ones(fast, pixels, reference, text_vectors):
    features = fast.encode(pixels)
    assert features.grid.shape == reference.grid.shape
    assert (features.vector * reference.vector).sum(1).min() > 0.9
    assert (features.vector @ reference.vector.T).argmax(1).tolist() == [0, 1, 2]
    vectors = OnnxTextEncoder(SIGLIP_SPEC, ClipStore(), "fast", threads=2).encode(TEXTS)
    assert (vectors * text_vectors.numpy()).sum(1).min() > 0.995


def test_fast_features_do_not_depend_on_the_batch_or_the_threads(fast, load, pixels):
    alone = fast.encode(pixels[1:2])
    with load.counted():  # Beside another caller, it keeps to one thread.
        together = fast.encode(pixels)
    np.testing.assert_array_equal(together.grid[1:2], alone.grid)
    np.testing.assert_array_equal(together.vector[1:2], alone.vector)


def test_half_precision_that_goes_wrong_falls_back_to_fp32():
    class Overflowing(torch.nn.Linear):
        def forward(self, pixels):
            vector = super().forward(pixels.flatten(1)[:, :4].float() * self.gain).float()
            return vector, torch.nn.functional.normalize(vector, dim=-1)

    for gain, runtime in ((1, "float16"), (1e6, "float32")):
        tower = Overflowing(4, 4)
        tower.gain = gain
        assert TorchImageEncoder(tower, 7, CPU, torch.float16).runtime.endswith(runtime)


def test_an_encoder_or_a_device_that_is_not_there_is_refused_in_words(tmp_path):
    with pytest.raises(EncoderError, match=r"has no model\.safetensors"):
        load_clip(SIGLIP, None, tmp_path)
    with pytest.raises(EncoderError, match=r"has no model\.safetensors"):
        ClipStore(tmp_path / "cache", tmp_path).graph(SIGLIP_SPEC, "image", "fast")
    assert not any((tmp_path / "cache" / "onnx").iterdir())
    with pytest.raises(EncoderError, match="Check the name"):
        load_clip("no-such-model", None)
    for device in ("tpu", "cuda:99"):
        with pytest.raises(EncoderError, match=device):
            Hardware.choose(device)


def test_merging_in_pytorch_stands_in_for_the_fast_graph(pixels, reference, fast):
    tower = load_image_tower(SIGLIP_SPEC)
    encoder = TorchImageEncoder(tower, 224, CPU, torch.float32)
    merged = encoder.through(MergingTower(tower.visual, SIGLIP_SPEC.mean, SIGLIP_SPEC.std)).encode(pixels)
    served = fast.encode(pixels)
    near, far = (torch.cosine_similarity(one.grid, served.grid, dim=-1).mean() for one in (merged, reference))
    assert near > far + 0.02  # In flat drawings many merges are ties, which rounding decides.
    assert (merged.vector * served.vector).sum(1).min() > 0.95
