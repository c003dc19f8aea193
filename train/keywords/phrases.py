"""Finding a dictionary's entries in captions."""

from collections.abc import Sequence
from typing import NamedTuple

import regex

_WORD = regex.compile(r"\p{L}+(?:-\p{L}+)*|\p{N}+|\S")
_LONGEST = 3


class Mention(NamedTuple):
    entry: int  # Its place in the dictionary.
    start: int
    end: int
    following: str  # The next word or mark.
    plural: bool


class Phrases:
    def __init__(self, words: Sequence[str]) -> None:
        self._entries = {word: index for index, word in enumerate(words)}

    def find(self, caption: str) -> list[Mention]:
        """From the left, the longest first: "hot dog" is not also "dog". `caption` is in lower case."""
        matches = list(_WORD.finditer(caption))
        words, found, at = [*(match[0] for match in matches), ""], [], 0
        while at < len(matches):
            for end in range(min(at + _LONGEST, len(matches)), at, -1):
                phrase = " ".join(words[at:end])
                entry = self._entries.get(phrase)
                plural = entry is None
                if plural and phrase.endswith("s"):
                    entry = self._entries.get(phrase[:-1])
                if entry is not None:
                    found.append(
                        Mention(entry, matches[at].start(), matches[end - 1].end(), words[end], plural)
                    )
                    break
            at = end
        return found
