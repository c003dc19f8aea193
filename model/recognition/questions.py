"""Questions about a picture, answered by comparing its vector with the vectors of short texts."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast, get_args

import numpy as np

from model.api.reply import Kind, TextLine
from model.arrays import Floats

_KINDS = get_args(Kind)
_SHARPNESS = 100  # CLIP's own scale from cosines to logits.
_CLEAR_FORM = 0.7  # Of its kind's chance. Below it, the kind's first and most general answer is used.
_WITHOUT_TEXT = 0.15
_BLANK, _SURELY_BLANK = ("a plain background", "random noise"), 0.9
_TEXT_MATTERS = 0.48  # The chance that a photo is of a sign or a package, above which it is read.


@dataclass(frozen=True)
class Answer:
    words: str
    chance: float


@dataclass(frozen=True)
class View:
    """What sort of picture it is."""

    kind: Kind
    chance: float
    form: str  # "a bar chart"; for a photo, what bears its text, such as "a sign", or nothing.

    @property
    def text_matters(self) -> bool:
        return bool(self.form) and not (self.is_blank and self.chance > _SURELY_BLANK)

    @property
    def is_blank(self) -> bool:
        return self.form in _BLANK


def read_prompts(path: Path) -> list[tuple[str, str, str]]:
    """The question, the answer and the text of each prompt, in the file's order."""
    with path.open("rb") as file:
        questions: Mapping[str, Mapping[str, list[str]]] = tomllib.load(file)
    return [
        (question, answer, text)
        for question, answers in questions.items()
        for answer, texts in answers.items()
        for text in texts
    ]


class Questions:
    """Each method takes one picture's cosines with all the prompts."""

    def __init__(self, prompts: list[tuple[str, str, str]]) -> None:
        self._answers = list(dict.fromkeys((question, answer) for question, answer, _ in prompts))
        self._answer_of = np.array([self._answers.index(prompt[:2]) for prompt in prompts])
        asked = np.array([question for question, _ in self._answers])
        self._rows = {str(question): np.flatnonzero(asked == question) for question in set(asked)}

    def view(self, cosines: Floats, lines: Sequence[TextLine] | None = None) -> View:
        """`lines` is None until the text has been read. Without text a chart or a page is less likely."""
        weights = self._weights(cosines)
        if lines:
            weights[[answer in _BLANK for _, answer in self._answers]] = 0
        totals = {kind: weights[self._rows[kind]].sum() for kind in _KINDS}
        for unlikely in (
            ("screenshot", "chart", "diagram", "document") if lines is not None and not lines else ()
        ):
            totals[unlikely] *= _WITHOUT_TEXT
        kind = max(totals, key=totals.__getitem__)
        rows, chance = self._rows[kind], float(totals[kind] / sum(totals.values()))
        shares = weights[rows] / weights[rows].sum()
        if kind == "photo":
            chosen = 1 + shares[1:].argmax() if 1 - shares[0] >= _TEXT_MATTERS else 0
        else:
            # A bar chart is a chart too, so the general answer is no rival of a particular one.
            rivals = 1 - shares[0] if kind in ("chart", "screenshot") and shares[0] < 0.55 else 1
            best = shares.argmax() if rivals == 1 else 1 + shares[1:].argmax()
            chosen = best if shares[best] >= _CLEAR_FORM * rivals or kind == "other" else 0
        return View(cast(Kind, kind), chance, self._answers[rows[chosen]][1])

    def ranked(self, question: str, cosines: Floats) -> list[Answer]:
        """The likeliest answer first."""
        rows = self._rows[question]
        weights = self._weights(cosines)[rows]
        shares = weights / weights.sum()
        return [Answer(self._answers[rows[at]][1], float(shares[at])) for at in np.argsort(-shares)]

    def answer(self, question: str, cosines: Floats, least: float) -> str:
        """Nothing unless its chance is at least `least`."""
        best = self.ranked(question, cosines)[0]
        return best.words if best.chance >= least else ""

    def _weights(self, cosines: Floats) -> np.ndarray:
        return np.bincount(self._answer_of, np.exp(_SHARPNESS * cosines.astype(np.float64)))
