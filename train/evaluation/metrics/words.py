"""Captions as the words that pycocoevalcap scores: Penn Treebank tokens, lower-cased, less punctuation."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from types import MappingProxyType

_PLAIN = str.maketrans("\u2018\u2019\u2010\u2011\u00a3", "''--#", "\u00ad")
# pycocoevalcap means to drop brackets, but looks for their names in upper case after lowering the text.
_BRACKETS = MappingProxyType(
    {"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}
)
_ABBREVIATIONS = "mr|mrs|ms|dr|prof|st|jr|sr|mt|ave|blvd|rd|inc|co|corp|ltd|bros|dept|etc|vs|ft"
_FUSED = re.compile(r"\b(can(?=not\b)|gon(?=na\b)|wan(?=na\b)|got(?=ta\b)|\w+(?=n't\b))")
_TOKEN = re.compile(
    rf"""
      n't\b | '(?:s|re|ve|ll|d|m|em|[2-9]0s)\b | 'n(?:'|\b)
    | [a-z](?:\.[a-z])+\b\.?                       # u.s.
    | (?:{_ABBREVIATIONS})\.(?![a-z])
    | [a-z]\.(?=[\s,])                             # an initial
    | [a-z]+(?:\.[a-z]+)+\b(?!-)                   # example.com
    | (?:[-+]?\d*(?:[.,:]\d+)+ | [-+]\d+)(?:-\w+)*   # 1,000  10:30  2.5-inch
    | (?:[dlo]'(?=\w\w))?\w+(?:[-/](?:o'(?=\w\w))?\w+)*
    | [\#@][a-z]\w* | [?!]{{2,}}
    | [^\s.,:;?!'"`\-\u2013\u2014\u2026\u201c\u201d]
    """,
    re.VERBOSE,
)
_INITIALS_AND = re.compile(r"\b[A-Z]+&[A-Z]+\b")


def tokenize(text: str) -> list[str]:
    text = unicodedata.normalize("NFC", text).translate(_PLAIN).replace("&amp;", "&")
    # "AT&T" is one token and "at&t" is three, so the join is marked while the case is still known.
    text = _INITIALS_AND.sub(lambda name: name[0].replace("&", "_and_"), text).lower()
    tokens = _TOKEN.findall(_FUSED.sub(r"\1 ", text))
    return [_BRACKETS.get(token) or token.replace("_and_", "&") for token in tokens]


def ngrams(words: Sequence[str], order: int) -> Iterator[tuple[str, ...]]:
    return zip(*(words[start:] for start in range(order)), strict=False)
