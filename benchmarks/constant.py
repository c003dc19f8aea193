"""`unicap serve` with a constant in place of the model: python -m benchmarks.constant serve [FLAGS]

Everything but the pipeline is real. A batch takes a fixed time and no processor, much as on a GPU.
"""

import os
import time
from collections.abc import Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, cast

from model.api.reply import CaptionReply, Keyword, Tag
from model.arrays import Pixels
from model.options import Options
from model.pending import StageSeconds
from service.settings import Settings

if TYPE_CHECKING:
    from service.core.engine import Engine

BATCH_MS = "CONSTANT_BATCH_MS"  # The variable that sets a batch's time.
USUAL_BATCH_MS = 28  # What 128 images took on an H100.
_WORDS = ["toucan", "bird", "branch", "beak", "tree", "animal", "leaf", "forest"]


class _Constant:
    """Stands in for a `Pipeline`."""

    def __init__(self, manifest: Any, batch_size: int) -> None:
        self.manifest, self._seconds = manifest, int(os.environ.get(BATCH_MS, USUAL_BATCH_MS)) / 1000
        self.encoder = SimpleNamespace(runtime="constant", check=lambda: None)
        self.generator = SimpleNamespace(check=lambda options: None)
        # Each reply is a real one's size and an object of its own, so that it costs as much to send.
        self._replies = [
            CaptionReply(
                caption=f"A toucan perched on branch {number} of a tree.",
                style=manifest.styles[0],
                confidence=0.5,
                keywords=tuple(Keyword(word, 0.1) for word in _WORDS[:5]),
                alternatives=(),
                model="constant",
                kind="photo",
                tags=tuple(Tag(word, 0.9) for word in _WORDS),
                reliability=0.9,
                vector_bytes=bytes(4 * manifest.clip.vector_width),
            )
            for number in range(batch_size)
        ]

    def begin(self, pixels: Pixels, options: Sequence[Options]) -> tuple[list[CaptionReply], StageSeconds]:
        time.sleep(self._seconds)
        return self._replies[: len(pixels)], StageSeconds(0, 0, self._seconds)


def load(settings: Settings) -> "Engine":
    """Only an engine's process calls it, and so imports PyTorch."""
    import torch

    from model.bundle import STARTER, load_manifest
    from model.runtime.hardware import Hardware
    from service.core import parts
    from service.core.engine import Engine

    manifest, hardware = load_manifest(STARTER), Hardware(torch.device("cpu"), callers=2)
    settings = settings.model_copy(update={"max_batch_size": (size := settings.max_batch_size or 128)})
    pipeline = cast(Any, _Constant(manifest, size))
    return Engine(settings, pipeline, hardware, lambda: parts.text_encoder(settings, manifest.clip, hardware))


if __name__ == "__main__":
    from benchmarks import constant  # Under the name by which an engine's process can find it.
    from service.cli import main

    main(constant.load)
