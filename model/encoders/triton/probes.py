"""Inputs, and the fp32 graph's outputs for them, which build_engines.py holds an engine to."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from unicap.model.contract.arrays import Pixels
from unicap.model.encoders.spec import ClipSpec, Tower
from unicap.model.encoders.towers import load_tokenizer
from unicap.model.encoders.triton.build_engines import PROBE_INDEX, Probes

_TEXTS = (
    "dog",
    "a photo of a toucan",
    "two people riding horses along a beach at sunset",
    "a crowded market street with stalls of fruit and red lanterns and a man on an old bicycle in the rain",
)


def write_probes(
    folder: Path, graph: Path, spec: ClipSpec, tower: Tower, clip_dir: Path | None, max_batch_size: int
) -> None:
    items: NDArray[Any]
    if tower == "image":
        source, datatype, items = "pixels", "UINT8", _pictures(spec.image_size)
    else:
        source, datatype, items = "tokens", "INT64", load_tokenizer(spec, clip_dir)(_TEXTS).numpy()
    session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    outputs = (output.astype(np.float32) for output in session.run(names, {source: items}))
    results = dict(zip(names, outputs, strict=True))
    widths = {name: result.shape[-1] for name, result in results.items()}
    probes = Probes(source, datatype, list(items.shape[1:]), len(items), widths, max_batch_size)

    index = folder / PROBE_INDEX
    index.parent.mkdir()
    index.write_text(json.dumps(asdict(probes), indent=2) + "\n")
    for name, array in {source: items, **results}.items():
        index.with_name(f"{name}.bin").write_bytes(array.tobytes())


def _pictures(size: int) -> Pixels:
    """From one flat colour to pure noise, to cover the range of activations that photos cause."""
    random = np.random.default_rng(0)
    pictures = []
    for side in (1, 5, 23, size):
        spread = np.arange(size) * side // size
        pictures.append(random.integers(256, size=(side, side, 3), dtype=np.uint8)[spread][:, spread])
    return np.stack(pictures)
