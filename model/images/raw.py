"""Camera RAW files, through LibRaw: the camera's own JPEG preview, or else the sensor's data."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from PIL.ImageFile import ImageFile

from unicap.model.contract.errors import DamagedImageError, ImageError
from unicap.model.images.array_file import ArrayFile, Decoded
from unicap.model.images.jpeg import Jpeg
from unicap.model.images.options import ImageLimits

if TYPE_CHECKING:
    from rawpy import RawPy

_LEAST_PREVIEW_SIDE = 640
_HALVED_FROM_SIDE = 2048  # At half size a 2 x 2 block of the mosaic is one pixel, which is far quicker.
_BYTES_PER_PIXEL = 32
_ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)  # EXIF's number for each of LibRaw's `flip`s.


def open_raw(data: bytes, limits: ImageLimits) -> ImageFile:
    import rawpy  # It loads an OpenMP runtime, which a process that meets no RAW file can do without.

    with _translated_errors():
        raw = rawpy.imread(io.BytesIO(data))
    sizes = raw.sizes
    limits.check_size(sizes.raw_width, sizes.raw_height)
    step = 2 if max(sizes.width, sizes.height) >= _HALVED_FROM_SIDE else 1

    def develop() -> Decoded:
        with raw, _translated_errors():
            return raw.postprocess(half_size=step == 2, use_camera_wb=True, user_flip=0), None

    image: ImageFile | None = _preview(raw)
    if image is None:
        held = _BYTES_PER_PIXEL * sizes.raw_width * sizes.raw_height // step**2
        image = ArrayFile((sizes.width // step, sizes.height // step), held, develop)
    image.info["orientation"] = _ORIENTATIONS[sizes.flip & 7]
    return image


@contextmanager
def _translated_errors() -> Iterator[None]:
    import rawpy

    try:
        yield
    except rawpy.LibRawUnsufficientMemoryError as error:
        raise MemoryError from error
    except rawpy.LibRawError as error:
        raise DamagedImageError(
            "This camera RAW file is damaged, cut short or from a camera that LibRaw does not know. "
            "Copy the whole file again, or export it as a JPEG."
        ) from error


def _preview(raw: "RawPy") -> Jpeg | None:
    """None if there is only a thumbnail, or the preview is damaged."""
    import rawpy

    with suppress(rawpy.LibRawError, ImageError, SyntaxError, OSError):
        if isinstance(jpeg := raw.extract_thumb().data, bytes):
            preview = Jpeg(jpeg)
            preview.check_scans()
            if max(preview.size) >= _LEAST_PREVIEW_SIDE:
                return preview
    return None
