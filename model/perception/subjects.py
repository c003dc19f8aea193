"""The dictionary of subjects: everyday noun phrases, each with its number and article."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unicap.model.contract.arrays import Floats
from unicap.model.contract.facts import Subject
from unicap.model.contract.guesses import Guess
from unicap.model.text.english import indefinite, plural
from unicap.model.text.noun_phrases import parse, stems

_NEAREST = 30
_GROUP_OF_TERM = {"animal": "animal", "plant": "plant", "vehicle": "vehicle", "clothing": "clothing"}
_GROUP_OF_TERM |= {"building": "building", "drink": "drink", "food": "food"}


@dataclass(frozen=True)
class Noun:
    opening: str  # "a", "a pair of", or nothing for a plural or a stuff.
    group: str
    rows: tuple[int, ...] = ()  # Of the subjects that it heads.

    def phrase(self, words: str) -> str:
        return indefinite(words) if self.opening == "a" else f"{self.opening} {words}".strip()


class Subjects:
    """`scores` is always one picture's cosine with each of them."""

    def __init__(self, groups: Mapping[str, str]) -> None:
        self._listed = list(groups.items())

    def noun_of(self, row: int) -> str:
        return parse(self._listed[row][0]).noun.lower()

    def nearest(self, scores: Floats) -> tuple[Guess, ...]:
        return self.ranked(np.argpartition(-scores, _NEAREST)[:_NEAREST].tolist(), scores)

    def ranked(self, rows: Iterable[int], scores: Floats) -> tuple[Guess, ...]:
        guesses = (Guess(*self._listed[row], float(scores[row])) for row in rows)
        return tuple(sorted(guesses, key=lambda one: (-one.score, one.phrase)))

    def rows_within(self, told: frozenset[str]) -> list[int]:
        """Of those whose noun is all among these stems, apart or run together as in "facemask"."""
        found = (entry for stem in told for entry in self._by_stem.get(stem, ()))
        return list({row for row, needed in found if needed <= told})

    def noun(self, words: Sequence[str]) -> Noun | None:
        """What the list knows of the longest ending of `words`."""
        endings = (" ".join(words[start:]).lower() for start in range(len(words)))
        return next((self._nouns[ending] for ending in endings if ending in self._nouns), None)

    def of_keyword(self, subject: Subject, score: float) -> Guess:
        """A rarer thing than the list has takes its number from its last word, or else from its sort."""
        word = subject.word
        group = next((_GROUP_OF_TERM[term] for term in subject.broader if term in _GROUP_OF_TERM), "")
        is_plural = word.endswith("s") and plural(word) == word and group != "animal"
        is_stuff = group in ("food", "drink") and not self.noun(plural(word).split())
        noun = self.noun(word.split()) or Noun("" if is_plural or is_stuff else "a", "thing")
        return Guess(noun.phrase(word), group or noun.group, score, "keyword")

    @cached_property
    def _by_stem(self) -> dict[str, list[tuple[int, frozenset[str]]]]:
        found = defaultdict(list)
        for row, (phrase, _) in enumerate(self._listed):
            noun = parse(phrase).noun
            for needed in filter(None, {stems(noun), stems(noun.replace(" ", "").replace("-", ""))}):
                found[needed[-1]].append((row, frozenset(needed)))
        return found

    @cached_property
    def _nouns(self) -> dict[str, Noun]:
        rows: dict[str, list[int]] = defaultdict(list)
        for row, (phrase, group) in enumerate(self._listed):
            if group != "people":  # Any word before "man" or "baker" may be a name.
                for ending in {parse(phrase).noun.lower(), parse(phrase).head.lower()}:
                    rows[ending].append(row)
        return {
            ending: Noun(
                _commonest(_opening(self._listed[row][0]) for row in own),
                _commonest(self._listed[row][1] for row in own),
                tuple(own),
            )
            for ending, own in rows.items()
        }


def _opening(phrase: str) -> str:
    parts = parse(phrase)
    if parts.measure == "a pair of ":
        return "a pair of"
    return "a" if parts.article in ("a ", "an ", "the ") else ""


def _commonest(values: Iterable[str]) -> str:
    return Counter(values).most_common(1)[0][0]
