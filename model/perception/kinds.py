"""Questions about a picture, answered by comparing its vector with the vectors of short texts."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from unicap.model.contract.arrays import Floats
from unicap.model.contract.facts import BLANK_FORMS, Answer, View
from unicap.model.contract.reply import TextLine
from unicap.model.perception.forms import KINDS, Forms
from unicap.model.perception.thresholds import BEARS_TEXT

_SHARPNESS = 100  # CLIP's own scale from cosines to logits.


class Questions:
    """Each method takes one picture's cosines with all the prompts."""

    def __init__(self, prompts: list[tuple[str, str, str]]) -> None:
        self._answers = list(dict.fromkeys((question, answer) for question, answer, _ in prompts))
        self._answer_of = np.array([self._answers.index(prompt[:2]) for prompt in prompts])
        asked = np.array([question for question, _ in self._answers])
        self._rows = {str(question): np.flatnonzero(asked == question) for question in set(asked)}

    @cached_property
    def _forms(self) -> Forms:
        return Forms.shipped()

    def view(self, cosines: Floats, vector: Floats, lines: Sequence[TextLine] | None = None) -> View:
        """`lines` is None until the text has been read."""
        kinds = self.kinds(cosines, has_text=bool(lines))
        if KINDS[kinds.argmax()] == "other":  # None of the labelled pictures is of this kind.
            forms = self.ranked("other", cosines)
            form = next(one.words for one in forms if not (lines and one.words in BLANK_FORMS))
            return View("other", float(kinds.max()), form)
        view = self._forms.view(vector, kinds, lines)
        if view.kind != "photo":
            return view
        if self.bearing(cosines) < BEARS_TEXT:
            return view
        return replace(view, form=next(one.words for one in self.ranked("photo", cosines) if one.words))

    def bearing(self, cosines: Floats) -> float:
        """The chance that a photo is of something that bears text, such as a sign or a package."""
        return sum(one.chance for one in self.ranked("photo", cosines) if one.words)

    def kinds(self, cosines: Floats, has_text: bool) -> Floats:
        """The chance of each of `KINDS` by the prompts alone."""
        weights = self._weights(cosines)
        if has_text:
            weights[[answer in BLANK_FORMS for _, answer in self._answers]] = 0
        totals = np.array([weights[self._rows[kind]].sum() for kind in KINDS])
        captioned = weights[self._answers.index(("photo", "a picture with text"))]  # It is mostly a meme.
        totals[[KINDS.index("photo"), KINDS.index("illustration")]] += -captioned, captioned
        chances: Floats = (totals / totals.sum()).astype(np.float32)
        return chances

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
