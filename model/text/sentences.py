"""Between captions as people write them and the lower-cased word sequences of the decoder."""

import re
from collections.abc import Sequence

# No caption should stop on one of these.
DANGLING = frozenset(
    """a an the and or but of with to at for from into onto by as is are was were has have its his their
    that which while who some very in near next , - : ; ( &""".split()
)
FUNCTION_WORDS = DANGLING | frozenset(
    """on it her up down out over under off this these those there be being been each other one two three
    he she they them him i you we my your our not no all both another few many several""".split()
)

_REPAIRS = (
    (re.compile(r"(?<=\d) (?=\d)"), ""),  # The encoding splits numbers into digits.
    (re.compile(r"(?<=\d) ([.,:]) (?=\d)"), r"\1"),
    (re.compile(r"(?<=\d) (?=(?:st|nd|rd|th|s)\b)"), ""),
    (re.compile(r" ('(?:s|t|re|ve|m|ll|d)\b|[,.;:!?%)])"), r"\1"),
    (re.compile(r"([($#]) "), r"\1"),
    (re.compile(r"(?<=\w) ([-/]) (?=\w)"), r"\1"),
    (re.compile(r'" (.*?) "'), r'"\1"'),
    (re.compile(r"\bi\b"), "I"),
    # The article is written before the rare name that follows it.
    (re.compile(r"(?<= )a (?=(?!one|eu|ewe|and\b|are\b|into\b)[aeio]\w\w)"), "an "),
    (re.compile(r"(?<= )an (?=eu)"), "a "),
)
_SENTENCE_START = re.compile(r"(^|[.!?] )([^\W\dA-Z]+\b)")


def training_text(caption: str) -> str:
    """Without the final stop, which annotators add at random and `to_sentence` restores."""
    return caption.strip().rstrip(". ")


def to_sentence(decoded: str, prefix: str = "", spellings: Sequence[str] = ()) -> str:
    """`decoded` follows `prefix`. That is kept as it is, and phrases in `spellings` keep their capitals."""
    words = decoded.split()
    while len(words) > (0 if prefix else 1) and words[-1] in DANGLING:  # It ran into `max_tokens`.
        words.pop()
    text = " " + " ".join(words)
    for pattern, replacement in _REPAIRS:
        text = pattern.sub(replacement, text)
    for spelling in spellings:
        loosely = " ?".join(re.escape(letter) for letter in spelling.replace(" ", ""))
        text = re.sub(rf"(?<!\w){loosely}(?!\w)", spelling.replace("\\", r"\\"), text, flags=re.IGNORECASE)
    prefix = " ".join(prefix.split())
    text = _SENTENCE_START.sub(
        lambda match: match[0] if match.start(2) < len(prefix) else match[1] + match[2].capitalize(),
        (prefix + text).strip(),
    )
    return text if text.endswith((".", "!", "?")) else text + "."
