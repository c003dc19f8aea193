"""The reply to a request for a caption: what the model makes, every front sends and the client reads."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, Field, PlainSerializer

from model.regions import Box

Rounded = Annotated[float, PlainSerializer(lambda value: round(value, 3), float, when_used="json")]


@dataclass(frozen=True)
class Keyword:
    word: str
    score: Rounded


@dataclass(frozen=True)
class Alternative:
    caption: str
    confidence: Rounded


class CaptionReply(BaseModel, frozen=True, extra="allow"):  # A client passes on a newer server's fields.
    caption: str
    style: str
    confidence: Rounded = Field(description="The geometric mean of the tokens' probabilities, from 0 to 1.")
    keywords: tuple[Keyword, ...]
    alternatives: tuple[Alternative, ...]
    model: str
    regions: tuple[Box, ...] = Field(
        (), exclude_if=lambda boxes: not boxes, description="The boxes, in the order that was used."
    )
