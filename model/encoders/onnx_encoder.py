"""CLIP's towers on ONNX Runtime, in this process."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from unicap.model.contract.arrays import Floats, Pixels, Precision
from unicap.model.contract.errors import EncoderError
from unicap.model.encoders.features import ImageFeatures
from unicap.model.encoders.spec import ClipSpec
from unicap.model.encoders.store import ClipStore
from unicap.model.encoders.towers import load_tokenizer
from unicap.model.runtime.cores import Load
from unicap.model.runtime.memory import release_free_memory
from unicap.model.runtime.sessions import Sessions


class OnnxImageEncoder:
    """Shares `threads` among up to `callers` threads that encode at once, or add to `load`."""

    def __init__(
        self,
        spec: ClipSpec,
        store: ClipStore,
        precision: Precision,
        threads: int,
        callers: int = 1,
        load: Load | None = None,
    ) -> None:
        precision = spec.available(precision)
        self.runtime = f"ONNX Runtime, {precision}"
        path = store.graph(spec, "image", precision)
        self._load = Load() if load is None else load
        # Only the int8 graph can afford to be held twice.
        self._sessions = _open(
            path, threads, max(1, threads // callers) if precision == "fast" else threads, self._load
        )

    def encode(self, pixels: Pixels) -> ImageFeatures:
        with self._load.counted():
            # One at a time, so that the choice of session follows the load.
            grids, vectors = zip(*map(self._encode_one, pixels), strict=True)
        return ImageFeatures(
            torch.from_numpy(np.concatenate(grids)), torch.from_numpy(np.concatenate(vectors))
        )

    def check(self) -> None:
        """Nothing can go missing in process."""

    def _encode_one(self, image: Pixels) -> Any:
        return self._sessions.run({"pixels": image[None]}, ["grid", "vector"])


class OnnxTextEncoder:
    def __init__(self, spec: ClipSpec, store: ClipStore, precision: Precision, threads: int) -> None:
        self._sessions = _open(store.graph(spec, "text", precision), threads, threads, Load())
        self._tokenize = load_tokenizer(spec, store.clip_dir)

    def encode(self, texts: Sequence[str]) -> Floats:
        """Unit vectors, [texts, vector_width]."""
        vectors: Floats = self._sessions.run({"tokens": self._tokenize(texts).numpy()}, ["vector"])[0]
        return vectors


def _open(path: Path, alone: int, shared: int, load: Load) -> Sessions:
    try:
        sessions = Sessions(path, alone, shared, load)
    except Exception as error:  # ONNX Runtime's errors share no narrower base class.
        raise EncoderError(
            f"ONNX Runtime cannot load {path}: {error}. Delete it to export it again."
        ) from error
    release_free_memory()
    return sessions
