"""Phrases that a caption must not hold, matched on letters so that no other spelling gets around a ban.

A ban is a column of three numbers: how many whole words its context has, the hash of that context, and the
token that would complete the phrase. Each beam keeps the hash of its unfinished word, of that with the word
before it, and so on. N is the room for bans.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from unicap.model.search.rows import Rows, of_parents
from unicap.model.search.script import Span, Table
from unicap.model.text.tokenizer import END, WORD_END, Tokenizer

_BASE, _PRIME = 1_000_003, 2**31 - 1  # Their product fits 64 bits with room to spare.
_NO_HASH = -1


def phrase_bans(phrases: Iterable[str], tokenizer: Tokenizer) -> Table:
    columns = {
        (*_context(letters[:cut]), token)
        for letters in (_letters(tokenizer.encode(phrase), tokenizer) for phrase in phrases)
        for cut in range(len(letters))
        if (token := tokenizer.piece_id(letters[cut:].replace(" ", WORD_END))) not in (None, END)
    }
    return _table(columns)


def beginning_bans(words: Iterable[str], tokenizer: Tokenizer) -> Table:
    """Pieces that begin one of `words`. Barred only at its end, a word is misspelt: "zezebras", "giraff"."""
    pieces = {word[:end] for word in words for end in range(1, len(word) + 1)}
    return _table(
        {(*_context(""), token) for token in map(tokenizer.piece_id, pieces) if token not in (None, END)}
    )


def span_bans(phrases: Iterable[str], spans: Sequence[Span], tokenizer: Tokenizer) -> Table:
    """A span cannot be left once begun, so it may not begin where it would complete a phrase."""
    spelt = [_letters(span.tokens, tokenizer) for span in spans]
    columns = {
        (*_context(letters[:cut]), place)
        for letters in (_letters(tokenizer.encode(phrase), tokenizer) for phrase in phrases)
        for cut in range(1, len(letters))
        for place, own in enumerate(spelt)
        if letters[cut - 1] == " " and own.startswith(letters[cut:])
    }
    return _table(columns)


class Spelling:
    """What each token does to a hash: it multiplies it, adds to it, and may end a word."""

    def __init__(self, tokenizer: Tokenizer, device: torch.device) -> None:
        pieces = [piece.replace(WORD_END, " ") for piece in tokenizer.pieces]
        steps = [(pow(_BASE, len(piece), _PRIME), _hash(piece)) for piece in pieces]
        self.factors, self.terms = torch.tensor(steps, device=device).T
        self.ends_word = torch.tensor([piece.endswith(" ") for piece in pieces], device=device)


class Contexts(Rows):
    per_image = "_hashes"

    def __init__(self, spelling: Spelling, images: int, beams: int, steps: int) -> None:
        self._spelling = spelling
        self._hashes = spelling.terms.new_zeros(images, beams, steps)

    def start(self) -> None:
        self._hashes.fill_(1)[..., 0] = 0  # No context has a letter of value 1.

    def met(self, bans: Tensor) -> Tensor:
        """[B, K, N]: which of the bans [B, 3, N] have their context at the end of each beam."""
        depths = bans[:, None, 0].expand(-1, self._hashes.shape[1], -1)
        return torch.eq(self._hashes.gather(2, depths), bans[:, None, 1])

    def advance(self, parents: Tensor, tokens: Tensor) -> None:
        spelling, tokens = self._spelling, tokens[..., None]
        hashes = (
            of_parents(self._hashes, parents) * spelling.factors[tokens] + spelling.terms[tokens]
        ) % _PRIME
        self._hashes.copy_(torch.where(spelling.ends_word[tokens], F.pad(hashes[..., :-1], (1, 0)), hashes))


def fill_bans(buffer: Tensor, tables: Sequence[Table], targets: int, steps: int) -> None:
    """Into [B, 3, N]. The spare columns match nothing, and spread over the `targets` so as not to contend."""
    buffer[:, 0], buffer[:, 1] = 0, _NO_HASH
    buffer[:, 2] = torch.arange(buffer.shape[2], device=buffer.device) % targets
    rows: dict[int, list[int]] = {}
    for row, table in enumerate(tables):
        if table.size:
            rows.setdefault(id(table), []).append(row)  # Requests with the same options share a table.
    for alike in rows.values():
        table = tables[alike[0]]
        table = table[:, table[0] < steps]
        buffer[alike, :, : table.shape[1]] = torch.from_numpy(table).to(buffer.device)


def _letters(tokens: Sequence[int], tokenizer: Tokenizer) -> str:
    """With a space after each word. No piece holds a space of its own."""
    return "".join(tokenizer.pieces[token] for token in tokens).replace(WORD_END, " ")


def _context(letters: str) -> tuple[int, int]:
    return letters.count(" "), _hash(letters)


def _hash(letters: str) -> int:
    value = 0
    for letter in letters:
        value = (value * _BASE + ord(letter)) % _PRIME
    return value


def _table(columns: Iterable[tuple[int, int, int | None]]) -> Table:
    return np.array(list(columns), np.int64).reshape(-1, 3).T
