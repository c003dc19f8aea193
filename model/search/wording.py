"""The caller's control over wording: a prefix, words to use, words to avoid.

Phrases are matched on their letters, not their token ids, so no other spelling gets around a ban. That
takes a look at each beam on the host; other images are searched apart.
"""

import math
from collections.abc import Sequence

from torch import Tensor

from model.errors import OptionError
from model.options import Options
from model.search.beam import UNWRITTEN
from model.search.neutral import GENDERED, Neutralizer
from model.text.tokenizer import END, WORD_END, Tokenizer

_KEYWORD_BONUS = 4.0  # For starting a keyword that the caption lacks.
_MISSING_PENALTY = 12.0  # For ending without it.


class Wording:
    """One image's rules."""

    def __init__(self, tokenizer: Tokenizer, options: Options) -> None:
        self._tokenizer = tokenizer
        self.prefix = tokenizer.encode(options.prefix or "")
        self._wanted = [tokens for word in options.keyword if (tokens := tokenizer.encode(word))]
        self._neutralize = Neutralizer(tokenizer) if options.neutral else None
        avoided = [word + plural for word in options.avoid for plural in ("", "s")]
        # For each beginning of an avoided phrase, the tokens that would complete it.
        self._completions: dict[str, list[int]] = {}
        for phrase in (*avoided, *(GENDERED if options.neutral else ())):
            letters = self._letters(tokenizer.encode(phrase))
            for own in (self.prefix, *self._wanted):
                if letters != WORD_END and letters in self._letters(own):
                    raise OptionError(f"{phrase!r} is both asked for and ruled out. Drop one of the two.")
            for cut in range(len(WORD_END), len(letters)):
                if (token := tokenizer.piece_id(letters[cut:])) is not None and token != END:
                    self._completions.setdefault(letters[:cut], []).append(token)

    def apply(self, scores: Tensor, beams: list[list[int]], step: int) -> None:
        """Changes the scores [K, V] in place."""
        if step < len(self.prefix):
            _force(scores, self.prefix[step])
            return
        if self._neutralize:
            self._neutralize(scores)
        for row, beam in zip(scores, beams, strict=True):
            tokens = [token for token in beam if token != UNWRITTEN]
            letters = self._letters(tokens)
            for wanted in (wanted for wanted in self._wanted if self._letters(wanted) not in letters):
                begun = [n for n in range(1, len(wanted)) if letters.endswith(self._letters(wanted[:n]))]
                if begun:
                    _force(row, wanted[begun[-1]])
                    break
                row[END] -= _MISSING_PENALTY
                if letters.endswith(WORD_END):
                    row[wanted[0]] += _KEYWORD_BONUS
            begun_phrases = (ends for start, ends in self._completions.items() if letters.endswith(start))
            banned = list({token for ends in begun_phrases for token in ends})
            if row[banned].isfinite().sum() == row.isfinite().sum():
                row[END] = -_MISSING_PENALTY  # A dead end; stopping is all that is left.
            row[banned] = -math.inf

    def _letters(self, tokens: Sequence[int]) -> str:
        """Every word has a WORD_END before it as well as after it."""
        return WORD_END + "".join(self._tokenizer.pieces[token] for token in tokens)


class WordingRule:
    def __init__(self, wordings: Sequence[Wording | None]) -> None:
        self._wordings = wordings

    def __call__(self, scores: Tensor, tokens: Tensor, step: Tensor) -> Tensor:
        for wording, rows, beams in zip(self._wordings, scores, tokens.tolist(), strict=True):
            if wording:
                wording.apply(rows, beams, int(step))
        return scores


def _force(scores: Tensor, token: int) -> None:
    scores.fill_(-math.inf)[..., token] = 0
