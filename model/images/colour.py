"""Convert a picture's colours to sRGB."""

import io
from functools import lru_cache

from PIL import Image, ImageCms

_LARGEST_CACHED_PROFILE = 2**16


def to_srgb(image: Image.Image, icc_profile: object) -> Image.Image:
    """Take L, RGB, RGBA, CMYK or LAB; give RGB, or RGBA for RGBA."""
    if image.mode == "RGBA":
        if not icc_profile:
            return image
        result = to_srgb(image.convert("RGB"), icc_profile)
        result.putalpha(image.getchannel("A"))
        return result
    if icc_profile and isinstance(icc_profile, bytes):
        try:
            return _apply(image, icc_profile)
        except (OSError, ValueError, ImageCms.PyCMSError):
            pass  # Viewers ignore a profile that is broken or made for another colour space.
    return _assume_srgb(image)


def _apply(image: Image.Image, profile: bytes) -> Image.Image:
    build = _transform if len(profile) <= _LARGEST_CACHED_PROFILE else _transform.__wrapped__
    if (transform := build(profile, image.mode)) is None:
        return _assume_srgb(image)
    return transform.apply(image if image.mode == transform.input_mode else image.convert("L"))


@lru_cache(maxsize=16)
def _transform(data: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """Building one takes longer than applying it, and every photo from one camera has the same profile."""
    profile = ImageCms.ImageCmsProfile(io.BytesIO(data))
    if _is_srgb(profile.profile.profile_description or ""):
        return None
    if profile.profile.xcolor_space.strip() == "GRAY" and mode == "RGB":
        mode = "L"  # Grey with transparency arrives as RGB.
    return ImageCms.buildTransform(profile, ImageCms.createProfile("sRGB"), mode, "RGB")


def _is_srgb(description: str) -> bool:
    """Converting between two renderings of sRGB would cost time and only add rounding."""
    name = description.lower()
    linear = "linear" in name or "g10" in name
    return (name.startswith("srgb") and not linear) or name in ("c2", "urgb")


def _assume_srgb(image: Image.Image) -> Image.Image:
    return image if image.mode == "RGB" else image.convert("RGB")
