"""The chances that a graphic's caption holds nothing false and that it could be published."""

import math
from collections.abc import Mapping, Sequence
from functools import cache

from pydantic import BaseModel

from unicap.model.contract.draft import Draft
from unicap.model.contract.facts import View
from unicap.model.perception.forms import GRAPHICS
from unicap.model.perception.text.headline import misread_letters
from unicap.model.writers.graphics.clauses import Clause

WORTH = GRAPHICS / "worth.json"

Signs = Mapping[str, float]


class Worth(BaseModel, frozen=True):
    """Two logistic models, with a weight for each sign."""

    true: dict[str, float]
    telling: dict[str, float]  # That a true caption says enough.

    def chances(self, signs: Signs) -> tuple[float, float]:
        true, telling = (
            (1 + math.tanh(sum(weights.get(name, 0) * value for name, value in signs.items()) / 2)) / 2
            for weights in (self.true, self.telling)
        )
        return true, true * telling


@cache
def fitted_worth() -> Worth:
    return Worth.model_validate_json(WORTH.read_bytes())


def signs_of(clauses: Sequence[Clause], view: View, subject: Draft | None) -> dict[str, float]:
    """Each is about 0 to 1. One that is left out is 0."""
    blocks = [block for one in clauses for block in one.blocks]
    titles = [block for one in clauses if one.name == "title" for block in one.blocks]
    margins = [one.topic.margin for one in clauses if one.topic]
    names = {one.name for one in clauses} - {"form"}
    signs = {
        "bias": 1,
        f"kind_{view.kind}": 1,
        **{f"says_{name}": 1 for name in names},
        f"title_of_{view.kind}": bool(titles),
        "has_topic": bool(margins),
        "bare_form": not names,
        "form_doubt": 1 - view.chance,
        "texts": len(blocks) / 4,
        "words": math.log1p(sum(len(one.text.split()) for one in blocks)) / 2,
        "reading_doubt": max((misread_letters(one.line) for one in blocks), default=0),
        "joining_doubt": 2 * max((1 - one.whole for one in blocks), default=0),
        "role_doubt": max((1 - one.chances[one.role] for one in blocks), default=0),
        "title_chance": max((one.chances["title"] for one in titles), default=0),
        "title_words": math.log1p(sum(len(one.text.split()) for one in titles)) / 2,
        "not_latin": any(max(one.text) > "\u2e7f" for one in blocks),
        "topic_margin": min([*margins, 4]) / 4 if margins else 0,
        "decoder_confidence": subject.confidence if subject and "decoded" in names else 0,
    }
    return {name: float(value) for name, value in signs.items() if value}
