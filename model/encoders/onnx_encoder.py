"""CLIP's towers on ONNX Runtime, in this process."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch

from unicap.model.contract.arrays import Floats, Pixels, Precision
from unicap.model.contract.errors import EncoderError
from unicap.model.encoders.features import ImageFeatures
from unicap.model.encoders.spec import ClipSpec
from unicap.model.encoders.store import ClipStore
from unicap.model.encoders.towers import load_tokenizer
from unicap.model.runtime.cores import Load
from unicap.model.runtime.memory import release_free_memory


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
        self._wide = self._narrow = _open(path, threads)
        # An image a core is a fifth faster than all cores on each image, but a lone caller wants them
        # all. A second session holds the weights again, which only the int8 graph can afford.
        if callers > 1 and precision == "fast":
            self._narrow = _open(path, max(1, threads // callers))
        self._load = Load() if load is None else load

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
        session = self._wide if len(self._load) == 1 else self._narrow
        return session.run(["grid", "vector"], {"pixels": image[None]})


class OnnxTextEncoder:
    def __init__(self, spec: ClipSpec, store: ClipStore, precision: Precision, threads: int) -> None:
        self._session = _open(store.graph(spec, "text", precision), threads)
        self._tokenize = load_tokenizer(spec, store.clip_dir)

    def encode(self, texts: Sequence[str]) -> Floats:
        """Unit vectors, [texts, vector_width]."""
        vectors: Floats = self._session.run(["vector"], {"tokens": self._tokenize(texts).numpy()})[0]
        return vectors


def _open(path: Path, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Leave the cores to the decoder.
    try:
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower base class.
        raise EncoderError(
            f"ONNX Runtime cannot load {path}: {error}. Delete it to export it again."
        ) from error
    release_free_memory()
    return session
