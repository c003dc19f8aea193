"""What the layout's networks are shown of the lines: their shapes, their neighbours and their words."""

import zlib
from collections.abc import Sequence

import numpy as np
import regex

from unicap.model.contract.arrays import Floats, Ids
from unicap.model.contract.reply import TextLine
from unicap.model.text.sentences import FUNCTION_WORDS

WORD_SLOTS = 512
_REACH = 2.5  # In heights of a line. No line carries on another from further away.
_SHAPES = [
    regex.compile(pattern)
    for pattern in (
        r"^\p{Lu}",
        r"^\p{Ll}",
        r"^[^\p{L}\p{N}]",
        r"^\P{Ll}*\p{Lu}{2}\P{Ll}*$",
        r"^\P{L}*$",
        r"^\d+[.)] ",
        r"[.!。]$",
        r"\?$",
        r":$",
        r"[,-]$",
        r"(\.\.|…)$",
        r"^\(",
        r"\(.*\)$",
        r"\([^)]*$",
        r"\w: \w",
        r"\d:\d\d",
        r"[_={}<>\[\]\\$|;]|\w\(",
        r"\w[./]\p{L}",
        r"\p{Lu}\w+ \p{Lu}",
        r"[\p{Han}\p{Hiragana}\p{Katakana}]",
    )
]


def word_slots(lines: Sequence[TextLine]) -> Floats:
    """[lines, WORD_SLOTS]: each line's words, hashed."""
    slots = np.zeros((len(lines), WORD_SLOTS), np.float32)
    for row, line in enumerate(lines):
        words = regex.findall(r"\p{L}{2,}", line.text.lower())
        slots[row, [zlib.crc32(word.encode()) % WORD_SLOTS for word in words]] = max(len(words), 1) ** -0.5
    return slots


def line_measures(lines: Sequence[TextLine]) -> tuple[Floats, Floats]:
    """[lines, measures], and [3, lines, lines] for averaging over each line's peers, those above it and all.

    In a matrix, a row is the line that is measured and a column is another.
    """
    x0, y0, x1, y1, letter, height, size = _geometry(lines)
    texts, middle, centre = _text_measures(lines), (y0 + y1) / 2, (x0 + x1) / 2
    upright, lengths = np.array([line.size > 0 for line in lines]), np.array([len(one.text) for one in lines])
    wordy = np.array([sum(map(str.isalpha, line.text)) > 2 for line in lines])
    others = ~np.eye(len(lines), dtype=bool)
    growth = np.log(size / size[:, None])
    alike, rivals = others & (np.abs(growth) < 0.2), others & wordy & upright
    in_row = others & (np.abs(middle - middle[:, None]) < 0.5 * np.minimum(height, height[:, None]))
    stacked = others & (np.minimum(x1, x1[:, None]) > np.maximum(x0, x0[:, None]))
    above, below = y1 < middle[:, None], y0 > middle[:, None]
    left, right = x1 < centre[:, None], x0 > centre[:, None]
    aligned = [others & (np.abs(edge - edge[:, None]) < letter[:, None]) for edge in (x0, centre, x1)]
    same = others & np.array([[one.text == other.text for other in lines] for one in lines])
    counted = [
        others,
        others & ~wordy,
        alike,
        same,
        in_row & alike,
        in_row & left,
        in_row & right,
        in_row & ~wordy,
        *(one & alike for one in aligned),
        aligned[0] & below,
        *(side & which for side in (above, below, left, right) for which in (wordy, ~wordy)),
        rivals & (growth > 0),
        rivals & (growth > 0.2),
        rivals & (growth > -0.1) & above,
    ]
    columns = [x0, y0, x1, y1, np.sqrt(y0.clip(0)), x1 - x0, np.abs(centre - 0.5), np.log(height), upright]
    columns += [np.log1p(one.sum(axis=1)) for one in counted]
    columns += [
        np.log(size / np.median(size[wordy] if wordy.any() else size)),
        np.log(size) - np.average(np.log(size), weights=lengths),
        np.where(rivals, growth, -1).max(axis=1),
        lengths / lengths.max(),
    ]
    for near, gaps in (
        (stacked & above, (y0[:, None] - y1) / height[:, None]),
        (stacked & below, (y0 - y1[:, None]) / height[:, None]),
        (in_row & left, (x0[:, None] - x1) / letter[:, None]),
        (in_row & right, (x0 - x1[:, None]) / letter[:, None]),
    ):
        found, nearest = near.any(axis=1), np.where(near, gaps, np.inf).argmin(axis=1)
        rows = np.arange(len(lines))
        about = (
            np.log1p(gaps[rows, nearest].clip(0)),
            growth[rows, nearest],
            wordy[nearest],
            texts[nearest, 0],
        )
        columns += [found, *(found * one for one in about)]
    peers = alike & (in_row | np.any(aligned, axis=0)) & (wordy == wordy[:, None])
    links = np.array([peers, rivals & above & (growth > -0.2), rivals], np.float32)
    return np.column_stack([*columns, texts]).astype(np.float32), links / links.sum(
        axis=2, keepdims=True
    ).clip(1)


def pair_measures(lines: Sequence[TextLine], beside: bool) -> tuple[Ids, Floats]:
    """[pairs, 2] of which the second might carry on the first, beside or below it; and their measures."""
    x0, y0, x1, y1, letter, height, size = _geometry(lines)
    centre, upright = (x0 + x1) / 2, np.array([line.size > 0 for line in lines])
    shorter = np.minimum(height, height[:, None])
    down, along = (y0 - y1[:, None]) / shorter, (x0 - x1[:, None]) / np.maximum(letter, letter[:, None])
    drop = (y0 + y1 - (y0 + y1)[:, None]) / 2 / shorter
    stacked = (np.minimum(x1, x1[:, None]) > np.maximum(x0, x0[:, None])) & (drop >= 0.5)
    near = (np.abs(drop) < 0.5) & (np.abs(along) < _REACH) & (x0 > x0[:, None]) if beside else stacked
    pairs = np.argwhere(near & (down < _REACH) & upright & upright[:, None])
    first, second = pairs.T
    texts, gaps = _text_measures(lines), np.where(stacked, down, _REACH).clip(max=_REACH)
    column = np.abs(x0 - x0[:, None]) < letter[:, None]
    columns = [
        np.full(len(pairs), beside),
        np.full(len(pairs), np.log(len(lines))),
        down[first, second],
        drop[first, second].clip(max=4),
        along[first, second] * beside,
        gaps.min(axis=1)[first],
        gaps.min(axis=0)[first],
        gaps.min(axis=0)[second],
        gaps.min(axis=1)[second],
        *(np.log1p(np.abs(edge[second] - edge[first]) / letter[first]) for edge in (x0, centre, x1)),
        *(np.log(one[second] / one[first]) for one in (size, height, letter, x1 - x0 + 1e-3)),
        *(np.abs(np.log(one[second] / one[first])) for one in (size, height, letter)),
        np.log(size / np.median(size))[first],
        np.log(height)[first],
        np.log1p(column.sum(axis=1))[first],
        (x1 - x0)[first],
        y0[first],
    ]
    return pairs, np.column_stack([*columns, texts[first], texts[second]]).astype(np.float32)


def _geometry(lines: Sequence[TextLine]) -> Floats:
    """[7, lines]: the box, a letter's width, the height and the size. Vertical text gets the usual size."""
    x0, y0, x1, y1 = np.array([line.box for line in lines]).T
    size = np.array([line.size for line in lines], float)
    size[size == 0] = np.median(size[size > 0]) if size.any() else 1
    letter = (x1 - x0) / [len(line.text) for line in lines]
    return np.stack([x0, y0, x1, y1, letter.clip(1e-3), (y1 - y0).clip(1e-3), size])


def _text_measures(lines: Sequence[TextLine]) -> Floats:
    def measures(text: str) -> list[float]:
        words = text.lower().split()
        return [
            np.log(len(text)),
            np.log(len(words)),
            sum(map(str.isalpha, text)) / len(text),
            sum(map(str.isdigit, text)) / len(text),
            sum(word in FUNCTION_WORDS for word in words) / len(words),
            words[0] in FUNCTION_WORDS,
            words[-1] in FUNCTION_WORDS,
            *(bool(shape.search(text)) for shape in _SHAPES),
        ]

    return np.array([measures(line.text) for line in lines], np.float32)
