"""What the judge knows of a candidate: how far the dictionary, the head and the context agree with it."""

import math
import re
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache

from unicap.model.contract.draft import Draft
from unicap.model.contract.facts import Facts
from unicap.model.contract.guesses import Guess, Trait
from unicap.model.perception.text.spelling import unknown_share
from unicap.model.text.noun_phrases import parse, stems
from unicap.model.text.sentences import FUNCTION_WORDS
from unicap.model.writers.thresholds import WHOLE_SENTENCE

_TEMPERATURE = 0.01  # From cosines to shares.
_UNKNOWN_WORD = 0.03  # In place of the head's chance, for a word that it lacks.
_USUAL_SCORE, _LEAST_SHARE, _LIKELY_NAME = 0.1, 0.002, 0.05
_WORD = re.compile("[a-z]+")
_GREYS = ("black", "white", "gray", "silver")
_WEARER = stems("man woman person boy girl")


class PhotoSigns:
    """For the candidates of one photo."""

    def __init__(self, facts: Facts, beams: Sequence[str]) -> None:
        self._facts, self._seen, guesses = facts, facts.seen, facts.guesses
        self._best = guesses.nearest[0].score if guesses.nearest else _USUAL_SCORE
        self._listed, self._listed_heads = _shares((one.phrase, one.score) for one in guesses.nearest)
        self._keyed, self._keyed_heads = _shares((one.word, one.score) for one in facts.keywords)
        # How far a keyword that leads the other keywords is ahead of the list too, whose words are commoner.
        lead = (facts.keywords[0].score - self._best) / _TEMPERATURE if facts.subject else 0
        self.keyword_lead = min(max(lead, -3), 3)
        own = (one for one in guesses.named if one.source == "context" and one.score > self._best)
        nouns = _shares_of(
            (parse(one.phrase).noun, one.score) for one in (*guesses.nearest, *own) if one.group != "people"
        )
        words = _shares_of((one.word, one.score) for one in facts.keywords)
        self._names = [
            (f" {' '.join(stems(name))} ", share) for name, share in (*nouns, *words) if share >= _LIKELY_NAME
        ]
        self._beams = [set(stems(beam)) for beam in beams]
        self._colours = {one.words: one for one in guesses.colours}
        told = (one.score for one in guesses.named if guesses.told.issuperset(stems(parse(one.phrase).noun)))
        # From 0 to 1, how well the picture fits the best of the subjects that the context names.
        self.told_fit = max(0.0, 1 + (max(told, default=-1) - self._best) / (3 * _TEMPERATURE))
        self._support = cache(
            lambda stem: _log(max(self._listed[stem], self._keyed[stem], self._expected(stem)))
        )
        expected = facts.seen.chances[len(facts.seen.things.objects) :]
        self._of_photo = {
            "best_score": self._best / _TEMPERATURE,
            "bears_text": bool(facts.view.form),
            "not_a_photo": 1 - facts.view.chance * (facts.view.kind == "photo"),
            "familiarity": facts.seen.familiarity,
            "white_edge": guesses.white_edge,
            # A picture that people would all describe alike is an easy one.
            "agreement": float(expected @ expected / expected.sum()),
            "likeliest_word": float(expected.max()),
            "list_agrees": max(self._listed_heads.values(), default=0),
        }

    def of_sentence(self, draft: Draft, whole: str) -> dict[str, float]:
        """`whole` is the beam that it was cut from."""
        words = draft.text.rstrip(".").split()
        return self._of_words(draft.text) | {
            "confidence": _log(draft.confidence),
            "cut_words": len(whole.split()) - len(words),
            "is_cut": len(whole.split()) > len(words),
            "ends_on_colour": not self._colours.keys().isdisjoint(words[-1:]),
        }

    def of_composed(self, way: Draft, plain: Draft) -> dict[str, float]:
        """`way` has a name or the picture's text, and what is left of the judged draft `plain`."""
        sureness, quoted = readings(way, self._facts), " ".join(way.quoted)
        return self._of_photo | {
            "decoded_doubt": 1 - (plain.reliability or 0) if way.decoded else 0,
            "has_decoded": bool(way.decoded),
            f"names_{way.named.group if way.named else 'nothing'}": 1,
            "name_lead": self._facts.name.lead / _TEMPERATURE if way.named and self._facts.name else 0,
            "quoted_lines": len(sureness),
            "reading_doubt": 10 * (len(sureness) - sum(sureness)),
            "unknown_words": unknown_share(quoted),
            "words": math.log1p(len(way.text.split())),
        }

    def of_guess(self, guess: Guess, text: str, traits: float, has_decoders_place: bool) -> dict[str, float]:
        """`text` is its sentence, and `traits` the chance that what that adds to the phrase is true."""
        parts, is_keyword = parse(guess.phrase), guess.source == "keyword"
        head = "".join(stems(parts.head))
        own = stems(guess.phrase)
        return self._of_words(text) | {
            "traits": _log(traits),
            "has_decoders_place": has_decoders_place,
            "phrase_support": min(map(self._support, own), default=0),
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

    def naming(self, text: str) -> float:
        """From 0 to 2, the chances of the guesses' nouns and of the keywords that it holds whole."""
        spaced = f" {' '.join(stems(text))} "
        return sum(share for name, share in self._names if name in spaced)

    def names_colour(self, phrase: str) -> bool:
        return not self._colours.keys().isdisjoint(phrase.lower().split())

    def _of_words(self, text: str) -> dict[str, float]:
        facts, seen, said = self._facts, self._seen, stems(text)
        own, objects, words = set(said), seen.things.objects_in(text), _WORD.findall(text.lower())
        support = [*map(self._support, own)] or [0]
        chances = [_log(seen.word_chance(word)) for word in seen.things.words_in(text)] or [
            _log(_UNKNOWN_WORD)
        ]
        told = len(own & facts.guesses.told) / max(len(own), 1)
        subject = facts.subject if facts.subject and facts.subject.word.lower() in text.lower() else None
        has_person = "person" in objects or not own.isdisjoint(_WEARER)
        return {
            **self._of_photo,
            **self._of_colours(words),
            **{f"says_{word}": 1 for word in words},
            "naming": self.naming(text),
            "covers_list": sum(self._listed_heads[stem] for stem in own),
            "covers_keywords": sum(self._keyed_heads[stem] for stem in own),
            "weakest_support": min(support),
            "mean_support": sum(support) / len(support),
            "total_support": sum(support),
            "weakest_word": min(chances),
            "likeliest_said": max(chances),
            "total_words": sum(chances),
            "expected_said": sum(map(math.exp, chances)),
            "unknown_words": sum(
                word not in seen.things.word_of and word not in FUNCTION_WORDS for word in words
            ),
            "repeated_words": len(said) - len(own),
            "in_beams": sum(len(own & beam) for beam in self._beams) / max(len(own) * len(self._beams), 1),
            "in_all_beams": all(own <= beam for beam in self._beams),
            "words": math.log1p(len(own)),
            "is_fragment": len(words) < WHOLE_SENTENCE,
            "has_keyword": subject is not None,
            "keyword_doubt": 1 - subject.chance if subject else 0,
            "keyword_lead": self.keyword_lead if subject else 0,
            "ignores_keyword": 0 if subject else max(self.keyword_lead, 0),
            "weakest_object": min(map(seen.object_chance, objects), default=1),
            "told": told,
            "ignores_context": self.told_fit * (not told),
            "omits_person": 0
            if has_person
            else seen.object_chance("person") * (1 - seen.word_chance("hand")),
        }

    def _of_colours(self, words: Sequence[str]) -> dict[str, float]:
        if "black and white photo" in " ".join(words):
            hues = (one.pixels or 0 for name, one in self._colours.items() if name not in _GREYS)
            return {"denies_colour": min(10 * sum(hues), 1)}
        named = [self._colours[word] for word in words if word in self._colours and "background" not in words]
        return {
            "colours": len(named),
            "colours_unseen": sum(1 - math.sqrt(one.pixels or 0) for one in named),
            "colours_gain": sum(one.gain for one in named) / _TEMPERATURE,
        }

    def _expected(self, stem: str) -> float:
        forms = self._seen.things.words_in(f"{stem} {stem.removesuffix('s')} {stem.removesuffix('es')}")
        return max(map(self._seen.word_chance, forms), default=0)


def readings(draft: Draft, facts: Facts) -> list[float]:
    """The reader's confidence in each line that the draft quotes."""
    return [line.confidence for line in facts.lines if any(line.text in span for span in draft.quoted)]


def _shares(scored: Iterable[tuple[str, float]]) -> tuple[Counter[str], Counter[str]]:
    """For each stem, the share of the chance that goes to phrases that hold it, and that it heads."""
    anywhere, heads = Counter[str](), Counter[str]()
    for phrase, share in _shares_of(scored):
        anywhere.update(dict.fromkeys(stems(phrase), share))
        heads.update(dict.fromkeys(stems(parse(phrase).head), share))
    return anywhere, heads


def _shares_of(scored: Iterable[tuple[str, float]]) -> list[tuple[str, float]]:
    """Of those that have any to speak of."""
    weights = [(phrase, math.exp(score / _TEMPERATURE)) for phrase, score in scored]
    total = sum(weight for _, weight in weights)
    return [(phrase, weight / total) for phrase, weight in weights if weight >= _LEAST_SHARE * total]


def _log(chance: float) -> float:
    return math.log(chance + 0.01)
