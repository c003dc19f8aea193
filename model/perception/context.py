"""The subjects that a caller's `context` names, each with how well it fits the picture."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from unicap.model.contract.arrays import Floats
from unicap.model.contract.guesses import Guess, Guesses
from unicap.model.contract.things import Seen
from unicap.model.perception.stored import subject_prompt
from unicap.model.perception.subjects import Subjects
from unicap.model.perception.thresholds import FAR_SUBJECT, SPOKEN_PERSON, TAG_OBJECT
from unicap.model.text.context import told_stems, word_runs

_LONGEST, _LONGEST_NAME, _LONGEST_PLAIN_NAME = 6, 4, 2  # Words.
_MOST_PHRASES, _MOST_LABELS = 5, 3  # Each costs a pass of the text tower.
_LEAST_LETTERS = 4  # In each word of a name with no capital. Shorter ones are mostly codes.
_KEPT = 2  # Of the list's phrases, and of the context's own.
_PEOPLE = ("man", "woman", "boy", "girl", "child", "baby", "lady", "guy", "couple")
_LIKENESS = re.compile(r"\b(?:portrait|statue|bust|photos?|photographs|poster)\b")


def own_phrases(context: str, subjects: Subjects, scores: Floats, seen: Seen) -> list[Guess]:
    """Its noun phrases that the list lacks and whose noun fits the picture, and its names, to be `scored`.

    Beside a face there are none, since any word may be a person's name.
    """
    if _may_show_face(seen, subjects.nearest(scores)):
        return []
    runs, least = word_runs(context), float(scores.max()) - FAR_SUBJECT
    listed = {
        one.phrase.lower() for one in subjects.ranked(subjects.rows_within(told_stems(context)), scores)
    }
    fitting = (one for one in _noun_phrases(runs, subjects, scores) if one.score >= least)
    phrases = {one.phrase.lower(): one for one in fitting if one.phrase.lower() not in listed}
    names = [" ".join(run) for run in runs if _may_be_name(run, subjects)]
    return [
        *sorted(phrases.values(), key=lambda one: -one.score)[:_MOST_PHRASES],
        # A path ends with the file's own name, which says the most.
        *(Guess(name, "", 0, "context") for name in names[-_MOST_LABELS:]),
    ]


def scored(phrases: Sequence[Guess], embed: Callable[[str], Floats], vector: Floats) -> tuple[Guess, ...]:
    """The best first. `embed` is the text tower, and `vector` the picture's."""
    found = (replace(one, score=float(embed(subject_prompt(one.phrase)) @ vector)) for one in phrases)
    return tuple(sorted(found, key=lambda one: -one.score))


def with_context(
    guesses: Guesses, context: str, own: Sequence[Guess], subjects: Subjects, scores: Floats
) -> Guesses:
    """`own` holds its own phrases, scored."""
    told, least = told_stems(context), guesses.nearest[0].score - FAR_SUBJECT
    listed = subjects.ranked(subjects.rows_within(told), scores)[:_KEPT]
    named = [one for one in (*listed, *[one for one in own if one.group][:_KEPT]) if one.score >= least]
    label = next((one for one in own if not one.group), None)
    return replace(guesses, named=(*guesses.named, *named), label=label, told=told)


def _noun_phrases(runs: Sequence[Sequence[str]], subjects: Subjects, scores: Floats) -> Iterator[Guess]:
    """Those that end with a noun of the list, with the score of that noun."""
    for run in runs:
        for end in range(1, len(run) + 1):
            words = run[max(0, end - _LONGEST) : end]
            if noun := subjects.noun(words):
                score = float(scores[list(noun.rows)].max())
                for part in (words, words[-2:]) if end <= _LONGEST else (words[-2:],):
                    if not part[0].isdigit():
                        yield Guess(noun.phrase(" ".join(part)), noun.group, score, "context")


def _may_be_name(run: Sequence[str], subjects: Subjects) -> bool:
    """A longer run of small words is mostly a noun with a file's remarks on it: "loaf sourdough risen"."""
    if "".join(run).islower() and (len(run) > _LONGEST_PLAIN_NAME or min(map(len, run)) < _LEAST_LETTERS):
        return False
    return len(run) <= _LONGEST_NAME and not subjects.noun(run)


def _may_show_face(seen: Seen, nearest: Sequence[Guess]) -> bool:
    """A person's, or one in a portrait or a statue. The head also calls a hand a person."""
    is_whole_person = seen.object_chance("person") >= TAG_OBJECT and seen.word_chance("hand") < SPOKEN_PERSON
    return (
        is_whole_person
        or sum(map(seen.word_chance, _PEOPLE)) >= SPOKEN_PERSON
        or any(one.group == "people" or _LIKENESS.search(one.phrase) for one in nearest[:2])
    )
