"""The reply to a request for a caption: what the model makes, every front sends and the client reads."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field, PlainSerializer
from pydantic.json_schema import SkipJsonSchema

from unicap.model.contract.arrays import Floats
from unicap.model.contract.boxes import Box

Rounded = Annotated[float, PlainSerializer(lambda value: round(value, 3), float, when_used="json")]
Kind = Literal["photo", "illustration", "screenshot", "chart", "diagram", "document", "logo", "other"]
WriterOutcome = Literal["kept", "outscored", "rejected", "failed"]


@dataclass(frozen=True)
class Keyword:
    word: str
    score: Rounded


@dataclass(frozen=True)
class Alternative:
    caption: str
    confidence: Rounded


@dataclass(frozen=True)
class TextLine:
    text: str  # Whoever made the picture chose it, so it is no more to be trusted than a request.
    box: Box
    confidence: Rounded
    # For finding the headline, and not sent: how large and bold the letters are. 0 if they run vertically.
    size: SkipJsonSchema[Annotated[float, Field(exclude=True)]] = 1.0
    # Not sent either: at its worst place, the chance that a letter is wrong or was passed over.
    doubt: SkipJsonSchema[Annotated[float, Field(exclude=True)]] = 0.0


@dataclass(frozen=True)
class Tag:
    word: str
    score: Rounded


@dataclass(frozen=True)
class Detail:
    caption: str
    box: Box


class CaptionReply(BaseModel, frozen=True):
    """The caption of one image."""

    caption: str
    style: str
    confidence: Rounded = Field(description="The geometric mean of the tokens' probabilities, from 0 to 1.")
    keywords: tuple[Keyword, ...]
    alternatives: tuple[Alternative, ...]
    model: str
    regions: tuple[Box, ...] = Field(
        (), exclude_if=lambda boxes: not boxes, description="The boxes, in the order that was used."
    )
    kind: Kind | None = Field(None, description="What sort of picture it is; null if the model cannot tell.")
    text: tuple[TextLine, ...] = Field((), description="The lines that were read, from the top down.")
    tags: tuple[Tag, ...] = Field((), description="Things that are there, with their broader terms.")
    reliability: Rounded | None = Field(None, description="The chance that the caption holds nothing false.")
    review: bool = Field(True, description="Whether the caption is likely to be false or to say too little.")
    written_by: Literal["fast", "writer"] = Field("fast", description="`writer` is the server's large model.")
    writer_outcome: WriterOutcome | None = Field(
        None, exclude_if=lambda outcome: not outcome, description="What came of it, if the writer was asked."
    )
    language: str = Field("en", description="Of the caption and the tags, as a BCP 47 tag.")
    details: tuple[Detail, ...] | None = Field(
        None, exclude_if=lambda parts: parts is None, description="With `detailed`, the parts described."
    )
    # The image's unit vector, in this process only. Bytes of float32 compare and pickle as a value does.
    vector_bytes: SkipJsonSchema[bytes | None] = Field(None, exclude=True, repr=False)

    @property
    def vector(self) -> Floats | None:
        return None if self.vector_bytes is None else np.frombuffer(self.vector_bytes, np.float32)
