"""Captions that stutter or break off: to be dropped from web data, and counted in a model's."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from unicap.model.text.sentences import DANGLING, FUNCTION_WORDS
from unicap.train.evaluation.metrics.words import ngrams, tokenize
from unicap.train.sources import Sample, Skipped


def stutters(caption: str) -> bool:
    """It says a word twice running, or repeats two content words or any four words."""
    words = tokenize(caption)
    if any(first == second and first.isalpha() for first, second in ngrams(words, 2)):
        return True
    pairs = Counter(pair for pair in ngrams(words, 2) if FUNCTION_WORDS.isdisjoint(pair))
    return max((pairs + Counter(ngrams(words, 4))).values(), default=0) > 1


def dangles(caption: str) -> bool:
    return caption.rstrip().endswith(",") or not DANGLING.isdisjoint(tokenize(caption)[-1:])


def screened(
    items: Iterable[Sample | Skipped], clean: bool, match: re.Pattern[str] | None
) -> Iterator[Sample | Skipped]:
    """The captions that `match` the pattern, and with `clean` only the sound ones."""
    for item in items:
        if isinstance(item, Skipped) or not (clean or match):
            yield item
        elif wanted := [text for text in item.captions if not match or match.search(text)]:
            sound = tuple(text for text in wanted if not (clean and (stutters(text) or dangles(text))))
            yield replace(item, captions=sound) if sound else Skipped(item.key, "it stutters or breaks off")
