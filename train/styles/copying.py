"""Whether and where a style's captions copy the text in their pictures, as product titles copy a brand."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import get_args

from unicap.model.contract.reply import TextLine
from unicap.model.text.sentences import FUNCTION_WORDS
from unicap.model.text.style_writing import (
    CODE_MARK,
    NAME_MARK,
    Place,
    StyleWriting,
    bare_words,
    find_name,
    letters,
    shape,
)

_LEAST_SHARE = 0.25  # Of the pictures, for a place in the captions to count as copied.
_LEAST_RIGHT = 0.8  # Of the new names that a rule finds, for the rule to be used.
_RARE_WORD = 2  # The weight of a printed word that the decoder does not know, beside an everyday one's 1.
_FEWEST_USES = 3  # Of a quantity, for the decoder to learn it.
_MANY_CODES = 20
_MOST_WORDS = 3
_SEPARATORS = ("by", "from", "-", "|", "\u2013", "\u2014")
_QUANTITY = re.compile(r"\d{1,4}(?:[.,/]\d+)?-?(?:[^\W\d]+|[%\"'])?")

Slot = int | str  # A word's place in a caption, or the word before it.


@dataclass(frozen=True)
class Reading:
    caption: str
    lines: tuple[TextLine, ...]

    def shows(self, word: str) -> bool:
        plain = letters(word)
        return len(plain) > 1 and plain not in FUNCTION_WORDS and find_name([word], self.lines) is not None


class Copying:
    """Learned from some captions with their pictures' text, and from all the `captions`."""

    def __init__(
        self, readings: Sequence[Reading], captions: Sequence[str], everyday: Callable[[str], bool]
    ) -> None:
        self._readings, self._captions, self._everyday = readings, captions, everyday
        self._uses = Counter(word for caption in captions for word in set(bare_words(caption)))
        self._slot = self._find_slot()
        self._names = self._find_names()
        codes = [
            word for one in readings for word in bare_words(one.caption) if self._is_printed_code(word, one)
        ]
        models = [code for code in codes if not _QUANTITY.fullmatch(code)]
        self._shapes = (
            {shape(code) for code in models or codes} if self.copies and len(codes) >= _FEWEST_USES else set()
        )

    @property
    def copies(self) -> bool:
        return self._slot is not None

    @property
    def has_model_numbers(self) -> bool:
        """So many that the decoder could only make them up."""
        return sum(_has_digit(word) and not _QUANTITY.fullmatch(word) for word in self._uses) >= _MANY_CODES

    def marked(self, caption: str) -> str:
        """What the decoder trains on: marks for the name and the code, and no number that it would invent."""
        words = caption.split()
        if (at := _place(words, self._slot)) is not None and (name := self._names.get(_bare(words[at]))):
            end = (
                at + len(name.split())
                if bare_words(" ".join(words[at:]))[: len(name.split())] == name.split()
                else at + 1
            )
            words[at:end] = [NAME_MARK + _closing(words[end - 1])]
        kept: list[str] = []
        for word in words:
            bare = _bare(word)
            if shape(bare) in self._shapes and not any(CODE_MARK in one for one in kept):
                kept.append(CODE_MARK + _closing(word))
            elif not _has_digit(bare) or (_QUANTITY.fullmatch(bare) and self._uses[bare] >= _FEWEST_USES):
                kept.append(word)
        return " ".join(kept)

    def added_to(self, writing: StyleWriting) -> StyleWriting:
        marked = [self.marked(caption) for caption in self._captions]
        printed = [
            (word, name)
            for one in self._readings
            for name in self._name_of(one).split()
            for line in one.lines
            for word in bare_words(line.text)
            if word.isupper() and letters(word) == letters(name)
        ]
        writing = writing.model_copy(
            update={
                "copies_print": True,
                "names": tuple(sorted(self._names.values())),
                "capitals_lowered": 2 * sum(word != name for word, name in printed) > len(printed),
                "common_words": tuple(sorted({letters(word) for one in marked for word in one.split()})),
                "code_shapes": tuple(sorted(self._shapes)),
                "writes_numbers": any(map(_has_digit, marked)),
            }
        )
        rules = [writing.model_copy(update={"name_place": place}) for place in get_args(Place)]
        best = max(rules, key=self._rightness)
        return best if self._rightness(best) >= _LEAST_RIGHT else writing

    def _find_slot(self) -> Slot | None:
        """Where the captions most often have a word that is printed. Of equals, the first."""
        weights: dict[Slot, list[int]] = {slot: [] for slot in (0, *_SEPARATORS, 1, 2, -1)}
        for one in self._readings:
            words = one.caption.split()
            for slot, found in weights.items():
                word = "" if (at := _place(words, slot)) is None else _bare(words[at])
                if word[:1].isalpha() and not _has_digit(word) and one.shows(word):
                    found.append(1 if self._everyday(word) else _RARE_WORD)
        slot = max(weights, key=lambda slot: sum(weights[slot]))
        return slot if len(weights[slot]) >= max(_FEWEST_USES, _LEAST_SHARE * len(self._readings)) else None

    def _find_names(self) -> dict[str, str]:
        """By their first words. A name goes on while its words are printed and occur with no other name."""
        starts = [
            words[at:]
            for words in map(str.split, self._captions)
            if (at := _place(words, self._slot)) is not None
        ]
        pairs: dict[str, Counter[str]] = defaultdict(Counter)
        for first, *rest in starts:
            pairs[_bare(first)].update(map(_bare, rest[: _MOST_WORDS - 1]))
        names = {
            first: first for first in pairs if any(map(str.isalpha, first)) and not self._everyday(first)
        }
        for one in self._readings:
            words = one.caption.split()
            if (at := _place(words, self._slot)) is None or not one.shows(first := _bare(words[at])):
                continue
            name = [first]
            for word in map(_bare, words[at + 1 : at + _MOST_WORDS]):
                alone = self._uses[word] == pairs[first][word] == self._uses[first]
                if _has_digit(word) or not (alone and (word == "&" or one.shows(word))):
                    break
                name.append(word)
            names[first] = max(names.get(first, ""), " ".join(name).removesuffix(" &"), key=len)
        return names

    def _name_of(self, reading: Reading) -> str:
        words = reading.caption.split()
        return "" if (at := _place(words, self._slot)) is None else self._names.get(_bare(words[at]), "")

    def _rightness(self, writing: StyleWriting) -> float:
        found = [(new, self._name_of(one)) for one in self._readings if (new := writing.new_name(one.lines))]
        return sum(letters(new) == letters(name) for new, name in found) / max(_FEWEST_USES, len(found))

    @staticmethod
    def _is_printed_code(word: str, reading: Reading) -> bool:
        printed = (letters(one) for line in reading.lines for one in line.text.split())
        return _has_digit(word) and len(word) > 1 and letters(word) in printed


def _place(words: Sequence[str], slot: Slot | None) -> int | None:
    if isinstance(slot, str):
        return words.index(slot) + 1 if slot in words[:-1] else None
    return slot % len(words) if slot is not None and -len(words) <= slot < len(words) else None


def _bare(word: str) -> str:
    return "".join(bare_words(word))


def _closing(word: str) -> str:
    """The punctuation after it, apart, or the tokenizer would join it to a mark."""
    return f" {word[-1]}" if word[-1] in ",.;:" else ""


def _has_digit(word: str) -> bool:
    return any(map(str.isdigit, word))
