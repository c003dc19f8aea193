"""An SVG holds its texts as strings. The reader tells which can be seen, and the file how they are spelt."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher, get_close_matches

from unicap.model.contract.reply import TextLine

_LEAST_LIKENESS = 0.7
_MOST_LETTERS_APART = 2  # Any more, and the line is cut off, is several texts, or is not that string.
_LIKE_A_LETTER = re.compile(r"(?<=[a-z])[01](?=[a-z])")  # Inside a word, it is no number.


def as_written(lines: Sequence[TextLine], written: Sequence[str]) -> tuple[TextLine, ...]:
    """Each string stands for one line at most, so a word drawn as outlines is not taken for one beside it."""
    unread = Counter(written) - Counter(line.text for line in lines)
    every_letter = "".join(written).replace(" ", "")

    def spelt(line: TextLine) -> TextLine:
        if line.text in written:
            return replace(line, confidence=1.0, doubt=0.0)
        if line.text.replace(" ", "") in every_letter:  # It is right, and only broken or spaced otherwise.
            return line
        near = [text for text in +unread if abs(len(text) - len(line.text)) <= _MOST_LETTERS_APART]
        closest = get_close_matches(line.text, near, 1, _LEAST_LIKENESS)
        if not (closest and _is_misreading(line.text, closest[0])):
            return line
        unread[closest[0]] -= 1
        return replace(line, text=closest[0], confidence=1.0, doubt=0.0)

    return tuple(map(spelt, lines))


def _is_misreading(read: str, written: str) -> bool:
    """A hidden layer may hold an earlier draft of the line, with another word or another number."""
    edits = SequenceMatcher(None, read, written, autojunk=False).get_opcodes()
    letters = sum(max(b - a, d - c) for kind, a, b, c, d in edits if kind != "equal")
    ours, theirs = (re.findall(r"\d+", _LIKE_A_LETTER.sub("", text)) for text in (read, written))
    return letters <= _MOST_LETTERS_APART and (ours == theirs or not (ours and theirs))
