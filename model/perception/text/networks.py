"""PaddleOCR's two networks, from RapidOCR's package: one finds lines, and the other reads one."""

from importlib.resources import files
from typing import Any

import numpy as np

from unicap.model.contract.arrays import Floats, Pixels

_HEIGHT, _LEAST_WIDTH = 48, 96  # Of a line as the recogniser takes it.


class TextNetworks:
    """Pictures are blue first. `recognise` keeps to the calling thread, and several may call it at once."""

    def __init__(self, threads: int) -> None:
        from rapidocr.ch_ppocr_det.utils import DBPostProcess

        self._finder, self._recogniser = _open("det", threads), _open("rec", 1)
        self._boxes = DBPostProcess(thresh=0.3, box_thresh=0.5, unclip_ratio=1.6, use_dilation=True)
        letters = self._recogniser.get_modelmeta().custom_metadata_map["character"].splitlines()
        self._letters = ["", *letters, " "]

    def find(self, picture: Pixels) -> Floats:
        """Each line's corners, clockwise from the top left: [lines, 4, 2]. The sides are multiples of 32."""
        (chances,) = self._finder.run(None, {"x": _as_input(picture)})
        return np.asarray(self._boxes(chances, picture.shape[:2])[0], np.float32).reshape(-1, 4, 2)

    def recognise(self, strip: Pixels) -> tuple[float, str]:
        """The mean chance of its letters, and the text."""
        import cv2

        width = max(1, int(_HEIGHT * strip.shape[1] / strip.shape[0]))
        scaled = _as_input(np.asarray(cv2.resize(np.ascontiguousarray(strip), (width, _HEIGHT))))
        padded = np.pad(scaled, ((0, 0), (0, 0), (0, 0), (0, max(0, _LEAST_WIDTH - width))))
        (chances,) = self._recogniser.run(None, {"x": padded})[0]
        best = chances.argmax(axis=1)
        places = np.flatnonzero((best > 0) & (np.diff(best, prepend=0) != 0))  # 0 parts two like letters.
        text = " ".join("".join(self._letters[letter] for letter in best[places]).split())
        return (round(float(chances[places, best[places]].mean()), 5), text) if text else (0, "")


def _as_input(picture: Pixels) -> Floats:
    scaled: Floats = picture.transpose(2, 0, 1)[None].astype(np.float32, order="C") / 127.5 - 1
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
    return open_session(model.SerializeToString(), threads, keeps_memory=False)
