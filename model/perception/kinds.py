"""Questions about a picture, answered by comparing its vector with the vectors of short texts."""

from collections.abc import Sequence
from typing import cast, get_args

import numpy as np

from unicap.model.contract.arrays import Floats
from unicap.model.contract.facts import BLANK_FORMS, Answer, View
from unicap.model.contract.reply import Kind, TextLine
from unicap.model.perception.thresholds import BEARS_TEXT, CLEAR_FORM, GENERAL_FORM, WITHOUT_TEXT

_KINDS = get_args(Kind)
_WITH_TEXT = ("screenshot", "chart", "diagram", "document")
_SHARPNESS = 100  # CLIP's own scale from cosines to logits.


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
            weights[[answer in BLANK_FORMS for _, answer in self._answers]] = 0
        totals = {kind: weights[self._rows[kind]].sum() for kind in _KINDS}
        if lines is not None and not lines:
            totals |= {kind: WITHOUT_TEXT * totals[kind] for kind in _WITH_TEXT}
        kind = max(totals, key=totals.__getitem__)
        rows, chance = self._rows[kind], float(totals[kind] / sum(totals.values()))
        shares = weights[rows] / weights[rows].sum()
        if kind == "photo":
            chosen = 1 + shares[1:].argmax() if 1 - shares[0] >= BEARS_TEXT else 0
        else:
            rivals = 1 - shares[0] if kind in ("chart", "screenshot") and shares[0] < GENERAL_FORM else 1
            best = shares.argmax() if rivals == 1 else 1 + shares[1:].argmax()
            chosen = best if shares[best] >= CLEAR_FORM * rivals or kind == "other" else 0
        return View(cast(Kind, kind), chance, self._answers[rows[chosen]][1])

    def ranked(self, question: str, cosines: Floats) -> tuple[Answer, ...]:
        """The likeliest answer first."""
        rows = self._rows[question]
        weights = self._weights(cosines)[rows]
        shares = weights / weights.sum()
        return tuple(Answer(self._answers[rows[at]][1], float(shares[at])) for at in np.argsort(-shares))

    def answer(self, question: str, cosines: Floats, least: float) -> str:
        """Nothing unless its chance is at least `least`."""
        best = self.ranked(question, cosines)[0]
        return best.words if best.chance >= least else ""

    def _weights(self, cosines: Floats) -> np.ndarray:
        return np.bincount(self._answer_of, np.exp(_SHARPNESS * cosines.astype(np.float64)))
