"""What a request for scores or for a vector holds, and its reply. Nothing here imports PyTorch."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, field_validator

MAX_TEXTS = 16

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]


class Candidates(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    caption: list[Text] = Field(
        min_length=1, max_length=MAX_TEXTS, description="A caption to rate.", examples=[["A dog on a beach."]]
    )
    reference: list[Text] = Field([], max_length=MAX_TEXTS, description="A caption that is known to be true.")

    @field_validator("caption", "reference", mode="before")
    @classmethod
    def _listed(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value


@dataclass(frozen=True)
class Score:
    caption: str
    score: float


@dataclass(frozen=True)
class Scores:
    scores: list[Score]
    metric: str
    encoder: str
    weight: float


class TextToEmbed(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    # With no example, the form in /docs would send "string" as a text beside the image.
    text: Text | None = Field(
        None, description="In place of an image. It is embedded with no prompt.", examples=[""]
    )


class Embedding(BaseModel):
    vector: list[float] = Field(description="Of unit length, so a dot product is a cosine.")
    encoder: str = Field(description="Only vectors of one encoder can be compared.")
