"""Text recognition with RapidOCR, whose models come in its package."""

from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from model.api.reply import TextLine
from model.arrays import Floats, Pixels
from model.reading.strips import cut_strip

READING_SIDE = 1600  # The longest side at which a picture is worth decoding for `read`.

_FINDING_SIDE = 736  # Lines are found at this size, and then read at the picture's own.
_STRIDE = 32  # The detector takes sides that are multiples of this.
_LEAST_CONFIDENCE = 0.6
# Reading takes time in proportion to a line's length over its height. The tallest lines are read until
# they add up to this much, which is about 400 letters.
_LENGTH_BUDGET = 160
_LONGEST_LINE = 60


class TextReader:
    """For one caller at a time. The models are loaded on first use."""

    def __init__(self, threads: int = 1) -> None:
        self._threads = threads

    def read(self, picture: Pixels) -> tuple[TextLine, ...]:
        """The tallest lines of [height, width, 3], from the top down."""
        blue_first, size = np.ascontiguousarray(picture[..., ::-1]), np.array(picture.shape[1::-1])
        lines = []
        for corners in _tallest(self._find(blue_first)):
            strip = cut_strip(blue_first, corners)
            # An axis label runs upward, and a book's spine downward.
            ways = [strip.pixels, strip.pixels[::-1, ::-1]] if strip.vertical else [strip.pixels]
            confidence, text = max(map(self._recognise, ways))
            if text and confidence >= _LEAST_CONFIDENCE:
                edges = (np.array([corners.min(0), corners.max(0)]) / size).clip(0, 1)
                x0, y0, x1, y1 = (round(float(edge), 4) for edge in edges.flat)
                lines.append(TextLine(text, (x0, y0, x1, y1), confidence, strip.letter_size(text)))
        return tuple(lines)

    def _recognise(self, strip: Pixels) -> tuple[float, str]:
        found = self._engine(np.ascontiguousarray(strip), use_det=False, use_rec=True)
        return (float(found.scores[0]), " ".join(found.txts[0].split())) if found.txts else (0, "")

    def _find(self, picture: Pixels) -> Floats:
        """Each line's corners, clockwise from the top left: [lines, 4, 2]."""
        size = np.array(picture.shape[1::-1])
        scaled = np.ceil(size * min(2, _FINDING_SIDE / size.max())).astype(int)
        small = np.asarray(Image.fromarray(picture).resize(tuple(scaled), Image.Resampling.BILINEAR))
        right, bottom = -scaled % _STRIDE
        found = self._engine(
            np.pad(small, ((0, bottom), (0, right), (0, 0)), "edge"), use_det=True, use_rec=False
        )
        boxes = getattr(found, "boxes", None)
        return np.asarray([] if boxes is None else boxes * (size / scaled), np.float32).reshape(-1, 4, 2)

    @cached_property
    def _engine(self) -> Any:
        from rapidocr import RapidOCR

        return RapidOCR(
            params={
                "Global.log_level": "error",
                "Global.use_cls": False,
                "Global.use_preprocess_img": False,
                "Global.use_vertical_padding": False,
                "Det.limit_type": "max",
                "Det.limit_side_len": _FINDING_SIDE + _STRIDE,
                "Rec.rec_img_shape": [3, 48, 96],  # Its default pads every word to 320 pixels.
                "EngineConfig.onnxruntime.intra_op_num_threads": self._threads,
            }
        )


def _tallest(boxes: Floats) -> Floats:
    """Those that fit in the budget, in their own order."""
    sides = np.sort(np.linalg.norm(boxes[:, [1, 3]] - boxes[:, :1], axis=2), axis=1).clip(min=1)
    heights, lengths = sides[:, 0], sides[:, 1] / sides[:, 0]
    # Among lines of about one size, a heading is likelier to be near the top.
    tops = boxes[:, :, 1].min(axis=1)
    order = np.argsort(-heights * (1 - 0.3 * tops / tops.max(initial=1)), kind="stable")
    order = order[(lengths[order] <= _LONGEST_LINE) & (heights[order] > 1)]
    chosen: Floats = boxes[np.sort(order[np.cumsum(lengths[order].clip(min=2)) <= _LENGTH_BUDGET])]
    return chosen
