"""What identifies a CLIP encoder, and the interface that every runtime of it shares."""

import hashlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, Protocol

from pydantic import BaseModel, ConfigDict, PositiveInt

from unicap.model.contract.arrays import Floats, Pixels, Precision
from unicap.model.images import Preprocessing

if TYPE_CHECKING:  # It imports PyTorch, which a process that only takes requests does without.
    from unicap.model.encoders.features import ImageFeatures

# "fast" merges patches and multiplies in int8; "exact" is the published model in fp32.
Variant = Literal["fast", "exact", "half"]
Tower = Literal["image", "text"]

SIGLIP = "google/siglip-base-patch16-224"
LARGE_SIGLIP = "google/siglip-so400m-patch14-384"  # For scoring only.

# Scorers, feature caches and Triton's model versions are keyed by these, so a new field must not join them.
_FINGERPRINTED = "name pretrained image_size resize interpolation mean std grid_side grid_width vector_width"


class ClipSpec(BaseModel):
    """`name` is the starter's SigLIP, or any name that open_clip knows with its `pretrained` tag."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    pretrained: str | None = None
    image_size: PositiveInt
    resize: Literal["squash", "crop"]
    interpolation: Literal["bicubic", "bilinear"]
    mean: tuple[float, float, float]
    std: tuple[float, float, float]
    grid_side: int
    grid_width: int
    vector_width: int
    # A digest of the weights that the bundle was trained with, where `name` does not pin them.
    weights: str | None = None

    @property
    def preprocessing(self) -> Preprocessing:
        return Preprocessing(self.image_size, self.resize, self.interpolation)

    @property
    def label(self) -> str:
        return f"{self.name} ({self.pretrained})" if self.pretrained else self.name

    @property
    def fingerprint(self) -> str:
        fields = self.model_dump_json(include=set(_FINGERPRINTED.split()))
        return hashlib.sha256(fields.encode()).hexdigest()[:16]

    def available(self, precision: Precision) -> Precision:
        """The precision that really runs: only SigLIP has a fast graph."""
        return precision if self.name in (SIGLIP, LARGE_SIGLIP) else "exact"


SIGLIP_SPEC = ClipSpec(
    name=SIGLIP,
    image_size=224,
    resize="squash",
    interpolation="bicubic",
    mean=(0.5, 0.5, 0.5),
    std=(0.5, 0.5, 0.5),
    grid_side=14,
    grid_width=768,
    vector_width=768,
)
# Its 27 patches a side cover only 378 of the 384 pixels in its name.
LARGE_SPEC = SIGLIP_SPEC.model_copy(
    update={
        "name": LARGE_SIGLIP,
        "image_size": 378,
        "grid_side": 27,
        "grid_width": 1152,
        "vector_width": 1152,
    }
)


class ImageEncoder(Protocol):
    @property
    def runtime(self) -> str:
        """Where and how it runs, in a few words for people."""

    def encode(self, pixels: "Pixels") -> "ImageFeatures":
        """`pixels` is [images, size, size, 3]. Safe to call from several threads."""

    def check(self) -> None:
        """Raise an EncoderError if `encode` cannot work just now."""


class TextEncoder(Protocol):
    def encode(self, texts: Sequence[str]) -> "Floats":
        """Unit vectors, [texts, vector_width]."""
