"""Fitting the judge of a photo's candidate captions to grades that were given beside the pictures."""

import gzip
import subprocess
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from unicap.model.contract.draft import Draft
from unicap.model.contract.errors import DataError
from unicap.model.contract.facts import Facts
from unicap.model.contract.options import Options
from unicap.model.contract.reply import Alternative
from unicap.model.writers.decoder.candidates import weighed_guesses
from unicap.model.writers.decoder.number import renumbered
from unicap.model.writers.decoder.phrasing import COLOURED, trait_signs
from unicap.model.writers.decoder.signs import Signs
from unicap.model.writers.decoder.writer import plain_drafts
from unicap.model.writers.judge import Judge, Question
from unicap.model.writers.reliability import Calibration

GRADES = Path(__file__).with_name("verdicts_photos.jsonl.gz")  # Model-labelled.

_SHRINKAGE, _STEPS, _FOLDS = 6.0, 12, 8
# A context says nothing of how telling a true caption is, and so few have one that the fit would find noise.
_LEFT_OUT: Mapping[Question, tuple[str, ...]] = {
    "sentence_true": ("told",),
    "sentence_telling": ("told", "ignores_context"),
    "guess_telling": ("told", "ignores_context"),
    "colour": ("pixels_tell", "is_close_up", "last_word"),
}

Grade = Literal["P", "T", "E"]  # Publishable, thin, error.


class Graded(BaseModel):
    """One photo. A guess is graded as its subject, so it is P even if it needs a setting to be a sentence."""

    repo: str
    commit: str
    path: str
    contexts: tuple[str, ...]  # Its own path and another photo's.
    sentences: dict[str, Grade]
    guesses: dict[str, Grade]  # In lower case.
    settings: dict[str, bool]
    colours: tuple[str, ...] | None  # All that are true of its subject. None if that was not looked at.

    def picture(self, clones: Path) -> bytes:
        command = ["git", "-C", str(clones / self.repo), "show", f"{self.commit}:{self.path}"]
        if (shown := subprocess.run(command, capture_output=True, check=False)).returncode:
            raise DataError(
                f"Cannot read {self.path}. Clone the repository {self.repo} to {clones / self.repo}."
            )
        return shown.stdout


@dataclass(frozen=True)
class Example:
    question: Question
    repo: str
    key: str  # The photo and the words. They come once for each context.
    answer: bool
    signs: Mapping[str, float]


def read_grades(path: Path) -> list[Graded]:
    return [Graded.model_validate_json(line) for line in gzip.decompress(path.read_bytes()).splitlines()]


def examples(
    graded: Graded, facts: Facts, beams: Sequence[Alternative], calibration: Calibration
) -> Iterator[Example]:
    """For the candidates that were graded and are still offered."""
    if not (guesses := facts.guesses).nearest:
        return
    signs = Signs(facts, [one.caption for one in beams])

    def example(question: Question, words: str, answer: bool, found: Mapping[str, float]) -> Example:
        return Example(question, graded.repo, f"{graded.path} {words}", answer, found)

    whole = [Draft(one.caption, one.confidence, decoded=one.caption) for one in beams]
    for draft in {
        one.text: one for one in (*plain_drafts(whole, facts, calibration, Options()), *whole)
    }.values():
        # One that `renumbered` would mend was graded for a slip that nobody will see.
        if (grade := graded.sentences.get(draft.text)) and renumbered(draft.text, facts) == draft.text:
            found = signs.of_sentence(draft.text, calibration.reliability(draft, facts))
            yield example("sentence_true", draft.text, grade != "E", found)
            if grade != "E":
                yield example("sentence_telling", draft.text, grade == "P", found)
    for guess in weighed_guesses(guesses):
        if grade := graded.guesses.get(guess.phrase.lower()):
            yield example("guess_true", guess.phrase, grade != "E", signs.of_guess(guess))
            if grade != "E":
                yield example("guess_telling", guess.phrase, grade == "P", signs.of_guess(guess))
    best = guesses.nearest[0]
    for trait, found in trait_signs(guesses.settings[best.group], signs):
        if trait.words in graded.settings:
            yield example("setting", trait.words, graded.settings[trait.words], found)
    if graded.colours is not None and (best.group in COLOURED or " wearing " in best.phrase):
        for trait, found in trait_signs(guesses.colours, signs):
            yield example("colour", trait.words, trait.words in graded.colours, found)


def fit_judge(found: Sequence[Example]) -> Judge:
    asked = {one.question for one in found}
    return Judge(
        {
            one: _fit([row for row in found if row.question == one])
            for one in get_args(Question)
            if one in asked
        }
    )


def held_out_auc(found: Sequence[Example], question: Question) -> float:
    """Each repository's examples are judged by a fit to other repositories'."""
    own = [one for one in found if one.question == question]
    folds = [zlib.crc32(one.repo.encode()) % _FOLDS for one in own]
    judges = {
        fold: fit_judge([one for one, other in zip(own, folds, strict=True) if other != fold])
        for fold in set(folds)
    }
    chances = np.array(
        [judges[fold].chance(question, one.signs) for one, fold in zip(own, folds, strict=True)]
    )
    answers = np.array([one.answer for one in own])
    return float(np.sign(chances[answers, None] - chances[~answers]).mean() + 1) / 2


def _fit(found: Sequence[Example]) -> dict[str, float]:
    """Logistic regression over standardised signs, by Newton's method."""
    names = [name for name in found[0].signs if name not in _LEFT_OUT.get(found[0].question, ())]
    signs = np.array([[one.signs[name] for name in names] for one in found], float)
    mean, deviation, repeats = signs.mean(axis=0), signs.std(axis=0) + 1e-3, Counter(one.key for one in found)
    rows = np.column_stack([(signs - mean) / deviation, np.ones(len(found))])
    answers, shares = np.array([(one.answer, 1 / repeats[one.key]) for one in found]).T
    penalty = np.diag([*[_SHRINKAGE] * len(names), 1e-6])
    weights: NDArray[np.float64] = np.zeros(len(names) + 1)
    for _ in range(_STEPS):
        chances = 1 / (1 + np.exp(-rows @ weights))
        curvature = rows.T @ (rows * (shares * chances * (1 - chances))[:, None]) + penalty
        weights += np.linalg.solve(curvature, rows.T @ (shares * (answers - chances)) - penalty @ weights)
    slopes = weights[:-1] / deviation
    plain = [*slopes.tolist(), float(weights[-1] - slopes @ mean)]
    return {name: round(weight, 4) for name, weight in zip([*names, "bias"], plain, strict=True)}
