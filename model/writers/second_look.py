"""A photo's chances, revised by what the large encoder makes of its caption."""

import math
from dataclasses import replace

from unicap.model.contract.draft import Draft
from unicap.model.perception.logistic import Weights, chance

# Fitted to the judge's verdicts on 260 photos' chosen captions, with the judge's chances out of fold.
_TRUE: Weights = {"bias": -1.18, "before": 0.87, "score": 1.15}
_USABLE: Weights = {"bias": -1.47, "before": 0.99, "score": 1.33}


def revised(draft: Draft, score: float) -> Draft:
    """`score` is the large encoder's CLIP-S."""
    true, usable = (
        chance(weights, {"before": _logit(before or 0), "score": score})
        for weights, before in ((_TRUE, draft.reliability), (_USABLE, draft.usable))
    )
    return replace(draft, reliability=true, usable=min(usable, true))


def _logit(value: float) -> float:
    value = min(max(value, 0.01), 0.99)
    return math.log(value / (1 - value))
