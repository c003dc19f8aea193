"""PaddleOCR's two networks, from RapidOCR's package: one finds lines, and the other reads one."""

from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

from unicap.model.contract.arrays import Floats, Pixels

_HEIGHT, _LEAST_WIDTH = 48, 96  # Of a line as the recogniser takes it.
_MOST_PIXELS_KEPT = 600_000  # The finder gives its working memory back after more, as in a long page.


class Reading(NamedTuple):
    confidence: float  # The mean chance of its letters.
    text: str
    doubt: float


class TextNetworks:
    """`recognise` keeps to the calling thread, and several may call it at once."""

    def __init__(self, threads: int) -> None:
        from rapidocr.ch_ppocr_det.utils import DBPostProcess

        self._finder, self._recogniser = _open("det", threads), _open("rec", 1)
        self._boxes = DBPostProcess(thresh=0.3, box_thresh=0.5, unclip_ratio=1.6, use_dilation=True)
        letters = self._recogniser.get_modelmeta().custom_metadata_map["character"].splitlines()
        self._letters = ["", *letters, " "]

    def find(self, picture: Pixels) -> Floats:
        """Each line's corners, clockwise from the top left: [lines, 4, 2]. The sides are multiples of 32."""
        from onnxruntime import RunOptions

        options = RunOptions()
        if picture.shape[0] * picture.shape[1] > _MOST_PIXELS_KEPT:
            options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
        (chances,) = self._finder.run(None, {"x": _as_input(picture)}, options)
        return np.asarray(self._boxes(chances, picture.shape[:2])[0], np.float32).reshape(-1, 4, 2)

    def recognise(self, strip: Pixels) -> Reading:
        import cv2

        width = max(1, int(_HEIGHT * strip.shape[1] / strip.shape[0]))
        scaled = _as_input(np.asarray(cv2.resize(np.ascontiguousarray(strip), (width, _HEIGHT))))
        padded = np.pad(scaled, ((0, 0), (0, 0), (0, 0), (0, max(0, _LEAST_WIDTH - width))))
        (chances,) = self._recogniser.run(None, {"x": padded})[0]
        best = chances.argmax(axis=1)
        places = np.flatnonzero((best > 0) & (np.diff(best, prepend=0) != 0))  # 0 parts two like letters.
        if not (text := " ".join("".join(self._letters[letter] for letter in best[places]).split())):
            return Reading(0, "", 1)
        return Reading(round(float(chances[places, best[places]].mean()), 5), text, worst_doubt(chances))


def worst_doubt(chances: Floats) -> float:
    """Of [places, letters], from no letter to a space: the greatest chance at a place of another spelling.

    It is the same if a letter takes up one place more or fewer. A space more spoils no word.
    """
    best, places = chances.argmax(axis=1), np.arange(len(chances))
    before, after, space = np.r_[0, best[:-1]], np.r_[best[1:], 0], chances.shape[1] - 1
    shrunk = np.where((before == best) | (after == best), 0, best)
    rivals = np.where(best > 0, [shrunk, best], [before, after])
    harmless = np.sort(np.vstack([best, rivals, np.full_like(best, space)]), axis=0)
    same = (chances[places, harmless] * (np.diff(harmless, axis=0, prepend=-1) != 0)).sum(axis=0)
    return round(max(1 - float(same.min()), 0), 4)


def _as_input(picture: Pixels) -> Floats:
    """Blue first, from -1 to 1."""
    scaled: Floats = picture.transpose(2, 0, 1)[None, ::-1].astype(np.float32, order="C") / 127.5 - 1
    return scaled


def without_subnormals(weights: Floats) -> Floats:
    """The finder has 256,000 of them. They change no result, and make it three times slower on Intel."""
    return np.where(np.abs(weights) < np.finfo(np.float32).smallest_normal, np.float32(0), weights)


def _open(network: str, threads: int) -> Any:
    import onnx

    from unicap.model.runtime.sessions import open_session

    model = onnx.load_from_string((files("rapidocr") / f"models/PP-OCRv6_{network}_small.onnx").read_bytes())
    for stored in model.graph.initializer:
        if stored.data_type == onnx.TensorProto.FLOAT:
            weights = without_subnormals(onnx.numpy_helper.to_array(stored))
            stored.CopyFrom(onnx.numpy_helper.from_array(weights, stored.name))
    return open_session(model.SerializeToString(), threads)
