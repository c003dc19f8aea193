"""What a simple chart shows beyond doubt: its longest bar, its line's direction or its main slice."""

import numpy as np
from numpy.typing import NDArray

from unicap.model.contract.arrays import Pixels
from unicap.model.contract.boxes import Box
from unicap.model.contract.graphic import Marks

Mask = NDArray[np.bool_]

# Lengths are in the encoder's pixels, of which a side has 224.
_COLOURED, _SAME_COLOUR = 36, 24  # Differences of channels, out of 255.
_EXPLAINED = 0.95  # The share of all colour that the marks must hold. Any more may be another series.
_NARROWEST_BAR, _CLEAR_LEAD = 3, 1.08
_LEAST_CHANGE, _MOST_SETBACK = (
    14,
    0.15,
)  # A line's rise or fall, and the share of it that may go the other way.
_THICKEST_LINE, _LARGEST_SWATCH = 14, 14
_MAJORITY = 0.55
_MOSTLY_COLOURED = 0.6  # Then the colour is the ground.


def find_marks(pixels: Pixels) -> Marks:
    colours = pixels.astype(int)
    coloured = np.ptp(colours, axis=2) > _COLOURED
    if not 0 < coloured.mean() < _MOSTLY_COLOURED:
        return Marks()
    turned = _tallest_bar(np.rot90(colours), np.rot90(coloured))
    return Marks(
        _tallest_bar(colours, coloured),
        (1 - turned[3], turned[0], 1 - turned[1], turned[2]) if turned else None,
        _direction(colours, coloured),
        _swatch(colours, coloured),
    )


def _tallest_bar(colours: NDArray[np.int64], coloured: Mask) -> Box | None:
    """Only among plain bars that stand evenly apart on one base: not stacked, grouped or in panels."""
    counts = coloured.sum(axis=1)
    base = np.flatnonzero(counts >= 0.6 * counts.max())[-1]
    heights = np.where(coloured[: base + 1].any(axis=0), base + 1 - coloured[: base + 1].argmax(axis=0), 0)
    bars = [(start, end) for start, end in _runs(coloured[base]) if end - start >= _NARROWEST_BAR]
    # The edges of a bar are blurred, and a number may be printed inside it.
    tops = [heights[start + 1 : end - 1] for start, end in bars]
    if len(bars) < 2 or any(np.ptp(top) > 3 for top in tops):
        return None
    inside = np.zeros_like(coloured)
    for (start, end), top in zip(bars, tops, strict=True):
        inside[base + 1 - top.max() : base + 2, start:end] = True
    blurred = inside | np.roll(inside, 1, axis=1) | np.roll(inside, -1, axis=1)
    (second, _), (height, at) = sorted((int(top.max()), at) for at, top in enumerate(tops))[-2:]
    widths, core = [end - start for start, end in bars], _solid(inside)
    # A gray bar may be taller than any of them.
    gray = _solid(~coloured & ~_like(colours, np.median(colours[~coloured], axis=0)))
    plain = (
        blurred[coloured].mean() >= _EXPLAINED
        and all(_is_one_colour(colours[:, start:end][core[:, start:end]]) for start, end in bars)
        and np.ptp(np.diff([start for start, _ in bars])) <= 2
        and np.ptp(widths) <= 2
        and not any(end - start > min(widths) / 2 for start, end in _runs(gray[base - 3]))
    )
    if not plain or height < _CLEAR_LEAD * second + 1:
        return None
    side, (start, end) = len(coloured), bars[at]
    return start / side, float(base + 1 - height) / side, end / side, float(base + 1) / side


def _direction(colours: NDArray[np.int64], coloured: Mask) -> int:
    start, end = max(_runs(coloured.sum(axis=0) > 0), key=lambda run: run[1] - run[0])
    part, rows = coloured[:, start:end], np.arange(len(coloured))[:, None]
    tops, bottoms = np.where(part, rows, len(part)).min(axis=0), np.where(part, rows, 0).max(axis=0)
    strongest = colours[:, start:end][part].argmax(axis=1)
    single = (
        end - start > len(coloured) / 2
        and part.sum() >= _EXPLAINED * coloured.sum()
        and np.mean(bottoms - tops < part.sum(axis=0)) >= _EXPLAINED
        and np.median(bottoms - tops) < _THICKEST_LINE / 2
        and (bottoms - tops).max() <= _THICKEST_LINE
        and np.bincount(strongest).max() >= _EXPLAINED * len(strongest)
    )
    levels = -(tops + bottoms) / 2
    direction = int(np.sign(levels[-1] - levels[0]))
    levels *= direction
    change, setback = levels[-1] - levels[0], (np.maximum.accumulate(levels) - levels).max()
    return direction if single and change >= _LEAST_CHANGE and setback <= _MOST_SETBACK * change else 0


def _swatch(colours: NDArray[np.int64], coloured: Mask) -> Box | None:
    solid = _solid(coloured)
    if solid.mean() < 0.04:
        return None
    (left, right), (top, bottom) = (
        max(
            _runs(solid.sum(axis=axis) > _LARGEST_SWATCH / 2), key=lambda run: run[1] - run[0], default=(0, 1)
        )
        for axis in (0, 1)
    )
    rows, columns = np.indices(solid.shape)
    reach = np.hypot(
        (2 * columns - left - right) / (right - left), (2 * rows - top - bottom) / (bottom - top)
    )
    main, rim = _like(colours, np.median(colours[solid], axis=0)), (reach > 0.75) & (reach < 0.92)
    outside = np.argwhere(main & (reach > 1.12))
    if not len(outside) or not rim.any() or main[rim].mean() < _MAJORITY:
        return None
    (y0, x0), (y1, x1), side = outside.min(axis=0).tolist(), (outside.max(axis=0) + 1).tolist(), len(solid)
    return (x0 / side, y0 / side, x1 / side, y1 / side) if max(x1 - x0, y1 - y0) <= _LARGEST_SWATCH else None


def _is_one_colour(colours: NDArray[np.int64]) -> bool:
    """Of [pixels, 3]. A bar that is too low to have an inside passes."""
    return len(colours) < 30 or bool(_like(colours, np.median(colours, axis=0)).mean() >= 0.85)


def _like(colours: NDArray[np.int64], colour: NDArray[np.float64]) -> Mask:
    like: Mask = np.abs(colours - colour).max(axis=-1) <= _SAME_COLOUR
    return like


def _solid(mask: Mask) -> Mask:
    """Without its edges."""
    solid: Mask = np.all([np.roll(mask, step, axis) for step in (-1, 0, 1) for axis in (0, 1)], axis=0)
    return solid


def _runs(marked: Mask) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
