"""A training run as a TOML file. docs/training.md describes every key."""

import os
import re
import tomllib
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from unicap.model.bundle.folder import NAME_PATTERN
from unicap.model.contract.arrays import Precision
from unicap.model.contract.errors import DataError
from unicap.model.encoders.spec import SIGLIP
from unicap.model.network import PRESETS, Architecture
from unicap.train.sources import Source
from unicap.train.sources.decoding import read_text

HUMAN = "human-annotated"
# Copied to the manifest; they may change after training.
DECODING = ("length_bonus", "naming_margin", "composed_styles")
_PATH_KEYS = frozenset("path images cache lists things wordnet start_from builds_on objects synonyms".split())
_BACKSLASHES = "Write text with backslashes, such as a Windows path, in single quotes."


def _matching(pattern: str, rule: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"{text!r} {rule}")
        return text

    return AfterValidator(check)


_NAME_RULE = (
    "cannot be a name. Use up to 64 digits, dots, dashes, underscores and letters from a to z, with no "
    "accents, and begin with a letter or a digit"
)
Name = Annotated[str, _matching(NAME_PATTERN, _NAME_RULE)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class StyledSource(Source):
    name: str
    style: Name = HUMAN
    weight: float | None = Field(None, gt=0, allow_inf_nan=False)
    limit: int | None = Field(None, gt=0)
    clean: bool = False
    match: re.Pattern[str] | None = None
    objects: Path | None = None
    images_of: tuple[str, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _name_after_path(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and "name" not in fields:
            return fields | {"name": Path(str(fields.get("path", ""))).name}
        return fields


class Encoder(Section):
    name: str = SIGLIP
    pretrained: str | None = None
    precision: Precision = "fast"
    cache: Path | None = None
    cache_features: bool = True
    exact_share: float = Field(0.0, ge=0, le=1)


class Words(Section):
    """The keyword dictionary."""

    lists: tuple[Path, ...] = ()
    things: tuple[Path, ...] = ()
    corpora: tuple[Source, ...] = ()
    size: int = Field(11_500, gt=0)
    min_count: int = Field(5, gt=0)
    remove_names: bool = True
    template: Annotated[str, _matching(r"[^{}]*\{\}[^{}]*", "needs one {}, where the word goes")] = "{}"
    centre: float = Field(0.0, ge=0, le=1)
    prior: float = Field(0.0, ge=0)


class TextOnlySettings(Section):
    vectors: Literal["words", "tower"] = "words"
    noise: float = Field(0.8, ge=0)
    borrow_share: float = Field(0.0, ge=0, le=1)


class Stage(Section):
    """The defaults are the paper's for cross-entropy."""

    steps: int = Field(gt=0)
    batch_size: int = Field(1080, gt=0)
    micro_batch_size: int = Field(60, gt=0)
    optimizer: Literal["lamb", "adamw"] = "lamb"
    schedule: Literal["noam", "linear", "constant"] = "noam"
    learning_rate: float = Field(5.0, gt=0)
    warmup_steps: int = Field(6000, ge=0)
    weight_decay: float = Field(0.0, ge=0)
    clip_norm: float = Field(1.0, gt=0)
    mixed_precision: bool | None = None
    cpu_offload: bool = False
    checkpoint_every: int = Field(1000, gt=0)
    validate_every: int = Field(5000, gt=0)
    average: int = Field(1, gt=0)
    start_share: float = Field(0.0, ge=0, lt=1)


class CrossEntropyStage(Stage):
    label_smoothing: float = Field(0.0, ge=0, lt=1)
    min_human_share: float = Field(0.1, ge=0, le=1)
    mark_share: float = Field(0.25, ge=0, le=1)
    grid_share: float = Field(1.0, gt=0, le=1)
    words_from_keywords: bool = False


class ScstStage(Stage):
    sources: tuple[str, ...] = Field(min_length=1)
    beam_size: int = Field(5, ge=2, le=8)
    borrowed_references: int = Field(0, ge=0)
    rehearsal: float = Field(0.0, ge=0)
    invented_penalty: float = Field(0.0, ge=0)
    synonyms: Path | None = None
    batch_size: int = Field(80, gt=0)
    micro_batch_size: int = Field(16, gt=0)
    optimizer: Literal["lamb", "adamw"] = "adamw"
    schedule: Literal["noam", "linear", "constant"] = "constant"
    learning_rate: float = Field(5e-6, gt=0)
    warmup_steps: int = Field(0, ge=0)


MissKind = Literal[
    "object",
    "attribute",
    "added object",
    "added attribute",
    "added ending",
    "swapped attributes",
    "swapped objects",
    "relation",
    "action",
    "count",
]
ONE_WORD_KINDS: tuple[MissKind, ...] = ("object", "attribute", "added object", "added attribute")


class ScorerStage(Section):
    builds_on: Path | None = None
    pairs: int = Field(100_000, gt=1)
    steps: int = Field(600, gt=0)
    batch_size: int = Field(1024, gt=1)
    learning_rate: float = Field(3e-4, gt=0)
    weight_decay: float = Field(1.0, ge=0)
    temperature: float = Field(0.05, gt=0)
    generated_sources: tuple[str, ...] = ()
    # The weights of the loss's further terms.
    generated_images: float = Field(0.05, ge=0)
    generated_captions: float = Field(0.1, ge=0)
    near_misses: float = Field(0.0, ge=0)
    near_miss_kinds: tuple[MissKind, ...] = Field(ONE_WORD_KINDS, min_length=1)


class Recipe(Section):
    name: Name
    seed: int = Field(0, ge=0)
    start_from: Path | None = None
    vocabulary_size: int | None = Field(None, ge=513)
    length_bonus: float = 0.0
    naming_margin: float | None = None
    composed_styles: tuple[Name, ...] = ()
    wordnet: Path | None = None
    encoder: Encoder = Encoder()
    model: Architecture = PRESETS["tiny"]
    dictionary: Words = Words()
    text_only: TextOnlySettings = TextOnlySettings()
    sources: tuple[StyledSource, ...] = Field(min_length=1)
    validation: StyledSource | None = None
    training: CrossEntropyStage | None = None
    scst: ScstStage | None = None
    scorer: ScorerStage | None = None

    @field_validator("model", mode="before")
    @classmethod
    def _apply_preset(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        changes = dict(fields)
        preset = str(changes.pop("preset", "tiny"))
        if preset not in PRESETS:
            raise ValueError(f"preset must be one of {', '.join(PRESETS)}, not {preset!r}")
        return asdict(PRESETS[preset]) | changes

    @field_validator("training", "scst", mode="before")
    @classmethod
    def _drop_stage(cls, fields: Any) -> Any:
        """`scst = false` drops the stage of the recipe that this one extends."""
        return None if fields is False else fields

    @model_validator(mode="before")
    @classmethod
    def _skip_sources(cls, fields: Any) -> Any:
        """`skip_sources` lets an ablation drop sources from the recipe that it extends."""
        if not isinstance(fields, dict) or "skip_sources" not in fields:
            return fields
        fields = dict(fields)
        skipped, sources = fields.pop("skip_sources"), fields.get("sources", [])
        names = [source.get("name") if isinstance(source, dict) else None for source in sources]
        if not isinstance(skipped, list) or any(name not in names for name in skipped):
            raise ValueError(f"skip_sources must be a list of source names, among {names}")
        return fields | {
            "sources": [s for s, name in zip(sources, names, strict=True) if name not in skipped]
        }

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [source.name for source in self.sources]
        if len(set(names)) < len(names):
            raise ValueError("two sources have the same name; give each a `name` of its own")
        if len({source.weight is None for source in self.sources}) > 1:
            raise ValueError("give every source a `weight`, or none (which weighs them by size)")
        for at, source in enumerate(filter(None, (*self.sources, self.validation))):
            if unknown := set(source.images_of) - set(names[:at]):
                raise ValueError(f"images_of names no earlier source: {', '.join(sorted(unknown))}")
        if self.training is None and not ((self.scst or self.scorer) and self.start_from):
            raise ValueError("a recipe needs [training], or `start_from` and [scst]")
        if self.scst and (unknown := set(self.scst.sources) - set(names)):
            raise ValueError(f"scst.sources names no source of this recipe: {', '.join(sorted(unknown))}")
        if self.scst and self.scst.invented_penalty:
            labelled = {source.name for source in self.sources if source.objects}
            if not (self.scst.synonyms and labelled.intersection(self.scst.sources)):
                raise ValueError(
                    "scst.invented_penalty needs scst.synonyms, and `objects` in one of its sources"
                )
        if self.scorer and (unknown := set(self.scorer.generated_sources) - set(names)):
            raise ValueError(f"scorer.generated_sources names no source: {', '.join(sorted(unknown))}")
        if (self.model.marks or self.dictionary.things) and not self.wordnet:
            raise ValueError("model.marks and dictionary.things need `wordnet`, the folder of WordNet 3")
        borrows = self.text_only.borrow_share or (self.scst and self.scst.borrowed_references)
        if borrows and self.text_only.vectors != "tower":
            raise ValueError('borrowing pictures or references needs text_only.vectors = "tower"')
        fixed = self.model_fields_set & {"model", "dictionary", "vocabulary_size"}
        fixed |= {f"encoder.{key}" for key in self.encoder.model_fields_set & {"name", "pretrained"}}
        if self.start_from and fixed:
            raise ValueError(f"the bundle in `start_from` decides {', '.join(sorted(fixed))}; remove that")
        return self

    @property
    def styles(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(source.style for source in self.sources))


def load_recipe(path: Path) -> Recipe:
    try:
        return Recipe.model_validate(_read_table(path, ()))
    except ValidationError as error:
        problems = [
            f"{'.'.join(map(str, one['loc'])) or 'recipe'}: {one['msg'].removeprefix('Value error, ')}"
            for one in error.errors()
            # A list whose every entry is refused is also reported as empty.
            if one["type"] != "too_short" or error.error_count() == 1
        ]
        raise DataError(f"{path} is not a valid recipe. {'; '.join(problems)}.") from error


def _read_table(path: Path, extending: tuple[Path, ...]) -> dict[str, Any]:
    """The file's keys over those of the recipe that it `extends`; tables are merged one level deep."""
    if path.resolve() in extending:
        raise DataError(f"{path} extends itself. Remove one `extends`.")
    text = read_text(path)
    try:
        table: dict[str, Any] = _resolve_paths(tomllib.loads(text), path)
    except tomllib.TOMLDecodeError as error:
        raise DataError(f"{path} is not valid TOML: {error}.{_advice(text, str(error))}") from error
    if "extends" not in table:
        return table
    merged = _read_table(_resolve(str(table.pop("extends")), path), (*extending, path.resolve()))
    for key, value in table.items():
        both = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merged[key] | value if both else value
    return merged


def _advice(text: str, error: str) -> str:
    """For the slips that TOML's own message does not explain, if the line that it blames has one."""
    number = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(number[1]) - 1 if number else -1]
    if re.search("[\u2018\u2019\u201c\u201d]", line):
        return " Replace its curly quotes with straight ones."
    if "\u00a0" in line:
        return " Replace its non-breaking spaces, which come with text copied from a page, with plain ones."
    return f" {_BACKSLASHES}" if re.search(r'"[^"]*\\', line) else ""


def _resolve_paths(value: Any, recipe: Path, key: str = "") -> Any:
    if isinstance(value, dict) and key != "where":
        return {name: _resolve_paths(item, recipe, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_resolve_paths(item, recipe, key) for item in value]
    return _resolve(value, recipe) if key in _PATH_KEYS and isinstance(value, str) else value


def _resolve(text: str, recipe: Path) -> Path:
    def variable(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise DataError(f"{recipe} uses ${{{match[1]}}}, which is not set. Set that variable.")
        return str(Path(os.environ[match[1]]).expanduser().resolve())

    if re.search(r"[\x00-\x1f]", text):  # "C:\new" is valid TOML, with a line break in it.
        raise DataError(f"{recipe} has the path {text!r}. {_BACKSLASHES}")
    expanded = re.sub(r"\$\{(\w+)\}", variable, text.replace("\\", "/"))
    return recipe.resolve().parent / Path(expanded).expanduser()
