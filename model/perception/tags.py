"""Tags: the things that are there, and their everyday broader terms."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from unicap.model.contract.facts import SCENE_KINDS, Name, Subject, View
from unicap.model.contract.reply import Keyword, Tag
from unicap.model.contract.things import Seen
from unicap.model.perception import thresholds
from unicap.model.text.avoiding import is_avoided
from unicap.model.text.english import singular

MOST_TAGS = 15
KEYWORDS_WEIGHED = 24
SCENERY = """airport bathroom beach bedroom bridge building city desert fence field flower forest garden
    grass harbor hill kitchen lake mountain ocean office park restaurant river road sand sidewalk sign sky
    snow stadium street tower tree water wave window""".split()


@dataclass(frozen=True)
class Lineage:
    broader: tuple[str, ...]  # The nearest first.
    is_synonym: bool  # It means the same as the first of them, as "automobile" does "car".


def scenery(seen: Seen) -> dict[str, float]:
    """Places and surroundings, with the chance that one of five captions would mention each."""
    chances = {word: 1 - (1 - seen.word_chance(word)) ** 5 for word in SCENERY}
    return {word: chance for word, chance in chances.items() if chance >= thresholds.TAG_SCENERY}


class Tagger:
    def __init__(self, lineages: Mapping[str, Lineage]) -> None:
        """There is one for each word that names a thing."""
        self._lineages = lineages
        self._known = {*lineages, *(term for one in lineages.values() for term in one.broader)}

    def tags(self, keywords: Sequence[Keyword], seen: Seen, view: View) -> tuple[Tag, ...]:
        """Objects come from the head, and what it has no output for from the best keywords."""
        if view.kind not in SCENE_KINDS:  # It has no scene: "screenshot", "bar chart".
            form = re.sub(r"^(?:a screenshot of )?(?:an? )?", "", view.form)
            return tuple(
                Tag(word, view.chance) for word in dict.fromkeys([form, view.kind]) if word != "other"
            )
        found = {seen.called(name): chance for name, chance in seen.objects(thresholds.TAG_OBJECT).items()}
        found |= scenery(seen)
        own, broader = self._chances(keywords)
        sure = {word: chance for word, chance in broader.items() if chance >= thresholds.TAG_BROADER}
        specific = {word: chance for word, chance in own.items() if chance >= thresholds.TAG_KEYWORD}
        for name, chance in list(found.items()):
            for term in self.broader(name):
                found[term] = max(chance, found.get(term, 0))
        for word, chance in (specific | sure).items():
            if not self._repeats(word, found.keys() | sure.keys(), seen):
                found[word] = max(chance, found.get(word, 0))
        ranked = sorted(found.items(), key=lambda item: -item[1])
        return tuple(Tag(word, chance) for word, chance in ranked[:MOST_TAGS])

    def may_give_way(self, scores: Sequence[float]) -> bool:
        """Whether `plainer` could change a `Name` that has the first of these scores."""
        weights = (math.exp((score - scores[0]) / thresholds.KEYWORD_TEMPERATURE) for score in scores)
        return 1 / sum(weights) < thresholds.UNCLEAR_NAME

    def plainer(self, keywords: Sequence[Keyword]) -> list[Keyword]:
        """A rare name that is not clearly ahead of its siblings gives way to their everyday parent."""
        best, (own, broader) = keywords[0], self._chances(keywords)
        if isinstance(best, Name) and own.get(best.word, 1) < thresholds.UNCLEAR_NAME:
            parents = (
                term for term in self._lineages[best.word].broader if broader[term] >= thresholds.TAG_BROADER
            )
            if (parent := next(parents, None)) is not None:
                return [Name(parent, best.score), *(one for one in keywords[1:] if one.word != parent)]
        return list(keywords)

    def stand_ins(self, avoid: tuple[str, ...], keywords: Sequence[Keyword]) -> dict[str, str]:
        """The broader term of each avoided word that the picture seems to show."""
        shown = ", ".join(term for one in keywords for term in (one.word, *self.broader(one.word)))
        return {
            singular(word): term
            for word in avoid
            if is_avoided(shown, (word,))
            for term in reversed(self.broader(singular(word.lower())) or self.broader(word.lower()))
            if not is_avoided(term, avoid)
        }

    def broader(self, word: str) -> tuple[str, ...]:
        return self._lineages[word].broader if word in self._lineages else ()

    def is_added(self, word: str) -> bool:
        return word not in self._known

    def subject(self, keywords: Sequence[Keyword]) -> Subject | None:
        if not (keywords and isinstance(best := keywords[0], Name)):
            return None
        return Subject(best.word, _shares(keywords)[0], self.broader(best.word), self.is_added(best.word))

    def _chances(self, keywords: Sequence[Keyword]) -> tuple[dict[str, float], Counter[str]]:
        """Of each keyword that is a thing, and of each broader term, which sums its members'."""
        own: dict[str, float] = {}
        broader, members = Counter[str](), Counter[str]()
        if keywords and keywords[0].score >= thresholds.FITTING_KEYWORD:
            own = {
                one.word: share
                for one, share in zip(keywords, _shares(keywords), strict=True)
                if one.word in self._lineages
            }
            for word, share in own.items():
                broader.update(dict.fromkeys(self.broader(word), share))
                members.update(self.broader(word))
        # One word may be there in another sense: a crane among cranes and hoists is no bird.
        return own, Counter({term: min(chance, 1) for term, chance in broader.items() if members[term] > 2})

    def _repeats(self, word: str, others: set[str], seen: Seen) -> bool:
        """Whether it is another tag's synonym or plural, or an object that the head has ruled on."""
        lineage = self._lineages.get(word)
        if lineage and lineage.is_synonym and lineage.broader[0] != word:
            return lineage.broader[0] in others
        if word in seen.things.object_rows:
            return seen.object_chance(word) < thresholds.RULED_OUT
        return word.removesuffix("s") in others - {word}


def _shares(keywords: Sequence[Keyword]) -> list[float]:
    weights = [math.exp((one.score - keywords[0].score) / thresholds.KEYWORD_TEMPERATURE) for one in keywords]
    total = sum(weights)
    return [weight / total for weight in weights]
