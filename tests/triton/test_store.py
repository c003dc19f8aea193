"""The cache of exported graphs, and the weights that they are made from."""

import shutil
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file, save_file

from unicap.model.contract.errors import EncoderError
from unicap.model.encoders.onnx_encoder import OnnxImageEncoder
from unicap.model.encoders.towers import describe_clip, load_image_tower, load_text_tower

DAMAGE = {
    "empty": lambda whole: b"",
    "cut short": lambda whole: whole[: len(whole) // 2],
    "something else": lambda whole: b"<html>",
    "zeroed weights": lambda whole: whole[:-9000] + bytes(100) + whole[-8900:],
}


@pytest.fixture
def exports():
    return []


@pytest.fixture
def store(tiny_store, tiny_spec, tmp_path, exports):
    """Its export is a copy of one that has been made, and is counted."""
    made = tiny_store.variant(tiny_spec, "image", "exact")

    def copy(export):
        exports.append(shutil.copyfile(made, export.args[-1]))

    return replace(tiny_store, cache_dir=tmp_path, run=copy)


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_graph_is_exported_again(store, exports, tiny_spec, tiny_pixels, damage, capsys):
    graph = store.graph(tiny_spec, "image", "exact")
    whole = graph.read_bytes()
    graph.write_bytes(DAMAGE[damage](whole))
    for _ in range(2):
        assert len(OnnxImageEncoder(tiny_spec, store, "exact", threads=1).encode(tiny_pixels).vector) == 9
    assert (graph.read_bytes(), len(exports)) == (whole, 2)
    assert f"{graph} is damaged" in capsys.readouterr().err


def test_a_graph_with_no_checksum_is_exported_again(store, exports, tiny_spec):
    graph = store.graph(tiny_spec, "image", "exact")
    whole = graph.read_bytes()
    graph.with_suffix(".crc32").unlink()
    graph.write_bytes(DAMAGE["zeroed weights"](whole))
    for _ in range(2):
        assert store.graph(tiny_spec, "image", "exact").read_bytes() == whole
    assert len(exports) == 2


@pytest.mark.parametrize("changed", ["visual.conv1.weight", "token_embedding.weight"])
def test_swapped_weights_are_refused_and_get_graphs_of_their_own(store, tiny_spec, tmp_path, changed):
    folder = shutil.copytree(store.clip_dir, tmp_path / "swapped")
    weights = load_file(store.clip_dir / "open_clip_model.safetensors")
    save_file(weights | {changed: weights[changed] + 0.01}, folder / "open_clip_model.safetensors")
    for load in (load_image_tower, load_text_tower):
        with pytest.raises(EncoderError, match=r"swapped .* are not those of tiny-vit"):
            load(tiny_spec, folder)
    other = describe_clip(tiny_spec.name, None, folder)
    assert store.graph(other, "image", "exact") != store.graph(tiny_spec, "image", "exact")


def test_the_same_weights_in_another_format_are_accepted(tiny_store, tiny_spec, tmp_path):
    shutil.copy(tiny_store.clip_dir / "open_clip_config.json", tmp_path)
    weights = load_file(tiny_store.clip_dir / "open_clip_model.safetensors")
    torch.save(weights, tmp_path / "open_clip_pytorch_model.bin")
    assert describe_clip(tiny_spec.name, None, tmp_path) == tiny_spec


def test_a_bundle_that_names_no_weights_loads(tiny_store, tiny_spec):
    spec = tiny_spec.model_copy(update={"weights": None})
    assert spec.fingerprint == tiny_spec.fingerprint
    assert load_image_tower(spec, tiny_store.clip_dir)(torch.zeros(1, 32, 32, 3))[1].shape == (1, 24)
