"""What a caller can learn about the running model."""

from pydantic import BaseModel

from unicap.model.images import Preprocessing
from unicap.model.writers.voice import Voice


class EncoderInfo(BaseModel):
    name: str
    runtime: str
    image_size: int


class Limits(BaseModel):
    max_image_bytes: int
    max_pixels: int
    max_images: int
    max_beam_size: int
    max_tokens: int
    timeout_seconds: float
    writer_seconds: float  # How much longer a picture that goes to the writer may take.


class _Model(BaseModel):
    name: str
    styles: list[str]
    default_style: str
    encoder: EncoderInfo
    scores: dict[str, float]


class ModelInfo(_Model):
    limits: Limits
    writer: str | None  # The large model's name, if one is set.


class EngineInfo(_Model):
    """What an engine tells the service of itself."""

    max_tokens: int
    queue_size: int  # The images that keep its device busy without a long wait.
    preprocessing: Preprocessing
    voice: Voice
    large_preprocessing: Preprocessing | None = None  # With the large scorer.
    text_encoder_is_loaded: bool = False
    problem: str | None = None  # Why it cannot caption just now.
