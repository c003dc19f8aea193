"""Image vectors for captions that have no image.

A linear map, fitted on the run's real pairs, takes a caption's vector to the image vector to expect.
Noise with the covariance of the map's errors is added. The result goes the way of a real vector, so the
keywords of a text-only sample are as loosely right as those of a photo.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from unicap.model.bundle.dictionary import Dictionary
from unicap.train.keywords.phrases import Phrases

_RIDGE = 2.0


class WordSums:
    """A caption's vector as the sum of its dictionary words': rough, but it needs no text tower."""

    def __init__(self, dictionary: Dictionary, device: torch.device) -> None:
        vectors = torch.from_numpy(dictionary.vectors)
        self._words = F.normalize(vectors - vectors.mean(dim=0), dim=-1)
        self._phrases, self._device = Phrases(dictionary.words), device

    def __call__(self, captions: Sequence[str]) -> Tensor:
        entries = ([mention.entry for mention in self._phrases.find(text.lower())] for text in captions)
        return F.normalize(torch.stack([self._words[own].sum(dim=0) for own in entries]), dim=-1).to(
            self._device
        )


class Imagination:
    def __init__(self, texts: Tensor, images: Tensor) -> None:
        """From the vectors of real pairs, each [pairs, width]."""
        self._text_mean, self._mean = texts.mean(dim=0), images.mean(dim=0)
        texts, targets = texts - self._text_mean, images - self._mean
        ridge = _RIDGE * texts.square().sum(dim=1).mean().clamp(min=1e-6)
        eye = torch.eye(texts.shape[1], device=texts.device)
        self._map = torch.linalg.solve(texts.T @ texts + ridge * eye, texts.T @ targets)
        errors = (targets - texts @ self._map).double()
        self._spread = torch.linalg.cholesky(errors.T @ errors / len(errors) + 1e-9 * eye).T.float()

    def vectors(self, texts: Tensor, noise: Tensor) -> Tensor:
        """Unit vectors [captions, width]. `noise` has that shape, and is standard normal at full strength."""
        return F.normalize(self._mean + (texts - self._text_mean) @ self._map + noise @ self._spread, dim=-1)
