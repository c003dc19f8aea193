"""Captions and pixels to scores: a metric with the two encoders that it needs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unicap.model.contract.arrays import Floats, Pixels
from unicap.model.encoders.features import as_array
from unicap.model.encoders.spec import ImageEncoder, TextEncoder
from unicap.model.scoring.metric import ClipMetric, prompted
from unicap.model.scoring.schema import MAX_TEXTS, Candidates, Score, Scores
from unicap.model.text.sentences import FUNCTION_WORDS


@dataclass(frozen=True)
class CaptionScorer:
    metric: ClipMetric
    label: str  # The encoder's.
    images: ImageEncoder
    texts: TextEncoder

    def score(self, image: Floats, candidates: Candidates) -> Scores:
        """`image` is one picture's vector, from `see`."""
        captions, references = self._embed(candidates.caption), self._embed(candidates.reference)
        return self._reply(self.metric.score(image, captions, references), candidates)

    def score_clip(self, frames: Pixels, candidates: Candidates) -> Scores:
        seen, captions = self.see(frames), self._embed(candidates.caption)
        alone = [
            self.metric.score_clip(seen, vector, self._embed(_phrases(text)))
            for text, vector in zip(candidates.caption, captions, strict=True)
        ]
        scores = self.metric.with_references(np.array(alone), captions, self._embed(candidates.reference))
        return self._reply(scores, candidates)

    def see(self, pixels: Pixels) -> Floats:
        """The unit vectors of [pictures, size, size, 3]."""
        return as_array(self.images.encode(pixels).vector)

    def _embed(self, texts: Sequence[str]) -> Floats:
        return self.texts.encode(prompted(texts)) if texts else np.zeros((0, 0), np.float32)

    def _reply(self, scores: Floats, candidates: Candidates) -> Scores:
        rated = [
            Score(text, round(float(one), 4)) for text, one in zip(candidates.caption, scores, strict=True)
        ]
        name = f"Ref{self.metric.name}" if candidates.reference else self.metric.name
        return Scores(rated, name, self.label, self.metric.weight)


def _phrases(caption: str) -> list[str]:
    """The runs of content words: "a red bus on the street" has "red bus" and "street"."""
    words = ("|" if word in FUNCTION_WORDS else word for word in re.findall(r"[\w'-]+", caption.lower()))
    return [run.strip() for run in " ".join(words).split("|") if run.strip()][:MAX_TEXTS] or [caption]
