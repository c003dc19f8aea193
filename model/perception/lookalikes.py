"""Mushrooms, berries, nuts, wild plants, snakes and pills go by their everyday parent.

One of them can pass for another in a photo, and a wrong name can do harm. The caller or a label may name one.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from unicap.model.contract.guesses import Guess
from unicap.model.contract.reply import Keyword
from unicap.model.text.english import indefinite, plural
from unicap.model.text.noun_phrases import LINKS, stems
from unicap.model.text.sentences import FUNCTION_WORDS

# Before another noun, the word only describes it: "a chestnut horse", "a blueberry muffin".
_AFTER_A_NOUN = re.compile(
    rf"$|[.,;!?]| (?:\w+ing|{'|'.join(filter(str.isalpha, FUNCTION_WORDS | LINKS))})\b"
)
_WORD = re.compile(r"[A-Za-z][\w'-]*")
_LONGEST = 4  # Words.


class Lookalikes:
    """`told` is always the stems of the words that the caller or the picture's text gives."""

    def __init__(self, parents: Mapping[str, str]) -> None:
        self._parents = {form: parent for word, parent in parents.items() for form in (word, plural(word))}
        self._singular = frozenset(parents)

    def keywords(self, keywords: Sequence[Keyword], told: frozenset[str]) -> list[Keyword]:
        found: dict[str, Keyword] = {}
        for one in keywords:
            word = self._parent(one.word, told) or one.word
            # Told to write "plant", the decoder would not write "flower".
            found.setdefault(word, Keyword(word, one.score) if word == "plant" else replace(one, word=word))
        return list(found.values())

    def guesses(self, guesses: Sequence[Guess], told: frozenset[str]) -> tuple[Guess, ...]:
        found: dict[str, Guess] = {}
        for one in guesses:
            phrase = self.text(one.phrase, told)
            found.setdefault(phrase, replace(one, phrase=phrase))
        return tuple(found.values())

    def text(self, text: str, told: frozenset[str]) -> str:
        """For "A bowl of blueberries on a table.", it is "A bowl of berries on a table."."""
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
