"""What the encoder wants of a picture, and how large a file may be."""

from dataclasses import dataclass
from typing import Literal

from unicap.model.contract.errors import ImageTooLargeError

# libpng's own bound. Past it, tables with an entry for each row or column outweigh the pixels.
MAX_SIDE = 1_000_000
# Box averaging aliases, so it stops at this multiple of the target and the real filter does the rest.
REDUCING_GAP = 3


@dataclass(frozen=True)
class Preprocessing:
    """`crop` scales the shorter side to `size` and keeps the centre; `squash` scales both sides."""

    size: int
    resize: Literal["squash", "crop"]
    interpolation: Literal["bicubic", "bilinear"]


@dataclass(frozen=True)
class Whole:
    """The picture in its own shape, scaled down if a side is longer than `size`."""

    size: int
    gap: int = REDUCING_GAP


Target = Preprocessing | Whole


@dataclass(frozen=True)
class ImageLimits:
    max_bytes: int = 64 * 2**20
    max_pixels: int = 250_000_000
    max_svg_seconds: float = 5

    def check_bytes(self, count: int) -> None:
        if count > self.max_bytes:
            raise ImageTooLargeError(
                f"The file has {count:,} bytes and the limit is {self.max_bytes:,}. "
                "Scale the image down or save it as a JPEG."
            )

    def check_size(self, width: int, height: int) -> None:
        if width * height > self.max_pixels:
            limit = f"{self.max_pixels:,} pixels in all"
        elif max(width, height) > MAX_SIDE:
            limit = f"{MAX_SIDE:,} pixels a side"
        else:
            return
        raise ImageTooLargeError(f"The image is {width} x {height} and the limit is {limit}. Scale it down.")
