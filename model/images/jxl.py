"""JPEG XL, through libjxl, which the `jxl` extra installs."""

from unicap.model.contract.errors import UnsupportedImageError
from unicap.model.images.array_file import ArrayFile, Decoded

_BYTES_PER_PIXEL = 40  # libjxl can hold every channel twice, as 32-bit numbers.


def open_jxl(data: bytes) -> ArrayFile:
    try:
        import pylibjxl
    except ImportError:
        raise UnsupportedImageError(
            "This is a JPEG XL image, which needs unicap's `jxl` extra. "
            "Run `pip install '.[jxl]'` in unicap's folder, or convert the image to JPEG."
        ) from None

    def decode() -> Decoded:
        pixels, metadata = pylibjxl.decode(data, metadata=True)  # Upright already.
        return pixels, metadata.get("icc")

    header = pylibjxl.probe(data)
    width, height = header["width"], header["height"]
    return ArrayFile((width, height), _BYTES_PER_PIXEL * width * height, decode)
