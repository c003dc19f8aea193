"""CLIP's lower-cased byte-pair encoding, over all its pieces or a trimmed set of them."""

import gzip
import importlib.util
import itertools
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

END = 0  # Ends a caption and pads a prompt.
WORD_END = "</w>"

_END_PIECE = "<end>"
_MERGES = 49_152 - 256 - 2
_WORD = r"'(?:s|t|re|ve|m|ll|d)|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+"

# The encoding writes each byte as a printable character.
_PRINTABLE = (*range(33, 127), *range(161, 173), *range(174, 256))
_OTHERS = tuple(byte for byte in range(256) if byte not in _PRINTABLE)
_LETTERS = {byte: chr(byte) for byte in _PRINTABLE} | {b: chr(256 + i) for i, b in enumerate(_OTHERS)}
_BYTES = {letter: byte for byte, letter in _LETTERS.items()}
_ALPHABET = (*_BYTES, *(letter + WORD_END for letter in _BYTES))


def split_words(text: str) -> list[str]:
    """As the encoding sees them: in lower case, with each digit and each run of marks a word."""
    words: list[str] = _word().findall(unicodedata.normalize("NFC", text).lower())
    return words


class Tokenizer:
    """A piece that was trimmed away is spelt with the pieces that it was merged from, so any text fits."""

    def __init__(self, pieces: Sequence[str] | None = None) -> None:
        merges = _read_merges()
        self._ranks = {pair: rank for rank, pair in enumerate(merges)}
        self._parts = {left + right: (left, right) for left, right in merges}
        self.pieces = (_END_PIECE, *_ALPHABET, *self._parts) if pieces is None else tuple(pieces)
        self._ids = {piece: index for index, piece in enumerate(self.pieces)}
        self._written = ("", *self.pieces[1:])  # END, which is first, writes nothing.
        self._spell = lru_cache(maxsize=50_000)(self._spell_word)

    def __len__(self) -> int:
        return len(self.pieces)

    def encode(self, text: str) -> list[int]:
        return [token for word in split_words(text) for token in self._spell(word)]

    def decode(self, tokens: Iterable[int]) -> str:
        """Words and marks with a space between each; `model.text.sentences` makes prose of them."""
        letters = "".join(map(self._written.__getitem__, tokens))
        return " ".join(filter(None, map(_read_word, letters.split(WORD_END))))

    def ends_word(self, token: int) -> bool:
        return self.pieces[token].endswith(WORD_END)

    def whole_word(self, word: str) -> int | None:
        """The token that spells all of an ASCII word, if there is one."""
        return self._ids.get(word + WORD_END)

    def piece_id(self, piece: str) -> int | None:
        return self._ids.get(piece)

    def trimmed(self, texts: Iterable[str], size: int) -> "Tokenizer":
        """The single bytes, and as many of the commonest pieces of `texts` as fit in `size`."""
        counts = Counter(self.pieces[token] for text in texts for token in self.encode(text))
        merged = [piece for piece, _ in counts.most_common() if piece in self._parts]
        return Tokenizer([_END_PIECE, *_ALPHABET, *merged[: max(0, size - 1 - len(_ALPHABET))]])

    def _spell_word(self, word: str) -> tuple[int, ...]:
        pieces = [_LETTERS[byte] for byte in word.encode(errors="replace")]
        pieces[-1] += WORD_END
        while ranked := [
            (self._ranks[pair], at)
            for at, pair in enumerate(itertools.pairwise(pieces))
            if pair in self._ranks
        ]:
            _, at = min(ranked)
            pieces[at : at + 2] = [pieces[at] + pieces[at + 1]]
        return tuple(token for piece in pieces for token in self._kept(piece))

    def _kept(self, piece: str) -> list[int]:
        if piece in self._ids:
            return [self._ids[piece]]
        return [token for part in self._parts[piece] for token in self._kept(part)]


@lru_cache(maxsize=50_000)
def _read_word(letters: str) -> str:
    """Empty for a sampled run of pieces that is no word: broken UTF-8, or letters mixed with marks."""
    text = bytes(_BYTES[letter] for letter in letters).decode(errors="replace")
    return text if _word().fullmatch(text) and text.isprintable() and "\ufffd" not in text else ""


@cache
def _word() -> Any:
    import regex  # Here, so that the network and the search can be imported with torch alone.

    return regex.compile(_WORD)


def _read_merges() -> list[tuple[str, str]]:
    # Importing open_clip takes seconds that a warm start cannot spare, so only its file is read.
    package = importlib.util.find_spec("open_clip")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("open_clip_torch is not installed; it holds CLIP's vocabulary")
    text = gzip.decompress(Path(package.origin).with_name("bpe_simple_vocab_16e6.txt.gz").read_bytes())
    lines = text.decode().split("\n", _MERGES + 1)[1 : _MERGES + 1]
    return [(left, right) for left, right in map(str.split, lines)]
