"""A picture's kind and form, from a linear model of its image vector and of the shape of its text."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Self, get_args

import numpy as np
import regex
from safetensors.numpy import load_file

from unicap.model.contract.arrays import Floats
from unicap.model.contract.facts import View
from unicap.model.contract.reply import Kind, TextLine

GRAPHICS = Path(__file__).parents[1] / "extras" / "graphics"
KINDS: tuple[Kind, ...] = get_args(Kind)

_CLEAR_FORM = 0.6  # Of its kind's chance. Chosen on the labelled pictures, out of fold.
_SHAPES = [
    regex.compile(pattern)
    for pattern in (
        r"^\P{L}*$",
        r"""[_={}<>\[\]\\`$|;]|\w\(|\w[.:]+[a-z]{2}|--|/\w+/|['"][,:)]""",
        r"^\P{Ll}*\p{Lu}{3}\P{Ll}*$",
        r"(\S+ ){5}",
        r"^[$>] |[\w~\]][$#>]( |$)",
        r"(?i)^(ok|cancel|close|apply)$",
        r":$",
    )
]


def read_forms() -> list[tuple[Kind, str, list[str]]]:
    """Each form's kind, its words and its prompts."""
    kinds = tomllib.loads((GRAPHICS / "forms.toml").read_text("utf-8"))
    return [(kind, form, prompts) for kind in KINDS for form, prompts in kinds.get(kind, {}).items()]


def text_shape(lines: Sequence[TextLine] | None) -> Floats:
    """All zero for a picture that was not read."""
    texts = [line.text for line in lines or ()]
    shares = (sum(bool(shape.search(text)) for text in texts) / (len(texts) + 2) for shape in _SHAPES)
    letters = sum(character.isalpha() for text in texts for character in text)
    upward = any(not line.size and len(line.text) > 3 for line in lines or ())
    return np.array([lines is not None and not lines, np.log1p(letters) / 5, upward, *shares], np.float32)


class Forms:
    def __init__(self, weights: Floats) -> None:
        self._weights = weights.astype(np.float32)  # [inputs, forms]
        self._forms = [(kind, form) for kind, form, _ in read_forms()]
        self._kinds = np.array([kind for kind, _ in self._forms])

    @classmethod
    def shipped(cls) -> Self:
        return cls(load_file(GRAPHICS / "forms.safetensors")["weights"])

    def view(self, vector: Floats, kinds: Floats, lines: Sequence[TextLine] | None) -> View:
        """`kinds` has the chance of each of `KINDS` by the questions alone."""
        logits = form_inputs(vector, kinds, lines) @ self._weights
        chances = np.exp(logits - np.logaddexp.reduce(logits))
        kind = max(KINDS, key=lambda one: chances[self._kinds == one].sum())
        rows = np.flatnonzero(self._kinds == kind)
        total, best = chances[rows].sum(), rows[chances[rows].argmax()]
        chosen = best if chances[best] >= _CLEAR_FORM * total else rows[0]
        return View(
            kind, min(float(total if chosen == rows[0] else chances[best]), 1), self._forms[chosen][1]
        )


def form_inputs(vector: Floats, kinds: Floats, lines: Sequence[TextLine] | None) -> Floats:
    return np.concatenate([vector, np.log(kinds + 1e-4), text_shape(lines), [1]], dtype=np.float32)
