"""The one path from a file's bytes to the encoder's pixels, shared by training and serving."""

from model.images.budget import MemoryBudget
from model.images.decode import decode_image, decode_whole
from model.images.formats import IMAGE_SUFFIXES
from model.images.options import ImageLimits, Preprocessing

__all__ = ["IMAGE_SUFFIXES", "ImageLimits", "MemoryBudget", "Preprocessing", "decode_image", "decode_whole"]
