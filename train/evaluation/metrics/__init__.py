"""The metrics' names, which of them a run asks for, and the scores that they give."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from types import MappingProxyType
from typing import Self

from unicap.model.contract.errors import OptionError, UnicapError


class MetricUnavailableError(UnicapError):
    """Something that one metric needs is missing. The message continues "meteor was left out: "."""


class MetricName(StrEnum):
    BLEU = "bleu"
    METEOR = "meteor"
    ROUGE = "rouge"
    CIDER = "cider"
    SPICE = "spice"
    DIVERSITY = "diversity"
    NOVELTY = "novelty"
    OBJECTS = "objects"
    CLIP = "clip"
    ENTITIES = "entities"


NEED_REFERENCES = frozenset(
    {MetricName.BLEU, MetricName.METEOR, MetricName.ROUGE, MetricName.CIDER, MetricName.SPICE}
)
_COSTLY = frozenset({MetricName.CLIP, MetricName.ENTITIES})


@dataclass(frozen=True)
class MetricChoice:
    wanted: frozenset[MetricName]
    named: frozenset[MetricName]
    """Asked for by name, not through `default` or `all`: to go without one of these is an error."""

    @classmethod
    def parse(cls, text: str) -> Self:
        groups = {"default": frozenset(MetricName) - _COSTLY, "all": frozenset(MetricName)}
        names = text.lower().replace(",", " ").split() or ["default"]
        choices = [*groups, *MetricName]
        if unknown := [name for name in names if name not in choices]:
            raise OptionError(f"There is no metric {unknown[0]!r}. Choose from: {', '.join(choices)}.")
        named = frozenset(MetricName(name) for name in names if name not in groups)
        return cls(named.union(*(groups[name] for name in names if name in groups)), named)


# The keys are public, and this is the order in which they are shown.
LABELS = MappingProxyType(
    {
        "images": "Images",
        **{f"bleu{order}": f"BLEU-{order}" for order in (1, 2, 3, 4)},
        "meteor": "METEOR",
        "rouge_l": "ROUGE-L",
        "cider": "CIDEr",
        "spice": "SPICE",
        "clip_s": "CLIP-S",
        "refclip_s": "RefCLIP-S",
        "chair_s": "Captions that invent an object, %",
        "chair_i": "Object words that are invented, %",
        "objects_named": "True objects named, %",
        "div1": "Div-1",
        "div2": "Div-2",
        "vocabulary": "Vocabulary",
        "mean_length": "Words a caption",
        "novel": "Novel captions, %",
        "long_tail_words": "Long-tail words",
        "named_entities": "Named entities",
    }
)


@dataclass
class Scorecard:
    overall: dict[str, float]
    domains: dict[str, dict[str, float]] = field(default_factory=dict)
    cider_by_image: list[float] = field(default_factory=list)
    models: dict[str, str] = field(default_factory=dict)
    """What a score was measured with, under the score's key."""
    left_out: dict[MetricName, str] = field(default_factory=dict)
    skipped: int = 0

    def as_json(self) -> dict[str, object]:
        extras = {"domains": self.domains, "measured_with": self.models, "left_out": self.left_out}
        return {
            **{key: self.overall[key] for key in LABELS if key in self.overall},
            "skipped": self.skipped,
            **{name: extra for name, extra in extras.items() if extra},
        }

    def header(self) -> list[str]:
        return ["Metric", "All", *self.domains]

    def rows(self) -> Iterator[list[str]]:
        for key, label in LABELS.items():
            if key in self.overall:
                yield [label, *(_figure(one.get(key)) for one in (self.overall, *self.domains.values()))]

    def footnotes(self) -> list[str]:
        return [f"{LABELS[key]}: {model}" for key, model in self.models.items()]


def _figure(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,}" if isinstance(value, int) else f"{value:.1f}"
