"""Which of a picture's lines a person would quote, judged by size and place."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import regex

from unicap.model.contract.boxes import Box, union
from unicap.model.contract.reply import TextLine
from unicap.model.text.secrets import holds_secret

_SURE = 0.88  # A line that was read with less confidence is never quoted.
_SURE_OF_LABEL = 0.96
_LONGEST_HEADLINE, _LONGEST_LABEL = 140, 32  # Characters.
_FEW_LINES, _MOST_JOINED = 6, 5
_STANDS_OUT = 1.3  # Times the size of the other text.
_FAR_AHEAD = 1.6  # Such a line is a title wherever it is.
_WORD = regex.compile(r"\p{L}[\p{L}\p{N}']{2}|[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]{2}")
_WORD_START = regex.compile(r"\p{L}+")
_CLEAN = regex.compile(r"[\p{L}\p{N}]{2}[\p{L}\p{N} '’&/_().,:?!-]*")  # noqa: RUF001
_ADDRESS = regex.compile(r"(?i)https?:|www\.|©|@|\.(com|org|net)\b|\d\.\d+\.\d+\.\d")
# An icon before a label is read as a symbol or as one Chinese character.
_ICON = regex.compile(r"^[\p{Han}\p{So}\p{No}\p{Sm}] ?(?=\p{Latin})")
_CODE = regex.compile(r"[_={}<>\[\]\\]|\w\(|\.[a-z]{2,5}\b|\S{28}|,$")
_PROGRAM = regex.compile(r"""[_={}<>\[\]\\`$|;]|\w\(|\w[.:]+[a-z]{2}|--|/\w+/|['"][,:)]|^[a-z]+:""")
_OPENS_PLAINLY = regex.compile(r'[\p{L}$][^"]*')
_SENTENCE = regex.compile(r".{20,}?[.?!](?= )")
_PLAIN_WORDS = 7  # So many make a line prose, whatever marks it has.
_LEADS_ON = ("to", "of", "the", "for", "and", "at")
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
    def is_far_ahead(self) -> bool:
        return self.stands_out and self.lead >= _FAR_AHEAD

    @property
    def is_prose(self) -> bool:
        return not _is_code(self.text)


def headline(lines: Sequence[TextLine], on_page: bool = True) -> Headline | None:
    """On a page a high line counts for more. A sign or a package mixes sizes within one phrase."""
    on_page = on_page or len(lines) > 2 * _FEW_LINES
    found = [_shortened(one) for one in blocks(lines, on_page) if _quotable(one)]
    found = [one for one in found if len(one.text) <= _LONGEST_HEADLINE]
    if on_page:  # A row of like texts is a menu or a table's head.
        found = [block for block in found if sum(_is_peer(block, other) for other in found) < 3] or found
    if not found:
        return None

    def weight(block: TextLine) -> float:
        place = 1 - 0.55 * block.box[1] ** 0.7 if on_page else 1
        opening = 0.75 if on_page and block.text.islower() else 1
        prose = 0.6 if _is_code(block.text) else 1
        return float(block.size * place * opening * prose * min(len(block.text), 24) ** 0.26)

    best = max(found, key=weight)
    others = [line for line in lines if line.size and not _is_in(line, best) and _WORD.search(line.text)]
    lead = best.size / statistics.median(line.size for line in others) if others else _STANDS_OUT
    # A chart's title is often no larger than its labels, but has the top of the picture to itself.
    on_top = all(line.box[1] > best.box[1] for line in others if line.size > 0.8 * best.size)
    alone = on_top and best.box[1] < 0.15 and not any(_is_peer(best, line) for line in others)
    odd = sum(block.text == best.text for block in found) > 1 or _is_code(best.text)
    high = best.box[1] < 0.6 or (lead >= _FAR_AHEAD and best.text.count(" ") > 2)
    needed = 0.85 if alone else _STANDS_OUT + 0.5 * best.text.islower()
    return Headline(best.text, best.box, best.confidence, lead >= needed and high and not odd, alone, lead)


def code_share(lines: Sequence[TextLine]) -> float:
    """The share of the lines that look like a program or its output."""
    return sum(bool(_PROGRAM.search(line.text)) for line in lines) / max(len(lines), 1)


def first_line(lines: Sequence[TextLine]) -> str:
    """The topmost that is worth quoting from a page of code, where none is larger than the rest."""
    fitting = (line for line in lines if line.confidence >= _SURE_OF_LABEL and 14 <= len(line.text) <= 80)
    return next(
        (line.text for line in fitting if _quotable(line) and _OPENS_PLAINLY.fullmatch(line.text)), ""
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
        and line.text.count("(") == line.text.count(")")
        and not (line.text[0].islower() and line.text.endswith("."))  # The end of a paragraph.
    ]
    usual = statistics.median(line.size for line in clear) if clear else 0

    def weight(line: TextLine) -> float:
        """Vertical text has no size, and is an axis's label."""
        plain = (1.2 if line.text[0].isupper() else 1) * (0.7 if _CODE.search(line.text) else 1)
        return float((line.size or 1.2 * usual) * plain * min(len(line.text), 14) ** 0.3)

    chosen: list[str] = []
    for line in sorted(clear, key=weight, reverse=True):
        words = set(_WORD_START.findall(line.text.lower()))
        taken = (set(_WORD_START.findall(other.lower())) for other in chosen)
        if not any(words <= other or other <= words for other in taken):
            chosen.append(line.text)
    return list(dict.fromkeys(line.text for line in clear if line.text in chosen[:count]))


def package_labels(lines: Sequence[TextLine]) -> list[str]:
    """Its two largest texts, which are mostly its brand and what it holds; nothing unless both are clear."""
    found = [one for one in blocks(lines, on_page=False) if _WORD.search(one.text)]
    largest = sorted(found, key=lambda one: -one.size)[:2]
    texts = dict.fromkeys(one.text for one in sorted(largest, key=lambda one: one.box[1]))
    clear = all(
        one.confidence >= 0.92 and one.size >= 0.45 * largest[0].size and _CLEAN.fullmatch(one.text)
        for one in largest
    )
    return list(texts) if clear and len(texts) == 2 and max(map(len, texts)) <= _LONGEST_LABEL else []


def _shortened(block: TextLine) -> TextLine:
    """A block that is too long for a headline may begin with a sentence that is not."""
    first = _SENTENCE.match(block.text) if len(block.text) > _LONGEST_HEADLINE else None
    return replace(block, text=first[0]) if first else block


def _is_in(line: TextLine, block: TextLine) -> bool:
    return line.text in block.text or union([line.box, block.box]) == block.box


def _is_code(text: str) -> bool:
    return bool(_CODE.search(text)) and sum(word.isalpha() for word in text.split()) < _PLAIN_WORDS


def _is_peer(line: TextLine, other: TextLine) -> bool:
    middle = (line.box[1] + line.box[3]) / 2
    return other.box[1] < middle < other.box[3] and 0.75 < other.size / line.size < 1.33


def _quotable(line: TextLine) -> bool:
    letters = sum(character.isalpha() for character in line.text)
    wordy = _WORD.search(line.text) and 2.5 * letters >= len(line.text)
    framed = any(line.text.count(one) != line.text.count(other) for one, other in ("[]", "{}"))  # A border.
    return bool(
        line.size and line.confidence >= _SURE and wordy and not (framed or _ADDRESS.search(line.text))
    )


def blocks(lines: Sequence[TextLine], on_page: bool = True, all_sizes: bool = False) -> list[TextLine]:
    """Words that stand side by side are joined first, and then lines that carry one another on.

    Small text on a crowded page is mostly menus and lists, which stay apart unless `all_sizes`.
    """
    words = [replace(line, text=text) for line in lines if len(text := _ICON.sub("", line.text)) > 1]
    crowded = on_page and not all_sizes and len(words) > _FEW_LINES
    sizes = [line.size for line in words if _WORD.search(line.text)]
    least = 1.2 * statistics.median(sizes) if crowded and sizes else 0
    rows = _joined(sorted(words, key=lambda line: line.box[0]), _is_beside, 0.6, least)
    below = partial(_is_below, crowded=crowded, slack=1.5 if on_page else 4)
    joined = _joined(sorted(rows, key=lambda line: line.box[1]), below, 0.75 if on_page else 0.5, least)
    return [block for block in joined if block in words or not holds_secret(block.text)]


def _joined(
    lines: Sequence[TextLine], continues: Callable[[TextLine, TextLine], bool], likeness: float, least: float
) -> list[TextLine]:
    """Lines join if the smaller is at least `likeness` of the larger, and at least `least`."""
    groups: list[list[TextLine]] = []
    for line in lines:
        alike = (
            one
            for one in reversed(groups)
            if min(one[-1].size, line.size)
            > max(0 if _runs_on(one[-1], line) else least, likeness * max(one[-1].size, line.size))
            and min(one[-1].confidence, line.confidence) >= _SURE
        )
        group = next((one for one in alike if len(one) < _MOST_JOINED and continues(one[-1], line)), None)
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


def _runs_on(first: TextLine, second: TextLine) -> bool:
    """Whether a sentence seems to break between them."""
    return first.text.count(" ") >= 4 and second.text[0].islower() and first.text[-1] not in ".:?!"


def _is_beside(first: TextLine, second: TextLine) -> bool:
    letter, gap = _letter_width(first), second.box[0] - first.box[2]
    return _shared_rows(first, second) > 0.6 and -2 * letter < gap < 0.7 * letter


def _is_below(first: TextLine, second: TextLine, crowded: bool, slack: float) -> bool:
    """`slack` is by how many letters the two may be out of line. On a crowded page, lone words are a list."""
    (left, _, right, _), (x0, _, x1, _) = first.box, second.box
    aligned = min(abs(x0 - left), abs(x0 + x1 - left - right) / 2) < slack * _letter_width(first)
    listed = _BULLET.match(second.text) or (
        crowded and " " not in first.text + second.text and x1 - x0 < 0.15
    )
    ended = first.text.endswith((".", "!", "?"))
    # "Welcome to" waits for its next line, however far below.
    gap = 1.5 if not crowded and first.text.rpartition(" ")[2].lower() in _LEADS_ON else 0.5
    return aligned and -gap < _shared_rows(first, second) < 0.6 and not (listed or ended)


def _letter_width(line: TextLine) -> float:
    return (line.box[2] - line.box[0]) / len(line.text)


def _shared_rows(first: TextLine, second: TextLine) -> float:
    """As a share of the shorter one's height. It is negative if there is space between them."""
    (_, top, _, bottom), (_, y0, _, y1) = first.box, second.box
    return (min(bottom, y1) - max(top, y0)) / max(min(bottom - top, y1 - y0), 1e-6)
