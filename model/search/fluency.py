"""Rules for every caption: no stutter, no stop in mid-phrase, no bias toward the shortest sentence."""

import math

import torch
from torch import Tensor

from unicap.model.search.beam import UNWRITTEN, tokens_before
from unicap.model.text.sentences import DANGLING, FUNCTION_WORDS
from unicap.model.text.tokenizer import END, Tokenizer

_REPEAT_PENALTY = 2.0


class Fluency:
    def __init__(self, tokenizer: Tokenizer, length_bonus: float, device: torch.device) -> None:
        def among(words: frozenset[str]) -> Tensor:
            mask = torch.zeros(len(tokenizer), dtype=torch.bool)
            mask[[token for word in words if (token := tokenizer.whole_word(word)) is not None]] = True
            return mask

        whole = torch.tensor([tokenizer.ends_word(token) for token in range(len(tokenizer))])
        self._length_bonus = length_bonus
        self._may_end_on = (whole & ~among(DANGLING)).to(device)
        # The encoding splits numbers into digits, which may well repeat.
        self.digits = among(frozenset("0123456789")).to(device)
        self._content = (whole & ~among(FUNCTION_WORDS)).to(device) & ~self.digits
        self._piece = (~whole & (torch.arange(len(whole)) != END)).to(device)
        self._whole = whole.to(device) & ~self.digits

    def __call__(self, scores: Tensor, tokens: Tensor, step: Tensor) -> Tensor:
        recent = tokens_before(tokens, step, 2)
        before, last = recent[..., :1], recent[..., 1:]
        last_id = last.clamp(min=END)
        scores += self._length_bonus
        scores[..., END].masked_fill_(~self._may_end_on[last_id[..., 0]], -math.inf)

        # Whatever followed `last` earlier is barred if it would repeat three tokens or two content words.
        follower = tokens[..., 1:].clamp(min=END)
        repeats = (tokens[..., :-1] == last) & (tokens[..., 1:] != UNWRITTEN) & self._whole[follower]
        three = (tokens.roll(1, dims=2)[..., :-1] == before) & (before != UNWRITTEN)
        barred = repeats & (three | (self._content[last_id] & self._content[follower]))
        # So is the first piece of the word that has just ended, or it could be written twice running.
        after = torch.arange(1, tokens.shape[2] + 1, device=tokens.device)
        word_ends = self._whole[tokens.clamp(min=END)] & (after < step)
        first = tokens.gather(2, (word_ends * after).amax(dim=2, keepdim=True)).clamp(min=END)
        barred = torch.cat([barred, self._whole[last_id]], dim=2)
        penalty = torch.zeros_like(barred, dtype=scores.dtype).masked_fill_(barred, -math.inf)
        # A content word costs something the second time: "a bridge next to a bridge".
        # So does a piece straight after itself, where a copy may stick: "chessssboard".
        written = tokens.clamp(min=END)
        costly = torch.cat([self._content[written], self._piece[last_id]], dim=2).to(scores.dtype)
        targets = torch.cat([follower, first, written, last_id], dim=2)
        return scores.scatter_add_(2, targets, torch.cat([penalty, -_REPEAT_PENALTY * costly], dim=2))
