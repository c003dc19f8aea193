"""`unicap serve` with constants in place of the networks: python -m benchmarks.constant serve [FLAGS]

Whatever a GPU would compute is recorded once, from the JPEGs that `show` was given, and then only handed
back. All the rest is real, down to the Python that runs for each image. A batch takes a fixed time.
"""

import itertools
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from unittest.mock import patch

import numpy as np

from unicap.model.contract.options import Options
from unicap.model.images import decode_image
from unicap.service.settings import Settings

if TYPE_CHECKING:
    from unicap.service.core.engine import Engine

BATCH_MS, _PHOTOS = "CONSTANT_BATCH_MS", "CONSTANT_PHOTOS"  # The variables that it reads.
USUAL_BATCH_MS = 28  # What 128 images took on an H100.
_RECORDED, _BATCH = 32, 128


def show(photos: Path) -> None:
    """For the processes that this one starts."""
    os.environ[_PHOTOS] = str(photos)


def _replayed(real: Callable[..., Any], count: Callable[..., int]) -> Callable[..., Any]:
    """It runs once. After that each call gets the first `count(*arguments)` rows of that result, repeated."""
    recorded: list[Any] = []
    rows = np.arange(_BATCH) % _RECORDED

    def replay(*arguments: Any) -> Any:
        if not recorded:
            result = real(*arguments)
            recorded.append([one[rows] for one in result] if isinstance(result, Sequence) else result[rows])
            return result
        (result,), size = recorded, count(*arguments)
        return [one[:size] for one in result] if isinstance(result, list) else result[:size]

    return replay


def load(settings: Settings) -> "Engine":
    """Only an engine's process calls it, and so imports PyTorch."""
    from unicap.model.encoders.features import ImageFeatures, pool_grid
    from unicap.model.network.quantized import QuantizedDecoder
    from unicap.model.search import beam
    from unicap.service.core.engine import load_engine

    engine = load_engine(settings.model_copy(update={"max_batch_size": _BATCH}))
    inference: Any = engine._inference
    encoder, recognizer, index = inference.encoder, inference._recognizer, inference._index
    real_encode = encoder.encode
    seconds = int(os.environ.get(BATCH_MS, USUAL_BATCH_MS)) / 1000

    def features(pixels: Any) -> list[Any]:
        whole = real_encode(pixels)
        return [pool_grid(whole.grid, inference.manifest.architecture.grid_side), whole.vector]

    def encode(pixels: Any) -> ImageFeatures:
        time.sleep(seconds)
        return ImageFeatures(*encoded(pixels))

    def states(search: Any) -> list[Any]:
        """As a GPU leaves them, with no finished image taken out."""
        while not search._finished.all():
            search.step()
        return [search._tokens, search._log_probs, search._scores]

    def run(search: Any) -> Any:
        search._tokens, search._log_probs, search._scores = searched(search)
        return search._hypotheses(slice(None))

    encoded, searched = _replayed(features, len), _replayed(states, lambda search: len(search._tokens))
    encoder.encode = encode
    recognizer.measure = _replayed(recognizer.measure, lambda seen: len(seen.vector))
    recognizer.penalties = _replayed(recognizer.penalties, lambda chances, *_: len(chances))
    index.nearest = _replayed(index.nearest, lambda vectors, _: len(vectors))
    patch.object(beam.BeamSearch, "run", run).start()
    files = itertools.islice(itertools.cycle(sorted(Path(os.environ[_PHOTOS]).glob("*.jpg"))), _RECORDED)
    photos = [decode_image(file.read_bytes(), engine.info.preprocessing) for file in files]
    inference.see(np.stack(photos), [Options()] * _RECORDED)
    patch.object(QuantizedDecoder, "start", lambda *_: None).start()
    return engine


if __name__ == "__main__":
    from benchmarks import constant  # Under the name by which an engine's process can find it.
    from unicap.service.cli import main

    main(constant.load)
