"""The one path from a file's bytes to the encoder's pixels, shared by training and serving."""

from unicap.model.images.budget import Budget, MemoryBudget, SlowDecode
from unicap.model.images.decode import decode_image, decode_whole, written_texts
from unicap.model.images.formats import IMAGE_SUFFIXES, RAW_SUFFIXES
from unicap.model.images.options import ImageLimits, Preprocessing

__all__ = [
    "IMAGE_SUFFIXES",
    "RAW_SUFFIXES",
    "Budget",
    "ImageLimits",
    "MemoryBudget",
    "Preprocessing",
    "SlowDecode",
    "decode_image",
    "decode_whole",
    "written_texts",
]
