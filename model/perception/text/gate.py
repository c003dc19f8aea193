"""Whether a photo is worth reading. `train/recognition/gate.py` learns that from which readings were used."""

import json
import math
from functools import cache

from unicap.model.contract.facts import View
from unicap.model.contract.sight import Evidence
from unicap.model.contract.things import Seen
from unicap.model.perception.logistic import Weights, chance
from unicap.model.perception.names import likeliest_brand
from unicap.model.perception.stored import RECOGNITION
from unicap.model.perception.thresholds import WORTH_READING

GATE = RECOGNITION / "gate.json"

_BEARERS = ("sign", "label", "text", "poster")


def gate_signs(view: View, bearing: float, seen: Seen, evidence: Evidence) -> dict[str, float]:
    """`bearing` is the chance that the photo is of a sign, a package or the like."""
    brand = likeliest_brand(evidence.names)
    return {
        "bearing": math.log(bearing + 0.01),
        "has_bearer": bool(view.form),
        "not_a_photo": math.log(1.01 - view.chance),
        "brand_score": 100 * brand.score if brand else 0,
        "brand_lead": 100 * max(brand.lead, 0) if brand else 0,
        "familiarity": seen.familiarity,
        **{word: math.log(seen.word_chance(word) + 0.01) for word in _BEARERS},
    }


def is_worth_reading(signs: dict[str, float]) -> bool:
    return chance(_weights(), signs) >= WORTH_READING


@cache
def _weights() -> Weights:
    weights: Weights = json.loads(GATE.read_bytes())
    return weights
