"""How varied a set of captions is, in itself and against the captions that its model learnt from."""

from collections import Counter
from collections.abc import Iterable, Sequence

from unicap.train.evaluation.metrics.words import ngrams, tokenize

_COMMON = 5  # The paper's long-tail words appear fewer times than this in COCO.


def score_diversity(captions: Sequence[str]) -> dict[str, float]:
    tokenised = [tokenize(caption) for caption in captions]
    words = sum(map(len, tokenised))
    unigrams, bigrams = ({gram for one in tokenised for gram in ngrams(one, order)} for order in (1, 2))
    return {
        "div1": 100 * len(unigrams) / max(1, words),
        "div2": 100 * len(bigrams) / max(1, words),
        "vocabulary": len(unigrams),
        "mean_length": words / len(captions),
    }


def score_novelty(captions: Sequence[str], training: Iterable[str]) -> dict[str, float]:
    """`training` is streamed past, and only what bears on `captions` is kept."""
    novel = Counter(tuple(tokenize(caption)) for caption in captions)
    seen = {word: 0 for caption in novel for word in caption if word[0].isalpha()}
    for text in training:
        words = tokenize(text)
        novel.pop(tuple(words), None)
        for word in words:
            if word in seen:
                seen[word] += 1
    return {
        "novel": 100 * novel.total() / len(captions),
        "long_tail_words": sum(count < _COMMON for count in seen.values()),
    }
