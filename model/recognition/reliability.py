"""The chance that a caption holds nothing false.

A caption has words from the decoder, words that were composed, or both. Each part has a logistic model
of its own, and the chances are multiplied.
"""

import math
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from model.recognition.recognizer import Findings
from model.text.sentences import FUNCTION_WORDS


@dataclass(frozen=True)
class Signs:
    """The inputs of the two models. One is empty if the caption has no such part."""

    decoded: tuple[float, ...] = ()
    composed: tuple[float, ...] = ()


class Calibration(BaseModel, frozen=True):
    """A weight for each sign, and then the bias."""

    decoded: tuple[float, ...]
    composed: tuple[float, ...]

    def reliability(self, signs: Signs) -> float:
        return _chance(self.decoded, signs.decoded) * _chance(self.composed, signs.composed)


def decoded_signs(text: str, confidence: float, findings: Findings, name_chance: float) -> tuple[float, ...]:
    """`name_chance` is that of the first keyword among its rivals if `text` uses it as a name, else 1."""
    seen = findings.seen
    objects = [_logit(seen.object_chance(name)) for name in seen.things.objects_in(text)]
    words = [_logit(seen.word_chance(word)) for word in seen.things.words_in(text)] or [-4.0]
    said = [word for word in re.findall(r"[a-z]+", text.lower()) if word not in FUNCTION_WORDS]
    expected = seen.chances[len(seen.things.objects) :]
    return (
        min(3.0, *objects, 3.0),
        min(words),
        statistics.mean(words),
        len(words),
        _logit(confidence),
        name_chance,
        seen.familiarity,
        float(findings.view.kind != "photo"),
        sum(word not in seen.things.word_of for word in said),
        len(said) - len(set(said)),
        # A picture that people would all describe alike is an easy one.
        float(expected @ expected / expected.sum()),
        float(np.sort(expected)[-3:].mean()),
    )


def composed_signs(findings: Findings, readings: Sequence[float], named: bool) -> tuple[float, ...]:
    """`readings` is the reader's confidence in each line that the caption quotes."""
    return (
        _logit(findings.view.chance),
        sum(1 - reading for reading in readings),
        len(readings),
        named,
    )


def _chance(weights: Sequence[float], signs: Sequence[float]) -> float:
    if not signs:
        return 1.0
    logit = sum(weight * sign for weight, sign in zip(weights, (*signs, 1), strict=True))
    return (1 + math.tanh(logit / 2)) / 2


def _logit(chance: float) -> float:
    chance = min(max(chance, 0.001), 0.99)
    return math.log(chance / (1 - chance))
