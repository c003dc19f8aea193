"""`unicap serve` with a constant in place of the model: python -m benchmarks.constant serve [FLAGS]

Everything but the networks is real. A batch takes a fixed time and no processor, much as on a GPU.
"""

import os
import time
from collections.abc import Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from unicap.model.contract.arrays import Pixels
from unicap.model.contract.options import Options
from unicap.model.contract.reply import Alternative, Keyword
from unicap.model.contract.sight import Decoding, Evidence, Match, Sight
from unicap.model.perception.stored import (
    RECOGNITION,
    read_groups,
    read_names,
    read_prompts,
    read_things,
    read_traits,
)
from unicap.model.writers.voice import Voice
from unicap.service.settings import Settings

if TYPE_CHECKING:
    from unicap.service.core.engine import Engine

BATCH_MS = "CONSTANT_BATCH_MS"  # The variable that sets a batch's time.
USUAL_BATCH_MS = 28  # What 128 images took on an H100.
_WORDS = ["toucan", "bird", "branch", "beak", "tree", "animal", "leaf", "forest"]
_VERBS = ["sitting", "perched", "standing", "resting"]


class _Constant:
    """Stands in for an `Inference`."""

    def __init__(self, manifest: Any, batch_size: int) -> None:
        self.manifest, self._seconds = manifest, int(os.environ.get(BATCH_MS, USUAL_BATCH_MS)) / 1000
        self.encoder = SimpleNamespace(runtime="constant", check=lambda: None)
        self.generator = SimpleNamespace(check=lambda options: None)
        self.voice = Voice(manifest.styles, manifest.composed_styles, {})
        things, prompts = read_things(RECOGNITION), read_prompts(RECOGNITION / "questions.toml")
        keywords, names = (
            tuple(Keyword(word, 0.1) for word in _WORDS * 3),
            read_names(RECOGNITION / "names")[:12],
        )
        chances = np.full(len(things.objects) + len(things.words), 0.01, np.float32)
        chances[[things.object_rows["bird"], things.word_rows["branch"]]] = 0.9
        subjects = np.linspace(0.05, 0, len(read_groups(RECOGNITION / "subjects.txt")), dtype="f4")
        traits = np.zeros(len(read_traits(RECOGNITION / "traits.toml")), "f4")

        def sight() -> Sight:
            """Of a real one's size, so that it costs as much to send and to write from."""
            beams = tuple(Alternative(f"A toucan {verb} on a branch of a tree.", 0.5) for verb in _VERBS)
            matches = tuple(Match(*name, 0.02, -0.05) for name in names)
            cosines, places = (
                np.eye(1, len(prompts), dtype="f4")[0] / 10,
                np.zeros((49, len(things.objects)), "f4"),
            )
            return Sight(
                Decoding("constant", manifest.styles[0], beams, keywords[:5]),
                np.zeros(manifest.clip.vector_width, np.float32),
                keywords,
                Evidence(
                    cosines, matches, matches[:2], chances.copy(), places, subjects.copy(), traits.copy()
                ),
            )

        self._sights = [sight() for _ in range(batch_size)]

    def see(self, pixels: Pixels, options: Sequence[Options]) -> tuple[list[Sight], dict[str, float]]:
        time.sleep(self._seconds)
        return self._sights[: len(pixels)], {"encoder": 0, "keywords": 0, "generation": self._seconds}


def load(settings: Settings) -> "Engine":
    """Only an engine's process calls it, and so imports PyTorch."""
    import torch

    from unicap.model.bundle.folder import STARTER, load_manifest
    from unicap.model.runtime.hardware import Hardware
    from unicap.service.core import parts
    from unicap.service.core.engine import Engine

    manifest, hardware = load_manifest(STARTER), Hardware(torch.device("cpu"), callers=2)
    settings = settings.model_copy(update={"max_batch_size": (size := settings.max_batch_size or 128)})
    inference = cast(Any, _Constant(manifest, size))
    return Engine(
        settings, inference, hardware, lambda: parts.text_encoder(settings, manifest.clip, hardware)
    )


if __name__ == "__main__":
    from benchmarks import constant  # Under the name by which an engine's process can find it.
    from unicap.service.cli import main

    main(constant.load)
