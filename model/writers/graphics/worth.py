"""The chances that a graphic's caption holds nothing false and that it could be published."""

import math
from collections.abc import Sequence
from functools import cache

from pydantic import BaseModel

from unicap.model.contract.draft import Draft
from unicap.model.contract.facts import Facts
from unicap.model.perception.forms import GRAPHICS
from unicap.model.perception.logistic import Signs, Weights, chance
from unicap.model.perception.text.headline import misread_letters
from unicap.model.perception.text.spelling import seems_misread, unknown_share
from unicap.model.writers.graphics.clauses import Clause, said

WORTH = GRAPHICS / "worth.json"


class Worth(BaseModel, frozen=True):
    true: Weights
    telling: Weights  # That a true caption says enough.

    def chances(self, signs: Signs) -> tuple[float, float]:
        return (true := chance(self.true, signs)), true * chance(self.telling, signs)


@cache
def fitted_worth() -> Worth:
    return Worth.model_validate_json(WORTH.read_bytes())


def signs_of(clauses: Sequence[Clause], facts: Facts, subject: Draft | None) -> dict[str, float]:
    """Each is about 0 to 1. One that is left out is 0."""
    view, line_count = facts.view, len(facts.lines)
    has_form = view.form.split()[-1] in said(clauses).partition('"')[0]
    blocks = [block for one in clauses for block in one.blocks]
    titles = [block for one in clauses if one.name == "title" for block in one.blocks]
    topics, quoted = [one.topic.chance for one in clauses if one.topic], " ".join(one.text for one in blocks)
    names = {one.name for one in clauses} - {"form"}
    signs = {
        f"form_{view.form}": has_form,
        f"kind_{view.kind}": 1,
        **{f"says_{name}": 1 for name in names},
        f"title_of_{view.kind}": bool(titles),
        "has_topic": bool(topics),
        "bare_form": not names,
        "form_doubt": (1 - view.chance) * has_form,
        "form_left_out": not has_form,
        "texts": len(blocks) / 4,
        "words": math.log1p(sum(len(one.text.split()) for one in blocks)) / 2,
        "reading_doubt": max((misread_letters(one.line) for one in blocks), default=0),
        "letter_doubt": 2 * max((one.line.doubt for one in blocks), default=0),
        "joining_doubt": 2 * max((1 - one.whole for one in blocks), default=0),
        "role_doubt": max((1 - one.chances[one.role] for one in blocks), default=0),
        "title_chance": max((one.chances["title"] for one in titles), default=0),
        "title_words": math.log1p(sum(len(one.text.split()) for one in titles)) / 2,
        "not_latin": any(max(one.text) > "\u2e7f" for one in blocks),
        "topic_doubt": 1 - min(topics, default=1),
        "topic_not_printed": any(one.topic and not one.topic.is_printed for one in clauses)
        and line_count > 2,
        "seems_misread": any(seems_misread(one.text) for one in blocks),
        "unknown_words": unknown_share(quoted),
        "digits": sum(map(str.isdigit, quoted)) / max(len(quoted), 10),
        "longest_text": math.log1p(max((len(one.text.split()) for one in blocks), default=0)) / 2,
        "share_told": len(blocks) / (line_count + 1),
        "lines": math.log1p(line_count) / 3,
        "decoded_doubt": 1 - (subject.reliability or 0) if subject and "decoded" in names else 0,
        "decoded_words": math.log(len(subject.text.split())) if subject and "decoded" in names else 0,
    }
    return {name: round(float(value), 3) for name, value in signs.items() if value}
