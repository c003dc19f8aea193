"""Reading a picture's text: which lines, at what size, and which way up."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
from PIL import Image

from unicap.model.contract.arrays import Floats, Pixels
from unicap.model.contract.reply import TextLine
from unicap.model.images import decode_whole, written_texts
from unicap.model.images.long_pages import LONG_SIDE, is_long
from unicap.model.perception.text.frames import Frame, FramedLine
from unicap.model.perception.text.networks import TextNetworks
from unicap.model.perception.text.strips import Strip, cut_strip
from unicap.model.perception.text.written import as_written

READING_SIDE = 1600  # The longest side at which a picture is worth decoding for `read`.

_FINDING_SIDE = 736  # Lines are found at this size, and then read at the picture's own.
_STRIDE = 32  # The detector takes sides that are multiples of this.
_ROW_GAP = 10  # Lines whose tops are nearer than this, as they were found, stand in one row.
_LEAST_CONFIDENCE = 0.6
# Reading takes time in proportion to a line's length over its height. The tallest lines are read until
# they add up to this much, which is about 400 letters.
_LENGTH_BUDGET = 160
_LONGEST_LINE = 60
# A long page is searched at about the scale of one screen of it, from its start, for this many pixels.
_TALL_WIDTH, _WIDE_HEIGHT, _LONG_PIXELS = 608, 416, 1_350_000
_SIDEWAYS_LINES, _SIDEWAYS_SHARE = 3, 0.8  # Fewer vertical lines, or less of the text, are labels or spines.
_PIECES = 0.4  # Of its width: how far the pieces of one vertical line may be out of line, or apart.
_VOTERS = 3  # The longest lines decide whether a page is upside down.
_SURE, _CLEARLY_BETTER = 0.9, 0.08


@dataclass(frozen=True)
class _Found:
    corners: Floats
    strip: Strip
    confidence: float
    text: str
    doubt: float
    flipped: bool  # A vertical line that runs downward.


class TextReader:
    """For one caller at a time. The models are loaded on first use."""

    def __init__(self, threads: int = 1) -> None:
        self._threads = threads
        self._networks: TextNetworks | None = None

    def load(self) -> TextNetworks:
        """Their threads get the caller's priority."""
        self._networks = self._networks or TextNetworks(self._threads)
        return self._networks

    def read(self, picture: Pixels) -> tuple[TextLine, ...]:
        """The tallest lines of [height, width, 3], from the top down.

        The boxes of a turned or long page are in its own frame; `frames.frame_of` leads to the picture's.
        """
        found, frame, size = self._read_turned(picture, 0)
        if turns := self._turns(found):
            found, frame, size = self._read_turned(picture, turns)
        lines = []
        for one in found:
            if one.text and one.confidence >= _LEAST_CONFIDENCE:
                edges = (np.array([one.corners.min(0), one.corners.max(0)]) / size).clip(0, 1)
                x0, y0, x1, y1 = (round(float(edge), 4) for edge in edges.flat)
                line = (one.text, (x0, y0, x1, y1), one.confidence, one.strip.letter_size(one.text))
                own = TextLine if frame == Frame() else partial(FramedLine, frame=frame)
                lines.append(own(*line, one.doubt))
        return tuple(lines)

    def read_file(self, data: bytes) -> tuple[TextLine, ...]:
        """As the service reads it."""
        return as_written(self.read(decode_whole(data, READING_SIDE)), written_texts(data))

    def _read_turned(self, picture: Pixels, turns: int) -> tuple[list[_Found], Frame, tuple[int, int]]:
        """With the frame that was read, and its width and height in pixels."""
        picture = np.rot90(picture, turns)
        width, height, scale = _searched_part(picture.shape[1], picture.shape[0])
        frame = Frame(turns, width / picture.shape[1], height / picture.shape[0])
        part = np.ascontiguousarray(picture[:height, :width])
        boxes = self._find(part, scale)
        # A line that the frame cuts through would be misquoted.
        cut = np.where([frame.width < 1, frame.height < 1], np.array([width, height]) - 8 / scale, np.inf)
        chosen = _tallest(boxes[(boxes < cut).all(axis=(1, 2))])
        with ThreadPoolExecutor(self._threads) as pool:  # A line is too small to share among threads.
            longest_first = np.argsort(-_lengths(chosen), kind="stable")  # So that the threads end together.
            read = list(pool.map(partial(self._read_line, part), chosen[longest_first]))
            found = [read[at] for at in np.argsort(longest_first)]
        return found, frame, (width, height)

    def _read_line(self, picture: Pixels, corners: Floats) -> _Found:
        strip = cut_strip(picture, corners)
        # An axis label runs upward, and a book's spine downward.
        ways = [strip.pixels, strip.pixels[::-1, ::-1]] if strip.vertical else [strip.pixels]
        best = max((*self.load().recognise(way), bool(flipped)) for flipped, way in enumerate(ways))
        return _Found(corners, strip, *best)

    def _turns(self, found: list[_Found]) -> int:
        """The quarter turns anticlockwise that would set the page upright."""
        vertical = [one for one in found if one.strip.vertical and one.confidence >= _SURE]
        level = [one for one in found if not one.strip.vertical]
        if len(vertical) >= _SIDEWAYS_LINES and _letters(vertical) >= _SIDEWAYS_SHARE * _letters(
            vertical + level
        ):
            # A chart whose many labels are vertical has its title level, and no smaller than they are.
            tallest = max(vertical + level, key=lambda one: one.strip.ink_height * (len(one.text) > 3))
            if tallest.strip.vertical:
                return 1 if 2 * _letters([one for one in vertical if one.flipped]) > _letters(vertical) else 3
        voters = sorted(level, key=lambda one: -one.strip.length / one.strip.ink_height)[:_VOTERS]
        if not voters or (upright := np.mean([one.confidence for one in voters])) > 1 - _CLEARLY_BETTER:
            return 0
        spare = len(voters) * (1 - max(_SURE, upright + _CLEARLY_BETTER))
        doubts = (1 - self.load().recognise(one.strip.pixels[::-1, ::-1]).confidence for one in voters)
        return 2 if all(total <= spare for total in itertools.accumulate(doubts)) else 0

    def _find(self, picture: Pixels, scale: float) -> Floats:
        """Each line's corners, clockwise from the top left: [lines, 4, 2]. Row by row."""
        size = np.array(picture.shape[1::-1])
        scaled = np.ceil(size * scale).astype(int)
        small = np.asarray(Image.fromarray(picture).resize(tuple(scaled), Image.Resampling.BILINEAR))
        right, bottom = -scaled % _STRIDE
        boxes = self.load().find(np.pad(small, ((0, bottom), (0, right), (0, 0)), "edge"))
        boxes = whole_columns(boxes)
        boxes = boxes[np.argsort(boxes[:, 0, 1], kind="stable")]
        rows = np.cumsum(np.diff(boxes[:, 0, 1], prepend=0) >= _ROW_GAP)
        return np.asarray(boxes[np.lexsort((boxes[:, 0, 0], rows))] * (size / scaled), np.float32)


def _searched_part(width: int, height: int) -> tuple[int, int, float]:
    """The width and height, from the top left corner, in which lines are looked for; and at what scale."""
    if not is_long((width, height)) or max(width, height) <= LONG_SIDE:
        return width, height, min(2, _FINDING_SIDE / max(width, height))
    short = min(width, height)
    scale = min(1, (_TALL_WIDTH if height > width else _WIDE_HEIGHT) / short)
    length = int(_LONG_PIXELS / max(short * scale, _STRIDE) / scale)
    return min(width, length), min(height, length), scale


def whole_columns(boxes: Floats) -> Floats:
    """The finder breaks a vertical line at a space. Pieces that touch end to end are made one."""
    edges = np.hstack([boxes.min(axis=1), boxes.max(axis=1)])
    kept, columns = [], list[Floats]()
    for at in np.argsort(edges[:, 1], kind="stable"):
        left, top, right, bottom = piece = edges[at]
        near = _PIECES * (right - left)
        if bottom - top < 1.5 * (right - left) or abs(boxes[at, 0, 0] - boxes[at, 3, 0]) > near:
            kept.append(boxes[at])
            continue
        for column in columns:
            if max(abs(column[0] - left), abs(column[2] - right), top - column[3]) < near:
                column[:2], column[2:] = np.minimum(column, piece)[:2], np.maximum(column, piece)[2:]
                break
        else:
            columns.append(piece)
    corners = [column[[[0, 1], [2, 1], [2, 3], [0, 3]]] for column in columns]
    return np.array([*kept, *corners], np.float32).reshape(-1, 4, 2)


def _letters(found: list[_Found]) -> int:
    return sum(len(one.text) for one in found)


def _sides(boxes: Floats) -> Floats:
    """[lines, 2], the shorter first."""
    sides: Floats = np.sort(np.linalg.norm(boxes[:, [1, 3]] - boxes[:, :1], axis=2), axis=1).clip(min=1)
    return sides


def _lengths(boxes: Floats) -> Floats:
    """In each line's own heights."""
    return _sides(boxes)[:, 1] / _sides(boxes)[:, 0]


def _tallest(boxes: Floats) -> Floats:
    """Those that fit in the budget, in their own order."""
    heights, lengths = _sides(boxes)[:, 0], _lengths(boxes)
    # Among lines of about one size, a heading is likelier to be near the top.
    tops = boxes[:, :, 1].min(axis=1)
    order = np.argsort(-heights * (1 - 0.3 * tops / tops.max(initial=1)), kind="stable")
    order = order[(lengths[order] <= _LONGEST_LINE) & (heights[order] > 1)]
    chosen: Floats = boxes[np.sort(order[np.cumsum(lengths[order].clip(min=2)) <= _LENGTH_BUDGET])]
    return chosen
