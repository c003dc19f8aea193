"""What a caller may choose about a caption. Every front validates through this one model."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from unicap.model.contract.boxes import Box
from unicap.model.contract.option_errors import option_error

MAX_BEAM_SIZE = 8
CHOSEN_AMONG = 4  # Beams, by default, where a composer chooses among them.
MAX_TOKENS, USUAL_TOKENS = 60, 30
MAX_REGIONS = 8
MAX_CONTEXT = 2000
MAX_INSTRUCTIONS = 2000
_LEAST_SIDE = 0.005  # About one pixel of the encoder's input.

M = TypeVar("M", bound=BaseModel)
Phrase = Annotated[str, Field(max_length=64)]


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    style: str | None = Field(None, max_length=64, description="One of the bundle's; its first by default.")
    beam_size: int | None = Field(
        None, ge=1, le=MAX_BEAM_SIZE, description="1 is greedy search. By default 3 or 4, and 8 for regions."
    )
    n: int = Field(1, ge=1, le=MAX_BEAM_SIZE, description="Captions wanted: the best and n - 1 alternatives.")
    max_tokens: int = Field(
        USUAL_TOKENS, ge=1, le=MAX_TOKENS, description="The longest caption, in BPE tokens."
    )
    prefix: str | None = Field(None, max_length=200, description="Words that the caption begins with.")
    keyword: tuple[Phrase, ...] = Field((), max_length=5, description="Words that the caption should use.")
    avoid: tuple[Phrase, ...] = Field((), max_length=32, description="Words that must not appear.")
    neutral: bool = Field(False, description="Gender-neutral wording.")
    temperature: float = Field(0, ge=0, le=2, description="Above 0, sample in place of beam search.")
    top_p: float = Field(0.9, gt=0, le=1, description="Sample among the likeliest tokens with this mass.")
    seed: int | None = Field(None, ge=0, lt=2**63, description="Makes sampling repeat.")
    region: tuple[Box, ...] = Field(
        (), max_length=MAX_REGIONS, description="Boxes to describe: x0,y0,x1,y1 as fractions of the picture."
    )
    ordered: bool = Field(True, description="Mention the regions as given; if false, in a learned order.")
    read_text: Literal["auto", "always", "never"] = Field(
        "auto", description="Read the picture's text: always, never, or (auto) where it seems to matter."
    )
    detailed: bool = Field(False, description="Several sentences in place of one.")
    context: str | None = Field(
        None,
        max_length=MAX_CONTEXT,
        description="What you know of it: its file name, a heading, a title.",
    )
    writer: Literal["never", "doubtful", "always"] | None = Field(
        None, description="Which pictures go to the large model; if one is set, doubtful by default."
    )
    language: str = Field("en", max_length=35, description="A BCP 47 tag. All but English need a writer.")
    instructions: str | None = Field(
        None, max_length=MAX_INSTRUCTIONS, description="Anything else that you want of the writer."
    )

    @field_validator("language")
    @classmethod
    def _as_usually_written(cls, tag: str) -> str:
        pattern = r"([a-z]{2,3})(-[a-z]{4})?(-[a-z]{2}|-[0-9]{3})?((?:-[a-z0-9]{1,8})*)"
        if not (parts := re.fullmatch(pattern, tag.strip().lower().replace("_", "-") or "en")):
            raise ValueError("give a BCP 47 tag, such as de, pt-BR or zh-Hant")
        language, script, region, rest = parts.groups("")
        return language + script.title() + region.upper() + rest

    @field_validator("instructions")
    @classmethod
    def _none_if_blank(cls, text: str | None) -> str | None:
        return (text or "").strip() or None

    @field_validator("region", mode="before")
    @classmethod
    def _read_boxes(cls, value: object) -> object:
        values = [value] if isinstance(value, str) else value
        if not isinstance(values, Sequence):
            return value
        if values and all(isinstance(one, int | float) for one in values):
            values = [values]
        boxes = [one.split(",") if isinstance(one, str) else one for one in values]
        if not all(isinstance(box, Sequence) and len(box) == 4 for box in boxes):
            raise ValueError("each region is four numbers, x0,y0,x1,y1")
        return boxes

    @field_validator("region")
    @classmethod
    def _check_boxes(cls, boxes: tuple[Box, ...]) -> tuple[Box, ...]:
        for x0, y0, x1, y1 in boxes:
            if min(x0, y0) < 0 or max(x1, y1) > 1:
                raise ValueError("a region's edges are fractions of the picture, from 0 to 1")
            if min(x1 - x0, y1 - y0) < _LEAST_SIDE:
                raise ValueError(f"a region needs x1 and y1 at least {_LEAST_SIDE} above x0 and y0")
        return boxes

    @field_validator("keyword", "avoid", mode="before")
    @classmethod
    def _split_at_commas(cls, value: object) -> object:
        values = [value] if isinstance(value, str) else value
        if not isinstance(values, Sequence) or not all(isinstance(one, str) for one in values):
            return value
        return [" ".join(part.split()) for one in values for part in one.split(",") if part.strip()]

    @property
    def beams(self) -> int:
        # A wide beam helps regions, and costs little beside their encoder passes.
        size = self.beam_size or (MAX_BEAM_SIZE if self.region else 3)
        return self.n if self.temperature else max(size, self.n)

    @property
    def is_english(self) -> bool:
        return self.language.partition("-")[0] == "en"

    @property
    def needs_writer(self) -> bool:
        """Whether the fast caption would be no answer at all."""
        return not self.is_english or self.instructions is not None

    @property
    def for_fast_caption(self) -> "Options":
        """Without what is meant for the writer alone, such as a prefix in another language."""
        if not (self.writer or self.instructions or self.language != "en"):
            return self
        names = ["writer", "language", "instructions", *["prefix", "keyword", "avoid"] * self.needs_writer]
        return self.model_copy(update={name: Options.model_fields[name].default for name in names})

    @property
    def steers(self) -> bool:
        return bool(self.prefix or self.keyword or self.avoid or self.neutral)


def parse_options(fields: Mapping[str, object]) -> Options:
    return parse_fields(Options, fields)


def parse_fields(model: type[M], fields: Mapping[str, object]) -> M:
    """None stands for the default."""
    try:
        return model.model_validate({name: value for name, value in fields.items() if value is not None})
    except ValidationError as error:
        raise option_error(error) from error
