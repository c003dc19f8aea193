"""How a learned style writes what the decoder's lower-cased words cannot show.

A style that copies print, as product titles do, is trained with a mark in place of each name and code. So the
decoder learns where they go but never what they are, and only the picture's own text can fill them in.
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Literal

from pydantic import BaseModel

from unicap.model.contract.reply import TextLine
from unicap.model.text.sentences import Case

NAME_MARK, CODE_MARK = "^", "~"

Place = Literal["tallest", "topmost"]

_ALIKE = 0.8  # Of a name and its print, as difflib measures it. A logo is often misread by a letter.
_EXACT = 1.0
_SURE = 0.9  # The least confidence in a line that is copied with nothing to check it against.
_LONGEST = 64  # As a keyword.
_MOST_WORDS = 3  # In a name.


class StyleWriting(BaseModel, frozen=True):
    case: Case = "sentence"
    final_stop: bool = True
    spellings: dict[str, str] = {}  # From the decoder's words to the way that the captions wrote them.
    copies_print: bool = False  # Its captions hold a name that is printed in the picture, such as a brand.
    names: tuple[str, ...] = ()  # Those that it has met.
    name_place: Place | None = None  # The line that holds a new name, if one rule usually found it.
    capitals_lowered: bool = False  # The captions wrote "Acme" for the print "ACME".
    common_words: tuple[str, ...] = ()  # The captions' other words, as `letters`. They are not names.
    code_shapes: tuple[str, ...] = ()  # Of the printed codes that the captions copied.
    writes_numbers: bool = True  # Besides those that it copies.

    def printed(self, lines: Sequence[TextLine]) -> tuple[str, ...]:
        """What a caption in this style copies from the picture's text: a name and a code, if it has them."""
        if not self.copies_print:
            return ()
        lines = sorted(lines, key=lambda line: line.box[1] - line.box[3])
        words = (word for line in lines if line.confidence >= _SURE for word in bare_words(line.text))
        code = next((word for word in words if shape(word) in self.code_shapes), None)
        # A name that is clearly read is trusted over one that it only resembles: Nortek is not Dortek.
        name = find_name(self.names, lines, _EXACT) or self.new_name(lines) or find_name(self.names, lines)
        return tuple(text for text in (name, code) if text and len(text) <= _LONGEST and "," not in text)

    def new_name(self, lines: Sequence[TextLine]) -> str | None:
        common = set(self.common_words)

        def name_in(line: TextLine) -> str:
            words = bare_words(line.text)
            return " ".join(word for word in words if letters(word) not in common and not self._is_code(word))

        if self.name_place is None or not (lines := [one for one in lines if name_in(one)[1:]]):
            return None
        line = min(lines, key=lambda one: one.box[1] - (one.box[3] if self.name_place == "tallest" else 0))
        name = name_in(line)
        if line.confidence < _SURE or len(name.split()) > _MOST_WORDS or not any(map(str.isalpha, name)):
            return None
        return name.title() if self.capitals_lowered and name.isupper() else name

    def marks(self, keywords: Sequence[str]) -> tuple[tuple[str, str], ...]:
        """The keyword that takes each mark's place, or "" if none does."""
        if not self.copies_print:
            return ()
        name = next((word for word in keywords if not self._is_code(word)), "")
        return (name, NAME_MARK), (next(filter(self._is_code, keywords), ""), CODE_MARK)

    def _is_code(self, word: str) -> bool:
        return shape(word) in self.code_shapes and word not in self.names


def find_name(names: Sequence[str], lines: Sequence[TextLine], least: float = _ALIKE) -> str | None:
    """The name that is printed most exactly, and of equals the first in `lines`. It may run over lines."""
    words = [letters(word) for line in lines for word in line.text.split()]
    runs = [
        "".join(words[at : at + count]) for at in range(len(words)) for count in range(1, _MOST_WORDS + 1)
    ]
    best, found = (least, -len(runs)), None
    for name in names:
        own = letters(name)
        if len(name.split()) > 1 and all(letters(word) in words for word in name.split()):
            return name
        matcher = SequenceMatcher(b=own)
        for place, run in enumerate(runs):
            matcher.set_seq1(run)
            if own and matcher.real_quick_ratio() >= best[0] and (fit := (matcher.ratio(), -place)) > best:
                best, found = fit, name
    return found


def bare_words(text: str) -> list[str]:
    """Without the punctuation and trademark signs around them."""
    return [bare for word in text.split() if (bare := word.strip(',.;:"()®™'))]


def letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def shape(word: str) -> str:
    """Letters become A and digits 9: that of XR-200 is A-9."""
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "A", word))
