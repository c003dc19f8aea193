"""The chance that a caption holds nothing false.

A caption has words from the decoder, words that were composed, or both. Each part has a logistic model
of its own over named signs, and the chances are multiplied.
"""

import math
import re
import statistics
from collections.abc import Mapping
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import BaseModel

from unicap.model.contract.draft import Draft
from unicap.model.contract.facts import SCENE_KINDS, Facts
from unicap.model.contract.things import Seen
from unicap.model.perception.stored import RECOGNITION
from unicap.model.text.sentences import FUNCTION_WORDS
from unicap.model.writers.judge import Judge

Signs = Mapping[str, float]


class Calibration(BaseModel, frozen=True):
    """Each part has a weight for each of its signs, and a "bias"."""

    decoded: dict[str, float]
    composed: dict[str, float]

    @classmethod
    def shipped(cls) -> Self:
        return cls.model_validate_json((RECOGNITION / "reliability.json").read_bytes())

    @cached_property
    def judge(self) -> Judge:
        """A photo's candidates have models of their own, to which `chance` is one sign among others."""
        return Judge.shipped()

    def reliability(self, draft: Draft, facts: Facts) -> float:
        if draft.reliability is not None:
            return draft.reliability
        chance = self.chance(signs(draft, facts))
        if draft.decoded and facts.view.kind not in SCENE_KINDS:  # The decoder sees a scene in every chart.
            return chance * (1 - facts.view.chance)
        return chance

    def chance(self, signs: Signs) -> float:
        """A part whose signs are not given is not in the caption."""
        logits = (
            sum(weight * signs.get(name, 1) for name, weight in part.items())
            for part in (self.decoded, self.composed)
            if part.keys() & signs.keys()
        )
        return math.prod((1 + math.tanh(logit / 2)) / 2 for logit in logits)


def signs(draft: Draft, facts: Facts) -> Signs:
    found: dict[str, float] = {}
    if draft.decoded:
        subject = facts.subject if facts.subject and facts.subject.word in draft.decoded.lower() else None
        found |= heads_signs(draft.decoded, facts.seen)
        found["confidence"], found["subject_chance"] = (
            _logit(draft.confidence),
            subject.chance if subject else 1,
        )
        found["not_a_photo"] = facts.view.kind != "photo"
    if draft.is_composed:
        sureness = readings(draft, facts)
        found["kind_chance"], found["named"] = _logit(facts.view.chance), draft.named is not None
        found["quoted_lines"], found["reading_doubt"] = len(sureness), len(sureness) - sum(sureness)
    return found


def readings(draft: Draft, facts: Facts) -> list[float]:
    """The reader's confidence in each line that the draft quotes."""
    return [line.confidence for line in facts.lines if any(line.text in span for span in draft.quoted)]


def heads_signs(text: str, seen: Seen) -> dict[str, float]:
    """Those that change when the head does."""
    objects = [_logit(seen.object_chance(name)) for name in seen.things.objects_in(text)]
    words = [_logit(seen.word_chance(word)) for word in seen.things.words_in(text)] or [-4.0]
    said = [word for word in re.findall(r"[a-z]+", text.lower()) if word not in FUNCTION_WORDS]
    expected = seen.chances[len(seen.things.objects) :]
    return {
        "weakest_object": min([3.0, *objects]),
        "weakest_word": min(words),
        "mean_word": statistics.fmean(words),
        "known_words": len(words),
        "unknown_words": sum(word not in seen.things.word_of for word in said),
        "repeated_words": len(said) - len(set(said)),
        "familiarity": seen.familiarity,
        # A picture that people would all describe alike is an easy one.
        "agreement": float(expected @ expected / expected.sum()),
        "likeliest_words": float(np.sort(expected)[-3:].mean()),
    }


def _logit(chance: float) -> float:
    chance = min(max(chance, 0.001), 0.99)
    return math.log(chance / (1 - chance))
