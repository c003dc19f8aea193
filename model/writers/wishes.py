"""Holding a composed caption to the caller's options, as the search holds the decoder's."""

import re
from collections.abc import Container, Iterable

from unicap.model.contract.options import Options
from unicap.model.text.avoiding import is_avoided
from unicap.model.text.capitals import with_capitals
from unicap.model.text.sentences import ARTICLES, FUNCTION_WORDS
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
_FORM = re.compile(r"an? (?:[\w-]+ ){0,3}?(\w+) (?:of|titled|headed|labeled|showing|with the text) ")
_WORD = re.compile(r"[\w-]+")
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


def framed(frame: str, text: str, options: Options, spelt: Iterable[str] = ()) -> str:
    """`options` are those that `split_frame` left. A first word keeps a capital that it has in `spelt`."""
    if not frame or frame.endswith((".", "!", "?")):
        return f"{frame} {text}".strip()
    if fits(bare := _OWN_FRAME.sub("", text), options):  # Not "a photo of a photo of".
        text = bare
    if not (options.prefix or text.startswith(options.keyword)):
        text = _with_small_first(text, {word for phrase in spelt for word in _WORD.findall(phrase)})
    if frame[-1] in ":,":
        return f"{frame} {text}"
    first, stop, rest = text.partition(". ")  # The sentences of `detailed` keep their verbs.
    return f"{frame} {without_finite_verb(first, options.prefix or '')}{stop}{rest}"


def _with_small_first(text: str, names: Container[str]) -> str:
    first = found[0] if (found := _WORD.match(text := lower_first(text))) else ""
    if not first[1:].islower() or first in names:
        return text
    return with_capitals(first.lower()) + text.removeprefix(first)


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
    for start in range(1 + (opening[0] == "a")):  # "Screenshot of" does without the article.
        counts = range(len(ending), 0, -1)
        if shared := next((count for count in counts if ending[-count:] == opening[start:][:count]), 0):
            return " ".join([*prefix, *words[start + shared :]])
    runs_on = ending[-1] in FUNCTION_WORDS or ending[-1].endswith(("ing", "about"))
    if runs_on and (form := _FORM.match(text := " ".join(words))) and form[1] in ending:
        return " ".join([*prefix, text[form.end() :]])  # Not "a chart of a chart titled".
    is_label = not runs_on and prefix[-1][-1].isalnum()
    if is_label and len(prefix) == 2 and ending[0] == opening[0] == "a":  # As in "A colorful".
        return " ".join([*prefix, *words[1:]])
    return " ".join(prefix) + ":" * is_label + " " + " ".join(words)


def fits(text: str, options: Options) -> bool:
    """A composed word counts as one token."""
    kept = all(text.count(word) == 1 for word in options.keyword)
    kept &= text.startswith(" ".join((options.prefix or "").split()))
    return kept and len(text.split()) <= options.max_tokens and not is_avoided(text, options.avoid)
