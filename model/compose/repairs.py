"""Slips that the decoder makes around a word that it has seldom or never seen in a caption."""

import re
from collections.abc import Sequence

from model.compose.phrases import join_phrases, sentence, split_phrases
from model.recognition.tags import Tagger
from model.text.english import plural

_TWICE = re.compile(r"(?i)\ban? (\w+) of (an? (?:[\w-]+ ){1,2}\1)\b")
_ON_BACKGROUND = re.compile(
    r" (?:(?:is )?(?:parked|sitting|standing|laying) )?(?:on top of|in front of|on)(?= an? \w+ background)"
)
_SINGULAR_ENDS = ("ss", "us", "is", "ceros", "lens", "tops")
# Every car that is seen from behind gets the keyword "rear".
_AT_A_REAR = re.compile(r" (?:on|next to|in front of) (?:a|the) rear(?=\.$)")
_ITS = re.compile(r"\bit's\b(?! (?:an?|the)\b)")  # The training captions often misspell it.
_WITH = re.compile(r" (?:(?:topped|filled) )?with (?!other)")


def repaired(caption: str, keyword: str, tagger: Tagger) -> str:
    """`keyword` is the picture's first."""
    text = _ON_BACKGROUND.sub(" on", _TWICE.sub(r"\2", caption))  # "A statue of a Buddha statue".
    text = _ITS.sub("its", _AT_A_REAR.sub("", text))
    if keyword and (word := re.escape(keyword)) and re.search(rf"\b{word}\b", text):
        if keyword.endswith("s") and plural(keyword) == keyword and not keyword.endswith(_SINGULAR_ENDS):
            text = re.sub(rf"(?i)\ban? (?={word}\b)", "", text)
        text = re.sub(rf"(?<=\bgroup of ){word}(?=\.| \w+ing\b| [io]n\b)", lambda _: plural(keyword), text)
        text = _without_restatement(text, keyword, tagger.broader(keyword))
    return caption if text == caption else sentence(text)


def _without_restatement(caption: str, subject: str, broader: Sequence[str]) -> str:
    """In "a sunflower with flowers in it", the flowers are the sunflower."""
    first, *rest = split_phrases(caption)
    same = {plural(term.split()[-1]) for term in (subject, *broader)}
    restated = rest and _WITH.match(rest[0]) and plural(rest[0].split()[-1]) in same
    return join_phrases([first]) if restated and first.endswith(subject) else caption
