"""The words of a caller's `context` that might say what a picture shows.

A context is a path, a title, or some sentences. Much of it says nothing: "assets/IMG_2661.jpg".
"""

import re
from collections.abc import Iterator

from unicap.model.text.noun_phrases import LINKS, stems
from unicap.model.text.secrets import holds_secret, names_secret
from unicap.model.text.sentences import FUNCTION_WORDS

_FILING = """img imgs image images pic pics picture pictures photo photos photograph photography foto fotos
    dsc dscn dscf dcim pxl dji gopr mvimg screenshot screenshots scan untitled unnamed unknown whatsapp pexels
    unsplash shutterstock istock adobestock jpg jpeg png webp thumb thumbs thumbnail thumbnails preview hero
    header featured feature main default original originals orig copy final draft edit edited crop cropped
    resized scaled compressed optimized min small medium large full big sm md lg xl new old test temp tmp
    sample samples example examples demo misc other asset assets static public src source content media
    upload uploads download downloads file files folder data doc docs documentation documents resources res
    fig figs figure figures site web www http https com org html app frontend backend client lib dist build
    users blog post posts article articles page pages gallery album albums archive catalog category
    product products item items recipe recipes project projects step alt front back side top bottom left
    right view detail closeup overview before after version"""
_EMPTY = FUNCTION_WORDS | LINKS | frozenset(_FILING.split())
_EXTENSION = re.compile(r"(?i)\.(?:jpe?g|png|webp|gif|avif|hei[cf]|tiff?|bmp|jxl|svg|dng|cr[23]|nef|arw)\b")
_CLAUSE_END = re.compile(r"""[/\\|,;!?()\[\]{}<>"“”\n]|[.:](?=\s|$)|\s[-–—]\s""")  # noqa: RUF001
_IN_SLUG = re.compile(r"[_+.]+|%20|(?<!\b[tuvx])-+|(?<=[a-z]{3})(?=[A-Z][a-z]{2})")
_INDEX = re.compile(r"(?<=[^\W\d]{3})\d+$")  # "kettle2", "IMG2661"
_LETTER = "[A-Za-zÀ-ÖØ-öø-ž]"  # The caption is English, so words of other scripts are not copied.
_WORD = re.compile(rf"{_LETTER}{{2,20}}(?:['’-]{_LETTER}+)*|{_LETTER}-{_LETTER}+|\d[dDkK]")  # noqa: RUF001
_MODEL = re.compile(r"[1-9]\d{0,3}|[A-Z]{1,5}-?\d{1,4}[A-Za-z]?")  # "9", "ESP32"
_SCRAMBLED = re.compile(r"[a-z][A-Z].*[a-z][A-Z]")  # Part of a key, where "iPhone" is a name.
_CAMERA = re.compile(r"(?i)(?:img|dsc[nf]?|pxl|dji|gopr|pic|p)-?\d")


def told_stems(context: str) -> frozenset[str]:
    """Of all its words. They only choose among the dictionary's phrases, so a secret does no harm here."""
    words = (_INDEX.sub("", word) for word in re.findall(r"[^\W_]+", _IN_SLUG.sub(" ", context)))
    return frozenset(stems(" ".join(word for word in words if word.isalpha() and word.lower() not in _EMPTY)))


def word_runs(context: str) -> list[tuple[str, ...]]:
    """The runs of telling words that a caption may copy, letter for letter."""
    if names_secret(context):  # Its value may be any word.
        return []
    # A key may hold the slashes that a path is cut at.
    kept = re.sub(r"\S+", lambda word: "," if _is_secret_word(word[0]) else word[0], context)
    clauses = (clause.strip() for clause in _CLAUSE_END.split(kept))
    return list(dict.fromkeys(run for clause in clauses for run in _runs(clause)))


def _is_secret_word(word: str) -> bool:
    return not _EXTENSION.search(word) and holds_secret(word)


def _is_telling(word: str) -> bool:
    return bool(_WORD.fullmatch(word)) and word.lower() not in _EMPTY and not _SCRAMBLED.search(word)


def _runs(clause: str) -> Iterator[tuple[str, ...]]:
    text, is_file = _EXTENSION.subn("", clause)
    spaced = text.replace("_", " ") if " " in text else _IN_SLUG.sub(" ", text)
    if is_file:  # The number at the end of a file's name only tells it from the next file.
        spaced = re.sub(r"[ -]\d+$", "", spaced)
    if holds_secret(re.sub(r"\b(?:19|20)\d\d[ -]?\d\d[ -]?\d\d\b", "", spaced)):
        return
    run: list[str] = []
    for word in (*spaced.split(), ""):
        follows_name = bool(run) and not run[-1].islower()
        if _MODEL.fullmatch(word) and not _CAMERA.match(word) and (follows_name or not word.isdigit()):
            run.append(word)
        elif _is_telling(plain := _INDEX.sub("", word)):
            run.append(plain)
        elif run:
            yield tuple(run)
            run = []
