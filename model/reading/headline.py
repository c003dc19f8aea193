"""Which of a picture's lines a person would quote, judged by size and place."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

import regex

from model.api.reply import TextLine
from model.regions import Box, union

_SURE = 0.88  # A line that was read with less confidence is never quoted.
_SURE_OF_LABEL = 0.96
_LONGEST_HEADLINE, _LONGEST_LABEL = 130, 32  # Characters.
_FEW_LINES, _MOST_JOINED = 6, 4
_STANDS_OUT = 1.3  # Times the size of the other text.
_WORD = regex.compile(r"\p{L}[\p{L}\p{N}']{2}|[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]{2}")
_WORD_START = regex.compile(r"\p{L}+")
_CLEAN = regex.compile(r"[\p{L}\p{N}]{2}[\p{L}\p{N} '’&/_().,:?!-]*")  # noqa: RUF001
_ADDRESS = regex.compile(r"(?i)https?:|www\.|©|@|\.(com|org|net)\b|\d\.\d+\.\d+\.\d")
# An icon before a label is read as a symbol or as one Chinese character.
_ICON = regex.compile(r"^[\p{Han}\p{So}\p{No}\p{Sm}] ?(?=\p{Latin})")
_CODE = regex.compile(r"[_={}<>\[\]\\]|\w\(|\.[a-z]{2,5}\b|\S{28}|,$")
_BULLET = regex.compile(r"^[•·▪►→*-]\s*")


@dataclass(frozen=True)
class Headline:
    text: str
    box: Box
    confidence: float
    stands_out: bool  # If not, it is only the likeliest line, and no title.
    on_top: bool  # Nothing of its size is above or beside it.
    lead: float  # Its size over that of the other text.

    @property
    def is_prose(self) -> bool:
        return not _CODE.search(self.text)


def headline(lines: Sequence[TextLine], on_page: bool = True) -> Headline | None:
    """On a page a high line counts for more. A sign or a package mixes sizes within one phrase."""
    found = [one for one in blocks(lines, on_page) if _quotable(one) and len(one.text) <= _LONGEST_HEADLINE]
    if on_page:  # A row of like texts is a menu or a table's head.
        found = [block for block in found if sum(_is_peer(block, other) for other in found) < 3] or found
    if not found:
        return None

    def weight(block: TextLine) -> float:
        place = 1 - 0.55 * block.box[1] ** 0.7 if on_page else 1
        opening = 0.75 if on_page and block.text.islower() else 1
        prose = 0.6 if _CODE.search(block.text) else 1
        return float(block.size * place * opening * prose * min(len(block.text), 24) ** 0.26)

    best = max(found, key=weight)
    others = [line for line in lines if line.size and line.text not in best.text and _WORD.search(line.text)]
    lead = best.size / statistics.median(line.size for line in others) if others else _STANDS_OUT
    # A chart's title is often no larger than its labels, but has the top of the picture to itself.
    on_top = all(line.box[1] > best.box[1] for line in others if line.size > 0.8 * best.size)
    alone = on_top and best.box[1] < 0.15 and not any(_is_peer(best, line) for line in others)
    odd = sum(block.text == best.text for block in found) > 1 or _CODE.search(best.text)
    needed = 1.0 if alone else _STANDS_OUT + 0.5 * best.text.islower()
    return Headline(
        best.text, best.box, best.confidence, lead >= needed and best.box[1] < 0.6 and not odd, alone, lead
    )


def labels(lines: Sequence[TextLine], count: int) -> list[str]:
    """The largest short texts that were read beyond doubt, from the top down."""
    clear = [
        line
        for line in lines
        if line.confidence >= _SURE_OF_LABEL
        and len(line.text) <= _LONGEST_LABEL
        and _CLEAN.fullmatch(line.text)
        and _WORD.search(line.text)
        and not (_ADDRESS.search(line.text) or line.text.endswith(("..", ",")))
    ]
    usual = statistics.median(line.size for line in clear) if clear else 0

    def weight(line: TextLine) -> float:
        """Vertical text has no size, and is an axis's label."""
        plain = (1.2 if line.text[0].isupper() else 1) * (0.7 if _CODE.search(line.text) else 1)
        return float((line.size or 1.2 * usual) * plain * min(len(line.text), 14) ** 0.3)

    chosen: list[str] = []
    for line in sorted(clear, key=weight, reverse=True):
        words = set(_WORD_START.findall(line.text.lower()))
        if not any(words <= set(_WORD_START.findall(other.lower())) for other in chosen):
            chosen.append(line.text)
    return list(dict.fromkeys(line.text for line in clear if line.text in chosen[:count]))


def _is_peer(line: TextLine, other: TextLine) -> bool:
    middle = (line.box[1] + line.box[3]) / 2
    return other.box[1] < middle < other.box[3] and 0.75 < other.size / line.size < 1.33


def _quotable(line: TextLine) -> bool:
    letters = sum(character.isalpha() for character in line.text)
    wordy = _WORD.search(line.text) and 2.5 * letters >= len(line.text)
    framed = any(line.text.count(one) != line.text.count(other) for one, other in ("[]", "{}"))  # A border.
    return bool(line.size and line.confidence >= _SURE and wordy and not (framed or _ADDRESS.search(line.text)))


def blocks(lines: Sequence[TextLine], on_page: bool = True, all_sizes: bool = False) -> list[TextLine]:
    """Words that stand side by side are joined first, and then lines that carry one another on.

    Small text on a crowded page is mostly menus and lists, which stay apart unless `all_sizes`.
    """
    words = [replace(line, text=text) for line in lines if len(text := _ICON.sub("", line.text)) > 1]
    crowded = on_page and not all_sizes and len(words) > _FEW_LINES
    least = 1.2 * statistics.median(line.size for line in words) if crowded else 0
    rows = _joined(sorted(words, key=lambda line: line.box[0]), True, 0.6, least)
    return _joined(sorted(rows, key=lambda line: line.box[1]), False, 0.75 if on_page else 0.5, least)


def _joined(lines: Sequence[TextLine], beside: bool, likeness: float, least: float) -> list[TextLine]:
    """Lines join if the smaller is at least `likeness` of the larger, and at least `least`."""
    groups: list[list[TextLine]] = []
    for line in lines:
        alike = (
            one
            for one in reversed(groups)
            if min(one[-1].size, line.size) > max(least, likeness * max(one[-1].size, line.size))
        )
        group = next(
            (one for one in alike if len(one) < _MOST_JOINED and _continues(one[-1], line, beside)), None
        )
        if group is None or line.text == group[-1].text:
            groups.append([line])
        else:
            group.append(line)
    return [
        TextLine(
            " ".join(line.text for line in group),
            union([line.box for line in group]),
            min(line.confidence for line in group),
            statistics.mean(line.size for line in group),
        )
        for group in groups
    ]


def _continues(first: TextLine, second: TextLine, beside: bool) -> bool:
    (left, top, right, bottom), (x0, y0, x1, y1) = first.box, second.box
    if min(first.confidence, second.confidence) < _SURE:
        return False
    height, letter = min(bottom - top, y1 - y0), (right - left) / len(first.text)
    shared_rows = min(bottom, y1) - max(top, y0)
    if beside:
        return shared_rows > 0.6 * height and -2 * letter < x0 - right < 0.7 * letter
    aligned = min(abs(x0 - left), abs(x0 + x1 - left - right) / 2) < 1.5 * letter
    ended = first.text.endswith((".", "!", "?")) or _BULLET.match(second.text)
    return aligned and -0.4 * height < shared_rows < 0.6 * height and not ended
