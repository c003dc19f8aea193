"""Captions and pixels to scores: a metric with the two encoders that it needs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, field_validator

from model.encoders.spec import ImageEncoder, TextEncoder
from model.features import Floats, Pixels
from model.scoring.metric import ClipMetric, prompted
from model.text.sentences import FUNCTION_WORDS

MAX_TEXTS = 16

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]


class Candidates(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    caption: list[Text] = Field(min_length=1, max_length=MAX_TEXTS, description="A caption to rate.")
    reference: list[Text] = Field([], max_length=MAX_TEXTS, description="A caption that is known to be true.")

    @field_validator("caption", "reference", mode="before")
    @classmethod
    def _listed(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value


@dataclass(frozen=True)
class Score:
    caption: str
    score: float


@dataclass(frozen=True)
class Scores:
    scores: list[Score]
    metric: str
    encoder: str
    weight: float


@dataclass(frozen=True)
class CaptionScorer:
    metric: ClipMetric
    label: str  # The encoder's.
    images: ImageEncoder
    texts: TextEncoder

    def score(self, pixels: Pixels, candidates: Candidates) -> Scores:
        """`pixels` is one picture, [size, size, 3]."""
        captions, references = self._embed(candidates.caption), self._embed(candidates.reference)
        return self._reply(self.metric.score(self._see(pixels[None])[0], captions, references), candidates)

    def score_clip(self, frames: Pixels, candidates: Candidates) -> Scores:
        seen, captions = self._see(frames), self._embed(candidates.caption)
        alone = [
            self.metric.score_clip(seen, vector, self._embed(_phrases(text)))
            for text, vector in zip(candidates.caption, captions, strict=True)
        ]
        scores = self.metric.with_references(np.array(alone), captions, self._embed(candidates.reference))
        return self._reply(scores, candidates)

    def _see(self, pixels: Pixels) -> Floats:
        return self.images.encode(pixels).vector.cpu().numpy()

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
