"""Fitting the judge of a photo's candidate captions to grades that were given beside the pictures."""

import gzip
import subprocess
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, PrivateAttr

from unicap.model.contract.draft import Draft
from unicap.model.contract.errors import DataError
from unicap.model.contract.facts import Facts
from unicap.model.contract.options import Options
from unicap.model.contract.reply import Alternative
from unicap.model.perception.logistic import Signs, Weights
from unicap.model.writers.choice import write
from unicap.model.writers.decoder.phrasing import COLOURED, trait_signs
from unicap.model.writers.decoder.signs import PhotoSigns
from unicap.model.writers.judge import Judge, Sort
from unicap.model.writers.phrases import sentence
from unicap.model.writers.voice import Voice
from unicap.train.logistic import auc, fit

GRADES = Path(__file__).with_name("verdicts.jsonl.gz")  # Model-labelled.

_SHRINKAGE, _TRAIT_SHRINKAGE, _LEAST_COUNT, _FOLDS = 120.0, 6.0, 12, 8
_PLAIN = Voice(("plain",), ("plain",), {})

Grade = Literal["P", "T", "E"]  # Publishable, thin, error.


class Graded(BaseModel):
    """One photo. Its captions were read blind, and its traits were not."""

    repo: str
    commit: str
    path: str
    contexts: tuple[str, ...] = ()  # Its own path and another photo's.
    captions: dict[str, Grade] = {}
    settings: dict[str, bool] = {}
    colours: tuple[str, ...] | None = None  # All that are true of its subject, if that was looked at.

    def picture(self, clones: Path) -> bytes:
        command = ["git", "-C", str(clones / self.repo), "show", f"{self.commit}:{self.path}"]
        if (shown := subprocess.run(command, capture_output=True, check=False)).returncode:
            raise DataError(
                f"Cannot read {self.path}. Clone the repository {self.repo} to {clones / self.repo}."
            )
        return shown.stdout


@dataclass(frozen=True)
class Example:
    question: str
    repo: str
    answer: bool
    signs: Signs


class _Recorder(Judge, frozen=True):
    _asked: dict[tuple[Sort, str], Signs] = PrivateAttr(default_factory=dict)

    def judged(self, draft: Draft, sort: Sort, signs: Signs) -> Draft:
        self._asked.setdefault((sort, sentence(draft.text)), signs)
        return super().judged(draft, sort, signs)


def read_grades(path: Path) -> list[Graded]:
    return [Graded.model_validate_json(line) for line in gzip.decompress(path.read_bytes()).splitlines()]


def best_caption(facts: Facts, beams: Sequence[Alternative], judge: Judge) -> str:
    return next(write(facts, beams, Options(), _PLAIN, judge)).text


def candidates(facts: Facts, beams: Sequence[Alternative], judge: Judge) -> dict[tuple[Sort, str], Signs]:
    """All that the writer would put to the judge."""
    recorder = _Recorder(judge.root)
    list(write(facts, beams, Options(), _PLAIN, recorder))
    return recorder._asked


def examples(
    graded: Graded, sights: Sequence[Facts], beams: Sequence[Alternative], judge: Judge
) -> Iterator[Example]:
    """`sights` has the photo with no context, and then with each. One counts where it changes a sign."""
    seen: list[Signs] = []
    for facts in sights:
        for (sort, text), signs in candidates(facts, beams, judge).items():
            if (grade := graded.captions.get(text)) and signs not in seen:
                seen.append(signs)
                yield Example(f"{sort}_true", graded.repo, grade != "E", signs)
                if grade != "E":
                    yield Example(f"{sort}_telling", graded.repo, grade == "P", signs)
    if (guesses := sights[0].guesses).nearest:
        best, photo = guesses.nearest[0], PhotoSigns(sights[0], [one.caption for one in beams])
        for trait, found in trait_signs(guesses.settings[best.group], photo):
            if trait.words in graded.settings:
                yield Example("setting", graded.repo, graded.settings[trait.words], found)
        if graded.colours is not None and (best.group in COLOURED or " wearing " in best.phrase):
            for trait, found in trait_signs(guesses.colours, photo):
                yield Example("colour", graded.repo, trait.words in graded.colours, found)


def fit_judge(found: Sequence[Example]) -> Judge:
    asked = sorted({one.question for one in found})
    return Judge({question: _fit([one for one in found if one.question == question]) for question in asked})


def held_out_auc(found: Sequence[Example], question: str) -> float:
    """Each repository's examples are judged by a fit to other repositories'."""
    own = [(one, zlib.crc32(one.repo.encode()) % _FOLDS) for one in found if one.question == question]
    judges = {fold: fit_judge([one for one, other in own if other != fold]) for fold in range(_FOLDS)}
    return auc(
        [judges[fold].chance(question, one.signs) for one, fold in own], [one.answer for one, _ in own]
    )


def _fit(found: Sequence[Example]) -> Weights:
    """A photo's sentences and guesses are much alike, so there are fewer of them than it seems."""
    shrinkage = (
        _TRAIT_SHRINKAGE if found[0].question in ("colour", "setting", "composed_telling") else _SHRINKAGE
    )
    return fit([one.signs for one in found], [one.answer for one in found], shrinkage, _LEAST_COUNT)
