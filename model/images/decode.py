"""The steps from bytes to pixels, and the one place where decoders' failures become ours."""

from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from functools import partial

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image
from PIL.ImageFile import ImageFile

from unicap.model.contract.errors import DamagedImageError, EmptyImageError, ImageError, ImageTooLargeError
from unicap.model.images import cicp, colour, depth, geometry, long_pages, quick_jpeg, svg, transparency
from unicap.model.images.budget import Budget, SlowDecode
from unicap.model.images.formats import Format, identify
from unicap.model.images.jpeg import Jpeg
from unicap.model.images.options import ImageLimits, Preprocessing, Target, Whole
from unicap.model.images.png import open_png
from unicap.model.images.readers import check_memory, decoder_bytes, open_image

_DEFAULT_LIMITS = ImageLimits()
_SLOW_PIXELS = 50_000_000


def decode_image(
    data: bytes,
    preprocessing: Preprocessing,
    limits: ImageLimits = _DEFAULT_LIMITS,
    budget: Budget | None = None,
    for_regions: bool = False,
) -> NDArray[np.uint8]:
    """Return upright, opaque sRGB pixels, [size, size, 3], or raise an `ImageError`.

    Of a long page they show the opening, unless they are `for_regions`, whose boxes refer to all of it.
    """
    return _decode_file(data, preprocessing, limits, budget, find_pages=not for_regions)


def decode_whole(
    data: bytes, longest_side: int, limits: ImageLimits = _DEFAULT_LIMITS, budget: Budget | None = None
) -> NDArray[np.uint8]:
    """As `decode_image`, but [height, width, 3] in the picture's own shape. Only a drawing is enlarged.

    A long page keeps more than `longest_side`, so that it can be read: up to six times its square in all.
    """
    return _decode_file(data, Whole(longest_side), limits, budget, find_pages=True)


def written_texts(
    data: bytes, limits: ImageLimits = _DEFAULT_LIMITS, budget: Budget | None = None
) -> list[str]:
    """The texts that a file holds as strings, which only an SVG does. It must have been decoded already."""
    if identify(data) is not Format.SVG:
        return []
    with _reserve(budget, svg.RENDER_BYTES, slow=True):
        return svg.texts(data, limits.max_svg_seconds)


def _decode_file(
    data: bytes, target: Target, limits: ImageLimits, budget: Budget | None, find_pages: bool
) -> NDArray[np.uint8]:
    if not data:
        raise EmptyImageError("The image is empty (0 bytes). Check that the file was written and attached.")
    limits.check_bytes(len(data))
    image_format = identify(data)
    try:
        if image_format is Format.SVG:
            return _draw(data, target, limits, budget, find_pages)
        reopen = partial(open_image, data, image_format, limits)
        file = reopen()
        if find_pages and long_pages.is_long(file.size) and max(file.size) > long_pages.LONG_SIDE:
            legible = _decode(file, reopen, len(data), long_pages.legible(file.size, target), budget)
            if (page := long_pages.as_page(legible, target)) is not None:
                return page
            file = reopen()
        return _decode(file, reopen, len(data), target, budget)
    except (ImageError, SlowDecode):
        raise
    except MemoryError as error:
        raise ImageTooLargeError(
            f"There is not enough memory to decode this {image_format} image. Scale it down."
        ) from error
    except Exception as error:  # On damaged input the decoders raise nearly every built-in type.
        reason = " ".join(str(error).split())[:120].rstrip(".") or type(error).__name__
        raise DamagedImageError(
            f"The {image_format} file is damaged, cut short or of a kind that cannot be read ({reason}). "
            "Copy the whole file again, or save it afresh as JPEG or PNG."
        ) from error


def _draw(
    data: bytes, target: Target, limits: ImageLimits, budget: Budget | None, find_pages: bool
) -> NDArray[np.uint8]:
    def decode(png: bytes, target: Target) -> NDArray[np.uint8]:
        return _decode(open_png(png), partial(open_png, png), len(png), target, None)

    # Squashing a wide drawing stretches its short side, which needs pixels to spare.
    side = target.size if isinstance(target, Whole) else 3 * target.size
    with _reserve(budget, svg.RENDER_BYTES, slow=True):
        png = svg.render(data, side, limits.max_svg_seconds)
        if not (find_pages and long_pages.is_long(size := open_png(png).size)):
            return decode(png, target)
    legible = long_pages.legible(size, target)
    area = legible.size**2 * min(size) // max(size)
    with _reserve(budget, svg.RENDER_BYTES + 24 * area, slow=True), suppress(ImageTooLargeError):
        large = decode(svg.render(data, legible.size, limits.max_svg_seconds), legible)
        if (page := long_pages.as_page(large, target)) is not None:
            return page
    return decode(png, target)


def _decode(
    file: ImageFile, reopen: Callable[[], ImageFile], file_bytes: int, target: Target, budget: Budget | None
) -> NDArray[np.uint8]:
    stored_pixels = file.width * file.height
    drafted = file.draft(None, geometry.draft_size(file.size, target)) if isinstance(file, Jpeg) else None
    needed = 2 * file_bytes + decoder_bytes(file, stored_pixels) + _own_bytes(file, target)
    # The pixels are gone by the time that the next decode is let in.
    with _reserve(budget, needed, slow=stored_pixels > _SLOW_PIXELS), closing(file):
        extent = drafted[1][2:] if drafted else None
        if isinstance(file, Jpeg) and (square := quick_jpeg.squashed(file, extent or file.size, target)):
            return _convert(square, file, None, target)
        return _convert(_load(file, reopen, needed), file, extent, target)


def _reserve(budget: Budget | None, amount: int, slow: bool) -> AbstractContextManager[None]:
    return budget.reserve(amount, slow) if budget else nullcontext()


def _convert(
    image: Image.Image, file: ImageFile, drafted: geometry.Extent | None, target: Target
) -> NDArray[np.uint8]:
    width, height = (drafted[0], min(drafted[1], image.height)) if drafted else image.size
    across, down = geometry.reduction(image.size, target)
    image = geometry.shrink(image, _working_mode(image), (across, down))
    image = colour.to_srgb(image, file.info.get("icc_profile"))
    if image.mode == "RGBA":
        image = transparency.flatten(image)
    pixels = np.array(geometry.resample(image, (width / across, height / down), _orientation(file), target))
    if (codes := file.info.get("nclx_profile")) and not file.info.get("icc_profile"):
        return cicp.to_srgb(pixels, codes["color_primaries"], codes["transfer_characteristics"])
    return pixels


def _own_bytes(file: ImageFile, target: Target) -> int:
    """A bound on what the steps above hold: the picture, its reduced copies and the band in hand."""
    pixels = file.width * file.height
    if depth.is_deep(file, depth.raw_mode(file)):
        per_pixel, per_band_pixel = 14, 160  # High bytes, low bytes and the result; bands in float64.
    else:
        per_pixel, per_band_pixel = 8 if isinstance(file, Jpeg) else 4, 16  # A cut JPEG is cropped.
    across, down = geometry.reduction(file.size, target)
    band = min(pixels, max(geometry.BAND_PIXELS, file.width * down))
    return per_pixel * pixels + 20 * pixels // (across * down) + per_band_pixel * band


def _load(file: ImageFile, reopen: Callable[[], ImageFile], needed: int) -> Image.Image:
    stored_as = depth.raw_mode(file)
    try:
        file.load()
    except Exception as error:
        if "memory" in str(error).lower():
            raise MemoryError from error
        check_memory(needed)
        raise
    if isinstance(file, Jpeg):
        return file.surviving_part() if file.ended_early else file
    transparency.rescale_colour_key(file, stored_as)
    return depth.to_eight_bits(file, stored_as, reopen) if depth.is_deep(file, stored_as) else file


def _working_mode(image: Image.Image) -> str:
    if transparency.uses_transparency(image):
        return "RGBA"
    if image.mode in ("1", "L", "LA"):
        return "L"
    return image.mode if image.mode in ("CMYK", "LAB") else "RGB"


def _orientation(file: ImageFile) -> int:
    """The EXIF turn still to make. The HEIC and TIFF decoders have made theirs already."""
    if "orientation" in file.info:  # From a RAW file, whose preview may not say.
        return int(file.info["orientation"])
    if file.format in ("HEIF", "TIFF") or "exif" not in file.info:
        return 1
    with suppress(Exception):  # Broken metadata is no reason to refuse a sound picture.
        exif = Image.Exif()
        exif.load(file.info["exif"])
        if (orientation := exif.get(ExifTags.Base.Orientation, 1)) in range(1, 9):
            return int(orientation)
    return 1
