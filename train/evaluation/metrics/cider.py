"""CIDEr-D (Vedantam et al., 2015), with the same values as pycocoevalcap's `Cider`."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean

from unicap.train.evaluation.metrics.words import ngrams, tokenize

_ORDERS = (1, 2, 3, 4)
_LENGTH_SIGMA = 6.0

_Weights = dict[tuple[str, ...], float]


class CiderD:
    """Holds a corpus's document frequencies, so that a caption can be scored on its own, as a reward."""

    def __init__(self, references: Iterable[Sequence[Sequence[str]]]) -> None:
        """`references` gives the tokenised captions of each image, and is read once."""
        self._frequency: Counter[tuple[str, ...]] = Counter()
        images = 0
        for captions in references:
            images += 1
            self._frequency.update({gram for one in captions for n in _ORDERS for gram in ngrams(one, n)})
        self._log_images = math.log(max(1, images))

    def score(self, candidate: Sequence[str], references: Sequence[Sequence[str]]) -> float:
        """From 0 to 10. Papers print 100 times this."""
        return self.scores([candidate], references)[0]

    def scores(self, candidates: Iterable[Sequence[str]], references: Sequence[Sequence[str]]) -> list[float]:
        """Several candidates for one image, such as a beam; its references are weighed only once."""
        weighed = [(len(reference), self._weigh(reference)) for reference in references]
        scores = []
        for candidate in candidates:
            own, total = self._weigh(candidate), 0.0
            for length, theirs in weighed:
                penalty = math.exp(-((len(candidate) - length) ** 2) / (2 * _LENGTH_SIGMA**2))
                total += penalty * sum(map(_clipped_cosine, own, theirs))
            scores.append(10 * total / (len(_ORDERS) * max(1, len(references))))
        return scores

    def _weigh(self, words: Sequence[str]) -> list[_Weights]:
        """A TF-IDF vector for each order of n-gram."""
        return [
            {
                gram: count * (self._log_images - math.log(self._frequency.get(gram, 1)))
                for gram, count in Counter(ngrams(words, order)).items()
            }
            for order in _ORDERS
        ]


def corpus_cider(candidates: Sequence[str], references: Sequence[Sequence[str]]) -> float:
    """The figure that papers print, from raw captions: one candidate and its references for each image."""
    tokenised = [[tokenize(caption) for caption in captions] for captions in references]
    cider = CiderD(tokenised)
    pairs = zip(candidates, tokenised, strict=True)
    return 100 * fmean(cider.score(tokenize(candidate), captions) for candidate, captions in pairs)


def _clipped_cosine(candidate: _Weights, reference: _Weights) -> float:
    """Clipping to the reference's weight keeps a repeated word from earning twice."""
    shared = sum(
        min(weight, reference[gram]) * reference[gram]
        for gram, weight in candidate.items()
        if gram in reference
    )
    return shared / (math.hypot(*candidate.values()) * math.hypot(*reference.values())) if shared else 0.0
