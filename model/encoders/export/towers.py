"""CLIP's towers from PyTorch to ONNX."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from onnx import ModelProto
from onnx.checker import MAXIMUM_PROTOBUF
from torch import Tensor, nn

from unicap.model.contract.arrays import Precision
from unicap.model.contract.errors import EncoderError
from unicap.model.encoders.export.fast_graph import build_fast_image_graph, build_fast_text_graph
from unicap.model.encoders.spec import ClipSpec, Tower
from unicap.model.encoders.towers import load_image_tower, load_text_tower, load_tokenizer


def export_tower(
    spec: ClipSpec, tower: Tower, precision: Precision, clip_dir: Path | None, path: Path
) -> None:
    fast = precision == "fast"
    if tower == "image":
        image = load_image_tower(spec, clip_dir)
        pixels = torch.zeros(2, spec.image_size, spec.image_size, 3, dtype=torch.uint8)
        results = ["grid", "vector"]
        model = build_fast_image_graph(image, spec) if fast else trace(image, pixels, "pixels", results)
    elif fast:
        model = build_fast_text_graph(load_text_tower(spec, clip_dir), spec)
    else:
        tokens = load_tokenizer(spec, clip_dir)(["a dog", "a cat"])
        model = trace(load_text_tower(spec, clip_dir), tokens, "tokens", ["vector"])
    path.write_bytes(model.SerializeToString())


def trace(tower: nn.Module, example: Tensor, source: str, results: list[str]) -> ModelProto:
    """`example` holds two items, since the tracer takes a dimension of one for a constant."""
    size = sum(weight.nbytes for weight in tower.parameters())
    if size > MAXIMUM_PROTOBUF:
        raise EncoderError(
            f"This CLIP tower has {size / 2**30:.1f} GiB of weights, and one ONNX file holds 2 GiB. "
            "Run it in process with --device cuda, or choose a smaller encoder."
        )
    with _quiet_exporter():
        program = torch.onnx.export(
            tower,
            (example,),
            input_names=[source],
            output_names=results,
            dynamic_shapes=({0: torch.export.Dim("batch")},),
            opset_version=20,
            verbose=False,
        )
    assert program is not None
    model: ModelProto = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # Stack traces, with the paths of the machine that exported.
    return model


@contextmanager
def _quiet_exporter() -> Iterator[None]:
    """The exporter warns and logs about its own internals, which a user can do nothing about."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(before)
