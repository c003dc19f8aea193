"""A photo's candidate captions, each with its chances of being true and of being fit to publish."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from unicap.model.contract.draft import Draft
from unicap.model.contract.facts import Facts
from unicap.model.contract.guesses import Guess, Guesses
from unicap.model.contract.options import Options
from unicap.model.text.avoiding import is_avoided
from unicap.model.text.gender import GENDERED
from unicap.model.text.noun_phrases import stems
from unicap.model.writers import thresholds
from unicap.model.writers.decoder.phrasing import Phrasing
from unicap.model.writers.decoder.signs import PhotoSigns
from unicap.model.writers.judge import Judge
from unicap.model.writers.phrases import join_phrases, sentence, split_phrases
from unicap.model.writers.wishes import fits

_NEAREST = 3
_LEAST_WORDS = 2


def shortened(draft: Draft, whole: str, signs: PhotoSigns, judge: Judge, options: Options) -> Iterator[Draft]:
    """A sentence without more and more of its last phrases. `whole` is the beam that it came from."""
    phrases = split_phrases(draft.text)
    for count in range(len(phrases) - 1, 0, -1):
        text = f"{join_phrases(phrases[:count])}."
        is_list = phrases[count].startswith(" and ") and "," in text
        if len(text.split()) >= _LEAST_WORDS and not is_list and fits(text, options):
            shorter = replace(draft, text=text, decoded=text)
            yield judge.judged(shorter, "sentence", signs.of_sentence(shorter, whole))


def weighed_guesses(guesses: Guesses) -> list[Guess]:
    distinct: dict[str, Guess] = {}
    for one in (*guesses.nearest[:_NEAREST], *guesses.named):
        distinct.setdefault(one.phrase.lower(), one)
    return list(distinct.values())


def guessed(decoded: str, facts: Facts, signs: PhotoSigns, judge: Judge, options: Options) -> Iterator[Draft]:
    """For each guess, the best way to say it that keeps to the options."""
    ruled_out = (*options.avoid, *(GENDERED if options.neutral else ()))
    phrasing = Phrasing(facts.guesses, signs, judge, lambda words: not is_avoided(words, ruled_out), decoded)
    for guess in weighed_guesses(facts.guesses):
        drafts = [
            judge.judged(Draft(text, decoded=text), "guess", signs.of_guess(guess, text, *way[1:]))
            for way in phrasing.ways(guess)
            if fits(text := sentence(way.text), options) and not is_avoided(text, ruled_out)
        ]
        if drafts:
            best = max(drafts, key=worth)
            yield replace(best, confidence=best.reliability or 0)


def best_first(drafts: Sequence[Draft], facts: Facts, signs: PhotoSigns) -> list[Draft]:
    """The first is the decoder's own choice, which knows best what COCO's people would say."""
    home = thresholds.HOME_BONUS * facts.seen.familiarity_of_things**thresholds.HOME_POWER
    if facts.guesses.white_edge >= thresholds.STUDIO or signs.told_fit:
        home = 0  # It learnt from no catalogue, and it has not read the context.

    subject = facts.subject

    def merit(draft: Draft) -> float:
        has_subject = subject is not None and subject.word.lower() in draft.text.lower()
        bonus = home * (draft is drafts[0]) * (draft.usable or 0)
        bonus += thresholds.NAMING_BONUS * signs.naming(draft.text) + thresholds.KEYWORD_BONUS * has_subject
        is_wanted = has_subject and subject is not None and subject.is_added
        return worth(draft) + bonus * _is_whole(draft.text) + is_wanted * 2 * thresholds.HOME_BONUS

    return sorted(drafts, key=merit, reverse=True)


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


def worth(draft: Draft) -> float:
    """A false caption is worse than a thin one, and of two that are fit to publish the fuller is better."""
    fullness = 1 + thresholds.WORD_REWARD * len(stems(draft.text))
    return (draft.usable or 0) * fullness - thresholds.ERROR_COST * (1 - (draft.reliability or 0))


def _is_whole(text: str) -> bool:
    return len(text.split()) >= thresholds.WHOLE_SENTENCE
