"""Which of a picture's texts can be quoted, and which of them a person would quote first."""

from collections.abc import Sequence

import regex

from unicap.model.contract.reply import TextLine
from unicap.model.perception.text.layout import Block, trained_layout

# The reader's least confidence in a sentence and in a label, and a label's most misread letters.
# Chosen on the labelled pictures.
SURE, SURE_OF_LABEL, _MISREAD_IN_LABEL = 0.9, 0.95, 0.25
LONGEST_TITLE, LONGEST_LABEL = 140, 36  # Characters.

_WORD = regex.compile(r"\p{L}[\p{L}\p{N}']{2}|\p{Lu}{2}|[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]{2}")
_ADDRESS = regex.compile(r"(?i)https?:|www\.|©|@|\.(com|org|net)\b|\d\.\d+\.\d+\.\d|localhost:")
_LABEL = regex.compile(r"[\p{L}\p{N}#%.][\p{L}\p{N} '’&/_().,?!%+#°$–-]*")  # noqa: RUF001
# It is broken off, or has a small L that may be a capital I.
_DOUBTFUL = regex.compile(r"(\.\.|,)$|\b\p{Lu}+l\b|\bl\p{Ll}{0,2}\p{Lu}|\w- ")


def is_quotable(line: TextLine) -> bool:
    """It is words, they were read with confidence, and no border was taken for a bracket."""
    wordy = _WORD.search(line.text) and 2.5 * sum(map(str.isalpha, line.text)) >= len(line.text)
    paired = all(line.text.count(one) == line.text.count(other) for one, other in ("()", "[]", "{}"))
    return bool(line.confidence >= SURE and wordy and paired and not _ADDRESS.search(line.text))


def is_label(line: TextLine) -> bool:
    plain = _LABEL.fullmatch(line.text) and not _DOUBTFUL.search(line.text)
    sure = line.confidence >= SURE_OF_LABEL and misread_letters(line) <= _MISREAD_IN_LABEL
    return bool(plain and sure and len(line.text) <= LONGEST_LABEL and is_quotable(line))


def misread_letters(line: TextLine) -> float:
    """About how many are wrong. The confidence is a mean over the letters of its worst line."""
    return (1 - line.confidence) * min(len(line.text), LONGEST_LABEL)


def blocks(lines: Sequence[TextLine], on_page: bool = True) -> list[TextLine]:
    """The lines, with those that carry one another on as one."""
    return [one.line for one in trained_layout().blocks(lines, "screen" if on_page else "scene")]


def headline(lines: Sequence[TextLine], on_page: bool = True) -> TextLine | None:
    """The likeliest to be its title, or the main line of a sign."""
    return next((one.line for one in _by_rank(lines, on_page) if is_quotable(one.line)), None)


def labels(lines: Sequence[TextLine], count: int) -> list[str]:
    """The largest short texts that were read beyond doubt, from the top down."""
    clear = [line for line in lines if is_label(line)]
    chosen = distinct([line.text for line in sorted(clear, key=lambda line: -line.size)])[:count]
    return list(dict.fromkeys(line.text for line in clear if line.text in chosen))


def package_labels(lines: Sequence[TextLine]) -> list[str]:
    """Its two main texts, which are mostly its brand and what it holds; nothing unless both are clear."""
    main = [one for one in _by_rank(lines, on_page=False) if _WORD.search(one.text)][:2]
    clear = all(is_label(one.line) and one.role in ("title", "heading") for one in main)
    texts = distinct([one.text for one in sorted(main, key=lambda one: one.line.box[1])])
    return texts if clear and len(texts) == 2 else []


def fullness(block: Block) -> float:
    """Of two likely titles, the longer says more."""
    return float(min(len(block.text), 30) ** 0.5)


def distinct(texts: Sequence[str]) -> list[str]:
    """Without any whose words are all in an earlier one, or that holds all of an earlier one's."""
    kept: dict[str, set[str]] = {}
    for text in texts:
        words = set(regex.findall(r"\p{L}+", text.lower()))
        if not any(words <= other or other <= words for other in kept.values()):
            kept[text] = words
    return list(kept)


def _by_rank(lines: Sequence[TextLine], on_page: bool) -> list[Block]:
    found = trained_layout().blocks(lines, "screen" if on_page else "scene")
    level = (one for one in found if one.line.size and len(one.text) <= LONGEST_TITLE)
    return sorted(level, key=lambda one: -fullness(one) * (2 * one.chances["title"] + one.chances["heading"]))
