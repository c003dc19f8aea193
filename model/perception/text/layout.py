"""A picture's lines, joined into blocks, each with its role. Two small networks decide both."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import regex
from safetensors.numpy import load_file

from unicap.model.contract.arrays import Floats
from unicap.model.contract.boxes import union
from unicap.model.contract.reply import Kind, TextLine
from unicap.model.perception.text.measures import line_measures, pair_measures, word_slots
from unicap.model.text.secrets import holds_secret

WEIGHTS = Path(__file__).parents[2] / "extras" / "graphics" / "layout.safetensors"

# An item is a field, an option, a column's head or a list's entry. A tab is any part of the navigation.
Role = Literal["title", "heading", "axis", "legend", "tick", "node", "item", "tab", "button", "body", "other"]
Setting = Literal["chart", "diagram", "screen", "page", "scene"]  # A scene is a photo, a drawing or a logo.
ROLES: tuple[Role, ...] = get_args(Role)
SETTINGS: tuple[Setting, ...] = get_args(Setting)
_SETTINGS_OF_KINDS: dict[Kind, Setting] = {
    "chart": "chart",
    "diagram": "diagram",
    "screenshot": "screen",
    "document": "page",
}

# An icon or a bullet beside a label is read as a symbol, as one Chinese character or, if a lens, as a Q.
_ICONS = regex.compile(
    r"^(?:(?!<)[\p{So}\p{No}\p{Sm}•·]+|<> |\p{Han}(?= ?\p{Latin}{2})|Q(?= \p{Lu}\p{Ll})) ?(?=\p{L})"
    r"|(?<=\p{Latin}{3}) ?[\p{So}\p{No}×→▾›»]$"  # noqa: RUF001
)
_UNSPACED = regex.compile(r"(?<=[\p{Han}\p{Hiragana}\p{Katakana}]) (?=[\p{Han}\p{Hiragana}\p{Katakana}])")


@dataclass(frozen=True)
class Block:
    line: TextLine  # All its lines as one.
    chances: Mapping[Role, float]
    whole: float  # The chance that it neither lacks a line nor has one too many.

    @property
    def text(self) -> str:
        return self.line.text

    @property
    def role(self) -> Role:
        return max(self.chances, key=self.chances.__getitem__)


class Layout:
    def __init__(self, weights: Mapping[str, Floats]) -> None:
        self._weights = {name: one.astype(np.float32) for name, one in weights.items()}

    def blocks(self, lines: Sequence[TextLine], setting: Setting) -> list[Block]:
        """From the top down."""
        found = apart = without_icons(lines)
        if not found:
            return []
        wholes = np.ones(len(found))
        for beside in (True, False):
            chains, sure = self._chains(found, setting, beside)
            found = [joined([found[at] for at in chain]) for chain in chains]
            wholes = np.array([np.minimum(wholes, sure)[chain].min() for chain in chains])
        logits = self._logits("roles", *role_inputs(found, setting))
        chances = np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))
        blocks = (
            Block(line, dict(zip(ROLES, row.tolist(), strict=True)), float(whole))
            for line, row, whole in zip(found, chances, wholes, strict=True)
        )
        # Lines that are harmless apart may be a card's number together.
        harmless = (one for one in blocks if one.line in apart or not holds_secret(one.text))
        return sorted(harmless, key=lambda block: block.line.box[1])

    def _chains(
        self, lines: Sequence[TextLine], setting: Setting, beside: bool
    ) -> tuple[list[list[int]], Floats]:
        """The lines that carry one another on, and for each line how sure its joins and its breaks are."""
        pairs, measures = pair_measures(lines, beside)
        chances = (1 + np.tanh(self._logits("joins", with_setting(measures, setting), ())[:, 0] / 2)) / 2
        following: dict[int, int] = {}
        sure = np.ones(len(lines), np.float32)
        for at in np.argsort(-chances):
            first, second = pairs[at].tolist()
            if first not in following and second not in following.values():
                sure[pairs[at]] = sure[pairs[at]].clip(max=max(chances[at], 1 - chances[at]))
                if chances[at] > 0.5:
                    following[first] = second
        chains = [[at] for at in range(len(lines)) if at not in following.values()]
        for chain in chains:
            while chain[-1] in following:
                chain.append(following[chain[-1]])
        return chains, sure

    def _logits(self, network: str, inputs: Floats, links: Iterable[Floats]) -> Floats:
        """The second layer also sees the first one's mean over each sort of link."""

        def layer(number: int, values: Floats) -> Floats:
            weights = self._weights[f"{network}.{number}"]  # Its last row is the bias.
            return values @ weights[:-1] + weights[-1:]

        hidden = layer(0, inputs).clip(0)
        return layer(2, hidden + layer(1, np.hstack([hidden, *(link @ hidden for link in links)])).clip(0))


@cache
def trained_layout() -> Layout:
    return Layout(load_file(WEIGHTS))


def setting_of(kind: Kind) -> Setting:
    return _SETTINGS_OF_KINDS.get(kind, "scene")


def without_icons(lines: Sequence[TextLine]) -> list[TextLine]:
    return [replace(line, text=text) for line in lines if (text := _ICONS.sub("", line.text).strip())]


def joined(lines: Sequence[TextLine]) -> TextLine:
    return TextLine(
        _UNSPACED.sub("", " ".join(line.text for line in lines)),
        union([line.box for line in lines]),
        min(line.confidence for line in lines),
        statistics.fmean(line.size for line in lines),
        max(line.doubt for line in lines),
    )


def role_inputs(lines: Sequence[TextLine], setting: Setting) -> tuple[Floats, Floats]:
    measures, links = line_measures(lines)
    return np.hstack([with_setting(measures, setting), word_slots(lines)]), links


def with_setting(measures: Floats, setting: Setting) -> Floats:
    return np.hstack([measures, np.tile(np.array(SETTINGS) == setting, (len(measures), 1))])
