"""Gender-neutral wording.

A gendered word's probability moves to its neutral counterpart before the word is chosen. The decoder
then carries on from that word, so the rest of the sentence agrees with it ("they are", "a child").
"""

import math

import torch
from torch import Tensor

from unicap.model.text.gender import COUNTERPARTS
from unicap.model.text.tokenizer import END, Tokenizer


class Neutralizer:
    def __init__(self, tokenizer: Tokenizer, device: torch.device) -> None:
        def known(words: str) -> list[int]:
            return [token for word in words.split() if (token := tokenizer.whole_word(word)) is not None]

        groups = [known(f"{neutral} {words}") for neutral, words in COUNTERPARTS.items() if known(neutral)]
        width = max(map(len, groups), default=1)
        rows = [group + [END] * (width - len(group)) for group in groups]
        self._groups = torch.tensor(rows, dtype=torch.long, device=device).view(-1, width)
        self._padding, self._targets = self._groups == END, self._groups[:, 0].contiguous()
        self._her = torch.tensor(known("her"), dtype=torch.long, device=device)
        self._their_them = torch.tensor(known("their them"), dtype=torch.long, device=device)

    def __call__(self, scores: Tensor, wanted: Tensor) -> None:
        """Changes the scores [B, K, V] in place, for the images that are `wanted` [B, 1, 1]."""
        groups = scores[..., self._groups].masked_fill(self._padding, -math.inf)
        scores.index_copy_(2, self._targets, torch.where(wanted, groups.logsumexp(dim=3), groups[..., 0]))
        if len(self._her):  # "Her" is either; the other pronouns' chances tell which.
            own = scores[..., self._their_them]
            moved = scores[..., self._her] + own.log_softmax(dim=2).nan_to_num(-math.inf)
            scores.index_copy_(2, self._their_them, torch.where(wanted, torch.logaddexp(own, moved), own))
