"""Mushrooms, berries, nuts, wild plants, snakes and pills go by their everyday parent.

One of them can pass for another in a photo, and a wrong name can do harm. The caller or a label may name one.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from unicap.model.contract.guesses import Guess
from unicap.model.contract.options import Options
from unicap.model.contract.reply import Alternative, Keyword
from unicap.model.text.avoiding import is_avoided
from unicap.model.text.context import told_stems
from unicap.model.text.english import indefinite, plural
from unicap.model.text.noun_phrases import LINKS, stems
from unicap.model.text.sentences import FUNCTION_WORDS

# Before another noun, the word only describes it: "a chestnut horse", "a blueberry muffin".
_AFTER_A_NOUN = re.compile(
    rf"$|[.,;!?]| (?:\w+ing|{'|'.join(filter(str.isalpha, FUNCTION_WORDS | LINKS))})\b"
)
_WORD = re.compile(r"[A-Za-z][\w'-]*")
_LONGEST = 4  # Words.


def told_by(options: Options) -> frozenset[str]:
    own = " ".join((options.prefix or "", *options.keyword))
    return told_stems(options.context or "").union(stems(own)) if own or options.context else frozenset()


class Lookalikes:
    """`told` is always the stems of the words that the caller or the picture's text gives."""

    def __init__(self, parents: Mapping[str, str]) -> None:
        self._parents = {form: parent for word, parent in parents.items() for form in (word, plural(word))}
        self._singular = frozenset(parents)
        self._endings = frozenset(_WORD.findall(form)[-1] for form in self._parents)

    def is_among(self, words: Sequence[str]) -> bool:
        return not self._parents.keys().isdisjoint(map(str.lower, words))

    def keywords(self, keywords: Sequence[Keyword], told: frozenset[str]) -> list[Keyword]:
        found: dict[str, Keyword] = {}
        for one in keywords:
            word = self._parent(one.word, told) or one.word
            # Told to write "plant", the decoder would not write "flower".
            found.setdefault(
                word, Keyword(word, one.score) if word == "plant" else type(one)(word, one.score)
            )
        return list(found.values())

    def beams(self, beams: Sequence[Alternative], options: Options) -> Sequence[Alternative]:
        """The decoder knows a few berries and nuts without a keyword."""
        reworded = (replace(one, caption=self.text(one.caption, told_by(options))) for one in beams)
        return [one for one in reworded if not is_avoided(one.caption, options.avoid)] or beams

    def guesses(self, guesses: Sequence[Guess], told: frozenset[str]) -> tuple[Guess, ...]:
        found: dict[str, Guess] = {}
        for one in guesses:
            phrase = self.text(one.phrase, told)
            found.setdefault(phrase, one if phrase == one.phrase else replace(one, phrase=phrase))
        return tuple(found.values())

    def text(self, text: str, told: frozenset[str]) -> str:
        """For "A bowl of blueberries on a table.", it is "A bowl of berries on a table."."""
        if self._endings.isdisjoint(_WORD.findall(text.lower())):
            return text
        words = list(_WORD.finditer(text))
        for end in range(len(words), 0, -1):
            for first in words[max(0, end - _LONGEST) : end]:
                before, after = text[: first.start()], text[words[end - 1].end() :]
                parent = self._parent(text[first.start() : words[end - 1].end()], told)
                if parent and _AFTER_A_NOUN.match(after):
                    before, counted = re.subn(r"(?i)\ban? $", "", before)
                    written = self.text(before, told) + (indefinite(parent) if counted else parent) + after
                    return written[0].upper() + written[1:] if text[0].isupper() else written
        return text

    def _parent(self, word: str, told: frozenset[str]) -> str:
        parent = self._parents.get(word.lower(), "")
        if not parent or told.issuperset(stems(word)):
            return ""
        return parent if word.lower() in self._singular else plural(parent)
