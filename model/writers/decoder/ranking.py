"""Choosing among the decoder's sentences by how well the head supports their words, and how true they are."""

import math

import numpy as np

from unicap.model.contract.draft import Draft
from unicap.model.contract.things import Seen
from unicap.model.writers import thresholds


def merit(draft: Draft, seen: Seen, reliability: float) -> float:
    """From its confidence, the cosine between its words and the expected ones, and its reliability.

    Reliability alone would choose the caption that says least.
    """
    things = seen.things
    chances, words = seen.chances[len(things.objects) :], things.words_in(draft.text)
    # A rare word says more. The words are listed commonest first, so by Zipf's law this is their surprisal.
    rarity = np.log(np.arange(len(chances)) + 6)
    expected = float(np.linalg.norm((rarity * chances)[chances > thresholds.LIKELY_WORD])) + 1e-3
    rows = [things.word_rows[word] - len(things.objects) for word in set(words)]
    weights = rarity[rows] ** 2
    support = float(weights @ chances[rows]) / math.sqrt(weights.sum() + thresholds.SHORT_CAPTION) / expected
    total = math.log(max(draft.confidence, 1e-9)) + thresholds.TRUTH_WEIGHT * math.log(max(reliability, 1e-9))
    for chance in map(seen.object_chance, set(things.objects_in(draft.text))):
        doubt = thresholds.SURE_OBJECT - chance
        total += -thresholds.DOUBT_COST * doubt if doubt > 0 else thresholds.OBJECT_REWARD * chance
    return total + thresholds.SUPPORT_WEIGHT * support - thresholds.REPEAT_COST * (len(words) - len(rows))
