"""How true a caption is of an image: CLIP-S, its tuned form PAC-S, and each one's form with references."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from unicap.model.contract.arrays import Floats
from unicap.model.contract.errors import BundleError
from unicap.model.encoders.spec import LARGE_SIGLIP, SIGLIP, ClipSpec
from unicap.model.runtime.files import atomic_path

PROMPT = "A photo depicts "
FORMAT_VERSION = 1
SCORER = Path(__file__).parents[1] / "extras" / "scorer.safetensors"


@dataclass(frozen=True)
class ClipMetric:
    """score = weight x max(cosine - floor, 0), after a linear layer on each side if it is tuned."""

    name: str
    encoder: str  # The fingerprint of its CLIP model.
    weight: float
    floor: float = 0.0
    layers: Floats | None = None  # [2, width + 1, width]: for images and for text, each with its bias last.

    @classmethod
    def untuned(cls, spec: ClipSpec) -> Self:
        """The published 2.5 is for ViT-B/32, where a true caption's cosine is near 0.3; SigLIP's is 0.115."""
        return cls("CLIP-S", spec.fingerprint, 7.0 if spec.name in (SIGLIP, LARGE_SIGLIP) else 2.5)

    def images(self, vectors: Floats) -> Floats:
        return self._project(vectors, 0)

    def texts(self, vectors: Floats) -> Floats:
        return self._project(vectors, 1)

    def scale(self, cosines: Floats) -> Floats:
        scaled: Floats = self.weight * np.maximum(cosines - self.floor, 0)
        return scaled

    def score(self, image: Floats, captions: Floats, references: Floats) -> Floats:
        """From CLIP's own vectors: [width], [captions, width] and [references, width]."""
        return self.with_references(
            self.scale(self.texts(captions) @ self.images(image)), captions, references
        )

    def with_references(self, scores: Floats, captions: Floats, references: Floats) -> Floats:
        """The harmonic mean of each score and the caption's best cosine with a reference, if there is one."""
        if not len(references):
            return scores
        best = (self.texts(captions) @ self.texts(references).T).max(axis=1).clip(min=0)
        mean: Floats = 2 * scores * best / (scores + best).clip(min=1e-9)
        return mean

    def score_clip(self, frames: Floats, caption: Floats, phrases: Floats) -> float:
        """A video's score: the mean of a coarse match and a fine one, as in EMScore.

        The coarse one is of the mean frame and the whole caption. The fine one is the F-score of each
        phrase's best frame and each frame's best phrase.
        """
        frames = self.images(frames)
        coarse = self.scale(self.texts(caption) @ _unit(frames.mean(axis=0)))
        matches = self.scale(self.texts(phrases) @ frames.T)
        precision, recall = matches.max(axis=1).mean(), matches.max(axis=0).mean()
        return float(coarse + 2 * precision * recall / max(precision + recall, 1e-9)) / 2

    def _project(self, vectors: Floats, side: int) -> Floats:
        return (
            vectors
            if self.layers is None
            else _unit(vectors @ self.layers[side, :-1] + self.layers[side, -1])
        )


def save_metric(metric: ClipMetric, path: Path, about: Mapping[str, object]) -> None:
    """`about` is for people: what it was tuned on, and how well it did."""
    fields = {key: value for key, value in vars(metric).items() if key != "layers"}
    header = json.dumps({"format_version": FORMAT_VERSION, **fields, "about": about})
    try:
        with atomic_path(path) as draft:
            draft.write_bytes(
                safetensors.numpy.save({"layers": np.asarray(metric.layers, "f2")}, {"unicap": header})
            )
    except OSError as error:
        raise BundleError(f"Cannot write the scorer {path}: {error.strerror}.") from error


def load_metric(path: Path) -> ClipMetric:
    try:
        with safe_open(path, "numpy") as file:
            fields, layers = json.loads(file.metadata()["unicap"]), file.get_tensor("layers")
        if fields["format_version"] > FORMAT_VERSION:
            raise BundleError(f"The scorer {path} is from a newer unicap. Upgrade unicap.")
        return ClipMetric(
            fields["name"], fields["encoder"], fields["weight"], fields["floor"], layers.astype("f4")
        )
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise BundleError(
            f"Cannot read the scorer {path}: {error}. Name a file that `unicap-train tune-scorer` wrote."
        ) from error


def prompted(captions: Sequence[str]) -> list[str]:
    return [PROMPT + caption for caption in captions]


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return unit
