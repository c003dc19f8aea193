"""Which of a picture's lines are secret, by what they say and by what stands beside them."""

import re
from collections.abc import Iterator, Sequence

from unicap.model.contract.reply import TextLine
from unicap.model.text.secrets import holds_secret, is_address, is_recovery_word, may_be_value, names_secret
from unicap.model.text.sentences import FUNCTION_WORDS

_REACH = 4  # In heights of a line: how far below a label its value may stand.
_RECOVERY_WORDS = 8  # A wallet has 12 or 24, and the reader may not get to them all.
_MOSTLY = 0.6  # A word cloud has such words too, among many others.


def without_secrets(lines: Sequence[TextLine]) -> tuple[TextLine, ...]:
    """The lines that may be quoted."""
    secret = {line for line in lines if holds_secret(line.text)}
    labels = [line for line in lines if names_secret(line.text) or is_address(line.text)]
    if labels:
        secret.update(line for line in lines if may_be_value(line.text))
    for label in labels:
        secret.update(_values(label, lines))
    secret.update(_wallet(lines, announced=bool(labels)))
    return tuple(line for line in lines if line not in secret)


def _values(label: TextLine, lines: Sequence[TextLine]) -> Iterator[TextLine]:
    """The next text in the label's row, and those in its column down to the first sentence or label."""
    left, top, right, bottom = label.box
    row = [one for one in lines if one.box[0] > left and one.box[1] < (top + bottom) / 2 < one.box[3]]
    yield from filter(_is_bare, sorted(row, key=lambda one: one.box[0])[:1])
    reached = bottom
    for line in sorted(lines, key=lambda one: one.box[1]):
        x0, y0, x1, y1 = line.box
        if (y0 + y1) / 2 > bottom and ((x0 < right and x1 > left) or abs(x0 + x1 - 1) < 0.1):
            if y0 - reached > _REACH * max(bottom - top, y1 - y0) or not _is_bare(line):
                return
            reached = y1
            yield line


def _is_bare(line: TextLine) -> bool:
    """Neither a sentence nor another label."""
    words = line.text.lower().split()
    return not (words[1:] and FUNCTION_WORDS.intersection(words)) and not line.text.endswith(":")


def _wallet(lines: Sequence[TextLine], announced: bool) -> list[TextLine]:
    """The lines of a wallet's recovery words. Menus have such words too, with capitals and no numbers."""
    any_case = announced or sum(line.text.rstrip(".").isdigit() for line in lines) >= _RECOVERY_WORDS
    plain = (line for line in lines if any_case or line.text.islower() or line.text[0].isdigit())
    marks = {line: list(map(is_recovery_word, re.findall(r"[^\W\d]+", line.text))) for line in plain}
    found = [line for line, own in marks.items() if own and sum(own) >= _MOSTLY * len(own)]
    count, words = sum(sum(marks[line]) for line in found), sum(map(len, marks.values()))
    is_wallet = count >= _RECOVERY_WORDS and (announced or count >= _MOSTLY * words)
    # A lone word that is not listed has been misread.
    return (
        [line for line, own in marks.items() if line in found or (len(own) == 1 and line.text.islower())]
        if is_wallet
        else []
    )
