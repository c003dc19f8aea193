"""Tags: the things that are there, and their everyday broader terms."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from model.api.reply import Keyword, Tag
from model.keywords import Name
from model.recognition.questions import View
from model.recognition.things import Seen

MOST_TAGS = 15
KEYWORDS_WEIGHED = 24

LEAST_OBJECT = 0.5
_LEAST_KEYWORD, _LEAST_BROADER, _LEAST_SCENERY = 0.5, 0.7, 0.75
_TEMPERATURE = 0.008  # From the keywords' scores to their chances.
_LEAST_SCORE = 0.06  # Of the best keyword. Below it, no word fits well.
_UNCLEAR_NAME = 0.22  # A name with less of the chance has siblings that fit nearly as well.
SCENERY = """airport bathroom beach bedroom bridge building city desert fence field flower forest garden
    grass harbor hill kitchen lake mountain ocean office park restaurant river road sand sidewalk sign sky
    snow stadium street tower tree water wave window""".split()


@dataclass(frozen=True)
class Lineage:
    broader: tuple[str, ...]  # The nearest first.
    is_synonym: bool  # It means the same as the first of them, as "automobile" does "car".


def scenery(seen: Seen) -> dict[str, float]:
    """Places and surroundings, with the chance that one of five captions would mention each."""
    chances = {
        word: 1 - (1 - seen.word_chance(word)) ** 5 for word in SCENERY if word in seen.things.word_rows
    }
    return {word: chance for word, chance in chances.items() if chance >= _LEAST_SCENERY}


class Tagger:
    def __init__(self, lineages: Mapping[str, Lineage]) -> None:
        """There is one for each word that names a thing."""
        self._lineages = lineages

    def tags(self, keywords: Sequence[Keyword], seen: Seen, view: View) -> tuple[Tag, ...]:
        """Objects come from the head, and what it has no output for from the best keywords."""
        if view.kind not in ("photo", "illustration"):  # It has no scene: "screenshot", "bar chart".
            form = re.sub(r"^(?:a screenshot of )?(?:an? )?", "", view.form)
            return tuple(
                Tag(word, view.chance) for word in dict.fromkeys([form, view.kind]) if word != "other"
            )
        found = {seen.called(name): chance for name, chance in seen.objects(LEAST_OBJECT).items()}
        found |= scenery(seen)
        own, broader = self._chances(keywords)
        sure = {word: chance for word, chance in broader.items() if chance >= _LEAST_BROADER}
        specific = {word: chance for word, chance in own.items() if chance >= _LEAST_KEYWORD}
        for name, chance in list(found.items()):
            for term in self.broader(name):
                found[term] = max(chance, found.get(term, 0))
        for word, chance in (specific | sure).items():
            if not self._repeats(word, found.keys() | sure.keys(), seen):
                found[word] = max(chance, found.get(word, 0))
        ranked = sorted(found.items(), key=lambda item: -item[1])
        return tuple(Tag(word, chance) for word, chance in ranked[:MOST_TAGS])

    def plainer(self, keywords: Sequence[Keyword]) -> list[Keyword]:
        """A rare name that is not clearly ahead of its siblings gives way to their everyday parent."""
        best, (own, broader) = keywords[0], self._chances(keywords)
        if isinstance(best, Name) and own.get(best.word, 1) < _UNCLEAR_NAME:
            parents = (term for term in self._lineages[best.word].broader if broader[term] >= _LEAST_BROADER)
            if (parent := next(parents, None)) is not None:
                return [Name(parent, best.score), *(one for one in keywords[1:] if one.word != parent)]
        return list(keywords)

    def broader(self, word: str) -> tuple[str, ...]:
        return self._lineages[word].broader if word in self._lineages else ()

    def sure_terms(self, word: str, keywords: Sequence[Keyword]) -> list[str]:
        """Of `word` and its broader terms, those that the keywords agree on. The broadest always counts."""
        own, broader = self._chances(keywords)
        *terms, broadest = word, *self.broader(word)
        return [*(one for one in terms if own.get(one, 0) + broader[one] >= _LEAST_BROADER), broadest]

    def name_chance(self, keywords: Sequence[Keyword]) -> float:
        """The first keyword's share of the chance."""
        return 1 / sum(math.exp((one.score - keywords[0].score) / _TEMPERATURE) for one in keywords)

    def _chances(self, keywords: Sequence[Keyword]) -> tuple[dict[str, float], Counter[str]]:
        """Of each keyword that is a thing, and of each broader term, which sums its members'."""
        own: dict[str, float] = {}
        broader, members = Counter[str](), Counter[str]()
        if keywords and keywords[0].score >= _LEAST_SCORE:
            first = self.name_chance(keywords)
            for one in (one for one in keywords if one.word in self._lineages):
                own[one.word] = first * math.exp((one.score - keywords[0].score) / _TEMPERATURE)
                broader.update(dict.fromkeys(self._lineages[one.word].broader, own[one.word]))
                members.update(self._lineages[one.word].broader)
        # One word may be there in another sense: a crane among cranes and hoists is no bird.
        return own, Counter({term: min(chance, 1) for term, chance in broader.items() if members[term] > 2})

    def _repeats(self, word: str, others: set[str], seen: Seen) -> bool:
        """Whether it is another tag's synonym or plural, or an object that the head has ruled on."""
        lineage = self._lineages.get(word)
        if lineage and lineage.is_synonym and lineage.broader[0] != word:
            return lineage.broader[0] in others
        if word in seen.things.object_rows:
            return seen.object_chance(word) < LEAST_OBJECT / 4
        return word.removesuffix("s") in others - {word}
