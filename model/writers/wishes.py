"""Holding a composed caption to the caller's options, as the search holds the decoder's."""

import re

from unicap.model.contract.options import Options
from unicap.model.text.avoiding import is_avoided
from unicap.model.text.sentences import ARTICLES
from unicap.model.text.tokenizer import split_words
from unicap.model.writers.phrases import listed, lower_first, sentence, without_finite_verb

_FRAME = re.compile(
    r"""(?ix) (?: .*[:.!?]
    | (?:.*\ )? (?:(?:photo|photograph|picture|image|snapshot|shot)\ of
        |show(?:s|ing)|depict(?:s|ing)|(?:we|i|you|can)\ (?:see|saw))
    | (?:this|here|it|there)(?:\ is|'s|\ shows) | in\ this\ \w+, ) (?=\ |$)"""
)
_OWN_FRAME = re.compile(
    r"(?i)^(?:an? )?(?:black and white )?(?:photo|photograph|picture|image|close up|view) of "
)
_LEAST_ROOM = 4  # Tokens.


def split_frame(options: Options) -> tuple[str, Options]:
    """The start of the prefix that tells nothing, such as "A photo of", and the options without it.

    The decoder never sees it, since it would take it for a reason to say something else.
    """
    prefix = " ".join((options.prefix or "").split())
    frame = found[0] if (found := _FRAME.match(prefix)) else ""
    room = options.max_tokens - len(split_words(frame))
    rest = prefix.removeprefix(frame).strip()
    if not frame or room < _LEAST_ROOM + len(rest.split()) or any(word in frame for word in options.keyword):
        return "", options
    return frame, options.model_copy(update={"prefix": rest or None, "max_tokens": room})


def framed(frame: str, text: str, options: Options) -> str:
    """`options` are those that `split_frame` left."""
    if not frame or frame.endswith((".", "!", "?")):
        return f"{frame} {text}".strip()
    if fits(bare := _OWN_FRAME.sub("", text), options):  # Not "a photo of a photo of".
        text = bare
    if not (options.prefix or text.startswith(options.keyword)):
        text = lower_first(text)
    if frame[-1] in ":,":
        return f"{frame} {text}"
    first, stop, rest = text.partition(". ")  # The sentences of `detailed` keep their verbs.
    return f"{frame} {without_finite_verb(first, options.prefix or '')}{stop}{rest}"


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
    kept = all(text.count(word) == 1 for word in options.keyword)
    kept &= text.startswith(" ".join((options.prefix or "").split()))
    return kept and len(text.split()) <= options.max_tokens and not is_avoided(text, options.avoid)
