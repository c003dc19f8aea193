"""Holding a composed caption to the caller's options, as the search holds the decoder's."""

import re

from unicap.model.contract.options import Options
from unicap.model.text.english import plural
from unicap.model.text.sentences import ARTICLES
from unicap.model.writers.phrases import listed, lower_first, sentence


def with_dictated(text: str, options: Options) -> str:
    """With the caller's prefix and keywords."""
    if options.prefix:
        text = _continued(options.prefix.split(), text)
    missing = [word for word in dict.fromkeys(options.keyword) if word not in text]
    return f"{text}, about {listed(missing)}" if missing else text


def _continued(prefix: list[str], text: str) -> str:
    """Without the first words of `text` that the prefix has said already."""
    if prefix and prefix[-1].endswith((".", "!", "?")):
        return " ".join([*prefix, sentence(text)])
    words = lower_first(text).split()
    ending, opening = (
        ["a" if word.lower() in ARTICLES else word.lower() for word in part] for part in (prefix, words)
    )
    shared = max(
        count for count in range(len(ending) + 1) if ending[len(ending) - count :] == opening[:count]
    )
    return " ".join([*prefix, *words[shared:]])


def fits(text: str, options: Options) -> bool:
    """A composed word counts as one token."""
    once = all(text.count(word) == 1 for word in options.keyword)
    return once and len(text.split()) <= options.max_tokens and not is_avoided(text, options)


def is_avoided(text: str, options: Options) -> bool:
    forms = (form for word in options.avoid for form in (word, f"{word}s", plural(word)))
    return any(re.search(rf"(?i)(?<!\w){re.escape(form)}(?!\w)", text) for form in forms)
