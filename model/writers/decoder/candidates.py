"""A photo's candidate captions, each with its chances of being true and of being fit to publish."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from unicap.model.contract.draft import Draft
from unicap.model.contract.facts import Facts, Subject
from unicap.model.contract.guesses import Guess, Guesses
from unicap.model.contract.options import Options
from unicap.model.text.avoiding import is_avoided
from unicap.model.text.gender import GENDERED
from unicap.model.text.noun_phrases import stems
from unicap.model.writers import thresholds
from unicap.model.writers.decoder.phrasing import Phrasing
from unicap.model.writers.decoder.signs import Signs
from unicap.model.writers.judge import Judge
from unicap.model.writers.phrases import sentence
from unicap.model.writers.reliability import Calibration
from unicap.model.writers.reliability import signs as reliability_signs
from unicap.model.writers.wishes import fits

_NEAREST = 4
_FILLERS = frozenset(stems("background surface close view"))


def judged(draft: Draft, facts: Facts, signs: Signs, calibration: Calibration) -> Draft:
    """For a sentence of the decoder's."""
    judge, found = calibration.judge, signs.of_sentence(draft.text, calibration.reliability(draft, facts))
    true = judge.chance("sentence_true", found)
    return replace(draft, reliability=true, usable=true * judge.chance("sentence_telling", found))


def judged_as_composed(way: Draft, plain: Draft, facts: Facts, calibration: Calibration) -> Draft:
    """`way` has a name or the picture's text, and what is left of the judged draft `plain`."""
    if plain.reliability is None or not way.is_composed:
        return way
    true = calibration.chance(reliability_signs(replace(way, decoded=""), facts))
    true *= plain.reliability if way.decoded else 1
    return replace(way, reliability=true, usable=true * thresholds.TELLING_NAME)


def weighed_guesses(guesses: Guesses) -> list[Guess]:
    distinct: dict[str, Guess] = {}
    for one in (*guesses.nearest[:_NEAREST], *guesses.named):
        distinct.setdefault(one.phrase.lower(), one)
    return list(distinct.values())


def guessed(facts: Facts, signs: Signs, judge: Judge, options: Options) -> Iterator[Draft]:
    """For each guess, the best way to say it that keeps to the options."""
    ruled_out = (*options.avoid, *(GENDERED if options.neutral else ()))
    phrasing = Phrasing(facts.guesses, signs, judge, lambda words: not is_avoided(words, ruled_out))
    for guess in weighed_guesses(facts.guesses):
        found = signs.of_guess(guess)
        true, telling = judge.chance("guess_true", found), judge.chance("guess_telling", found)
        drafts = [
            Draft(
                text,
                true * rest,
                text,
                reliability=true * rest,
                usable=true * rest * telling * _fullness(text),
            )
            for way, rest in phrasing.ways(guess)
            if fits(text := sentence(way), options) and not is_avoided(text, ruled_out)
        ]
        if drafts:
            yield max(drafts, key=_worth)


def best_first(
    sentences: Sequence[Draft], guesses: Sequence[Draft], facts: Facts, signs: Signs
) -> list[Draft]:
    """`sentences` are in the order of `ranking.merit`, which knows better what COCO's people would say."""
    home = thresholds.HOME_BONUS * facts.seen.familiarity**thresholds.HOME_POWER
    if facts.guesses.white_edge >= thresholds.STUDIO or signs.told_fit:
        home = 0  # It learnt from no catalogue, and it has not read the context.

    def merit(draft: Draft) -> float:
        usable, is_first = draft.usable or 0, draft is sentences[0] and _is_whole(draft.text)
        naming = _naming_bonus(draft.text, facts.subject, signs.keyword_lead)
        return _worth(draft) + is_first * home * usable + naming

    return sorted([*sentences, *guesses], key=merit, reverse=True)


def with_label(draft: Draft, facts: Facts) -> Draft | None:
    """With a name from the context that fits the picture as well as any phrase of the list, and is news."""
    if (label := facts.guesses.label) is None:
        return None
    least = thresholds.PLAIN_LABEL_LEAD if label.phrase.islower() else thresholds.LABEL_LEAD
    letters = draft.text.lower().replace(" ", "")
    is_said = any(
        len(word) > 3 and word.removesuffix("s") in letters for word in label.phrase.lower().split()
    )
    if is_said or label.score < facts.guesses.nearest[0].score + least:
        return None
    text = f"{draft.text.rstrip('.')} ({label.phrase})."
    return replace(draft, text=text, decoded=text)


def _worth(draft: Draft) -> float:
    """A false caption is worse than a thin one."""
    return (draft.usable or 0) - thresholds.ERROR_COST * (1 - (draft.reliability or 0))


def _fullness(text: str) -> float:
    """A bare name is less often fit to publish, even where it is the subject's."""
    share = thresholds.FULLNESS[min(len(set(stems(text)) - _FILLERS), len(thresholds.FULLNESS) - 1)]
    return share if _is_whole(text) else share * thresholds.FRAGMENT


def _naming_bonus(text: str, subject: Subject | None, lead: float) -> float:
    """The judge takes "a wading bird" for as good as "an ibis"."""
    if subject is None or subject.word.lower() not in text.lower():
        return 0
    if subject.is_added:
        return thresholds.HOME_BONUS + 1
    lead += thresholds.SPECIES_LEAD if "animal" in subject.broader else thresholds.NAMING_LEAD
    return thresholds.NAMING_BONUS * min(max(lead, 0), 2) * (1 if _is_whole(text) else thresholds.FRAGMENT)


def _is_whole(text: str) -> bool:
    return len(text.split()) >= thresholds.WHOLE_SENTENCE
