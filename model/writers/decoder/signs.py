"""What the judge knows of a candidate: how far the dictionary, the head and the context agree with it."""

import math
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence

from unicap.model.contract.facts import Facts
from unicap.model.contract.guesses import Guess, Trait
from unicap.model.text.noun_phrases import parse, stems

_TEMPERATURE = 0.01  # From cosines to shares.
_UNKNOWN_WORD = 0.03  # In place of the head's chance, for a word that it lacks.
_WEARER = stems("man woman person boy girl")


class Signs:
    """For the candidates of one photo."""

    def __init__(self, facts: Facts, beams: Sequence[str]) -> None:
        self._facts, self._seen, guesses = facts, facts.seen, facts.guesses
        self._best = guesses.nearest[0].score
        self._listed, self._listed_heads = _shares((one.phrase, one.score) for one in guesses.nearest)
        self._keyed, self._keyed_heads = _shares((one.word, one.score) for one in facts.keywords)
        # How far a keyword that leads the other keywords is ahead of the list too, whose words are commoner.
        lead = (facts.keywords[0].score - self._best) / _TEMPERATURE if facts.subject else 0
        self.keyword_lead = min(max(lead, -3), 3)
        self._beams = [set(stems(beam)) for beam in beams]
        told = (one.score for one in guesses.named if guesses.told.issuperset(stems(parse(one.phrase).noun)))
        # From 0 to 1, how well the picture fits the best of the subjects that the context names.
        self.told_fit = max(0.0, 1 + (max(told, default=-1) - self._best) / (3 * _TEMPERATURE))

    def of_sentence(self, text: str, reliability: float) -> dict[str, float]:
        """`reliability` is from the verdicts on photos like COCO's."""
        return self._of_words(text) | {
            "reliability": _log(reliability) - _log(1 - reliability),
            "ends_on_colour": self.names_colour(text.rstrip(".").rpartition(" ")[2]),
        }

    def of_guess(self, guess: Guess) -> dict[str, float]:
        parts, is_keyword = parse(guess.phrase), guess.source == "keyword"
        head = "".join(stems(parts.head))
        own = stems(guess.phrase)
        return self._of_words(guess.phrase) | {
            # A keyword's score is on another scale.
            "lead": 0 if is_keyword else min((guess.score - self._best) / _TEMPERATURE, 2),
            "is_keyword": is_keyword,
            "is_contexts": guess.source == "context",
            "head_in_list": _log(self._listed[head]),
            "head_in_keywords": _log(self._keyed[head]),
            "head_in_beams": statistics.fmean(head in beam for beam in self._beams),
            "is_one_word": len(own) == 1,
            "is_plural": parts.measure == "a pair of " or (head == parts.head and head.endswith("s")),
            "is_food": guess.group in ("food", "drink"),
            "is_place": guess.group in ("scenery", "building", "room"),
            "is_of_people": guess.group == "people",
        }

    def of_trait(self, trait: Trait, best_gain: float) -> dict[str, float]:
        """`best_gain` is the greatest among it and its rivals."""
        seen = self._seen
        chances = [seen.word_chance(word) for word in seen.things.words_in(trait.words)] or [_UNKNOWN_WORD]
        own = set(stems(trait.words))
        return {
            "gain": trait.gain / _TEMPERATURE,
            "lead": (trait.gain - best_gain) / _TEMPERATURE,
            "weakest_word": _log(min(chances)),
            "last_word": _log(chances[-1]),
            "in_beams": statistics.fmean(own <= beam for beam in self._beams),
            "pixels": 0 if trait.pixels is None else math.sqrt(trait.pixels) - 0.5,
            "pixels_tell": trait.pixels is not None,
            "is_close_up": "close" in trait.words,
        }

    def names_colour(self, phrase: str) -> bool:
        return any(one.words in phrase.lower().split() for one in self._facts.guesses.colours)

    def _of_words(self, text: str) -> dict[str, float]:
        facts, seen, own = self._facts, self._seen, set(stems(text))
        support = [
            _log(max(self._listed[stem], self._keyed[stem], self._expected(stem))) for stem in own
        ] or [0]
        told = len(own & facts.guesses.told) / max(len(own), 1)
        has_keyword = bool(facts.subject and facts.subject.word.lower() in text.lower())
        has_person = "person" in seen.things.objects_in(text) or not own.isdisjoint(_WEARER)
        return {
            "best_score": self._best / _TEMPERATURE,
            "covers_list": sum(self._listed_heads[stem] for stem in own),
            "covers_keywords": sum(self._keyed_heads[stem] for stem in own),
            "weakest_support": min(support),
            "mean_support": statistics.fmean(support),
            "in_beams": statistics.fmean(len(own & beam) / max(len(own), 1) for beam in self._beams),
            "words": math.log(1 + len(own)),
            "has_keyword": has_keyword,
            "keyword_lead": self.keyword_lead * has_keyword,
            "ignores_keyword": max(self.keyword_lead, 0) * (not has_keyword),
            "weakest_object": min(map(seen.object_chance, seen.things.objects_in(text)), default=1),
            "told": told,
            "ignores_context": self.told_fit * (not told),
            "omits_person": 0
            if has_person
            else seen.object_chance("person") * (1 - seen.word_chance("hand")),
            "bears_text": bool(facts.view.form),
            "familiarity": seen.familiarity,
        }

    def _expected(self, stem: str) -> float:
        forms = self._seen.things.words_in(f"{stem} {stem.removesuffix('s')} {stem.removesuffix('es')}")
        return max(map(self._seen.word_chance, forms), default=0)


def _shares(scored: Iterable[tuple[str, float]]) -> tuple[Counter[str], Counter[str]]:
    """For each stem, the share of the chance that goes to phrases that hold it, and that it heads."""
    weights = {phrase: math.exp(score / _TEMPERATURE) for phrase, score in scored}
    total, anywhere, heads = sum(weights.values()), Counter[str](), Counter[str]()
    for phrase, weight in weights.items():
        anywhere.update(dict.fromkeys(stems(phrase), weight / total))
        heads.update(dict.fromkeys(stems(parse(phrase).head), weight / total))
    return anywhere, heads


def _log(chance: float) -> float:
    return math.log(chance + 0.01)
