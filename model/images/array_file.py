"""Give a decoder that returns an array the manners of Pillow's: the size at once, the pixels on `load`."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ImageFile import ImageFile

# Pixels, [height, width] or [height, width, channels], and their ICC profile.
Decoded = tuple[NDArray[np.uint8], bytes | None]


class ArrayFile(ImageFile):
    def __init__(self, size: tuple[int, int], decoder_bytes: int, decode: Callable[[], Decoded]) -> None:
        self._declared = size
        self.decoder_bytes = decoder_bytes
        self._decode: Callable[[], Decoded] | None = decode
        super().__init__(io.BytesIO())

    def _open(self) -> None:
        self._mode, self._size = "RGB", self._declared

    def load(self) -> Any:
        if self._decode:
            pixels, self.info["icc_profile"] = self._decode()
            image = Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)
            self.im, self._mode, self._size, self._decode = image.im, image.mode, image.size, None
        return Image.Image.load(self)
