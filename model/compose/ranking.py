"""Choosing among the search's captions by how well the head supports their words, and how true they are."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from model.api.reply import Alternative
from model.recognition.things import Seen

_SUPPORT_WEIGHT, _TRUTH_WEIGHT = 3.0, 4.0
_LIKELY_WORD = 0.05
_REPEAT_COST = 0.3  # "A plate of broccoli on a white plate."
_SHORT_CAPTION = 10  # Added to a caption's squared length, so that saying one likely word does not win.
_DOUBTED_OBJECT, _DOUBT_COST = 0.8, 1.5
_OBJECT_REWARD = 2.0  # For each that is surely there, so that saying less does not pass for truth.


def ranked(
    drafts: Sequence[Alternative], seen: Seen, reliabilities: Mapping[Alternative, float]
) -> list[Alternative]:
    """The best first: by confidence, the cosine between its words and the expected ones, and reliability.

    Reliability alone would choose the caption that says least. A draft may have none.
    """
    things = seen.things
    chances = seen.chances[len(things.objects) :]
    # A rare word says more. The words are listed commonest first, so by Zipf's law this is their surprisal.
    rarity = np.log(np.arange(len(chances)) + 6)
    expected = float(np.linalg.norm((rarity * chances)[chances > _LIKELY_WORD])) + 1e-3

    def merit(draft: Alternative) -> float:
        words = things.words_in(draft.caption)
        rows = [things.word_rows[word] - len(things.objects) for word in set(words)]
        weights = rarity[rows] ** 2
        support = float(weights @ chances[rows]) / math.sqrt(weights.sum() + _SHORT_CAPTION) / expected
        named = [seen.object_chance(name) for name in set(things.objects_in(draft.caption))]
        costs = _DOUBT_COST * sum(max(0, _DOUBTED_OBJECT - chance) for chance in named)
        costs += _REPEAT_COST * (len(words) - len(rows))
        costs -= _OBJECT_REWARD * sum(chance for chance in named if chance >= _DOUBTED_OBJECT)
        truth = _TRUTH_WEIGHT * math.log(max(reliabilities.get(draft, 1), 1e-9))
        return math.log(max(draft.confidence, 1e-9)) + _SUPPORT_WEIGHT * support + truth - costs

    return sorted(drafts, key=merit, reverse=True)
