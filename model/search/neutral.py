"""Gender-neutral wording.

A gendered word's probability moves to its neutral counterpart before the word is chosen. The decoder
then carries on from that word, so the rest of the sentence agrees with it ("they are", "a child").
"""

import math

import torch
from torch import Tensor

from model.text.tokenizer import Tokenizer

_COUNTERPARTS = {
    "person": "man woman guy lady gentleman male female dude gal businessman businesswoman cowboy cowgirl",
    "people": "men women guys ladies gentlemen males females businessmen businesswomen cowboys cowgirls",
    "child": "boy girl son daughter schoolboy schoolgirl",
    "children": "boys girls sons daughters",
    "parent": "mother father mom dad mum mama momma daddy mommy",
    "partner": "husband wife boyfriend girlfriend bride groom",
    "officer": "policeman policewoman",
    "officers": "policemen",
    "firefighter": "fireman",
    "firefighters": "firemen",
    "server": "waiter waitress",
    "actor": "actress",
    "they": "he she",
    "their": "his",
    "them": "him",
    "themselves": "himself herself",
}
_OTHERS = """her hers mans womans mens womens brother sister grandmother grandfather grandma grandpa
    aunt uncle fisherman fishermen workman salesman saleswoman chairman"""

# What neutral captions never hold. The phrases are what "a man and a woman" would otherwise become.
GENDERED = (
    *(word for words in (*_COUNTERPARTS.values(), _OTHERS) for word in words.split()),
    *(f"{noun} and {a}{noun}" for noun in ("person", "people", "child", "children") for a in ("", "a ")),
)


class Neutralizer:
    def __init__(self, tokenizer: Tokenizer) -> None:
        known = tokenizer.whole_word
        self._moves = [
            (target, [token for word in words.split() if (token := known(word)) is not None])
            for neutral, words in _COUNTERPARTS.items()
            if (target := known(neutral)) is not None
        ]
        self._her, their, them = known("her"), known("their"), known("them")
        self._their_them = [token for token in (their, them) if token is not None]

    def __call__(self, scores: Tensor) -> None:
        """Changes one image's scores [K, V] in place."""
        for target, sources in self._moves:
            scores[:, target] = scores[:, [target, *sources]].logsumexp(dim=1)
        if self._her is not None:  # "Her" is either; the other pronouns' chances tell which.
            own = scores[:, self._their_them]
            shares = own.log_softmax(dim=1).nan_to_num(-math.inf)
            scores[:, self._their_them] = torch.logaddexp(own, scores[:, [self._her]] + shares)
