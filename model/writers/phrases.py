"""The parts of a caption's sentence."""

import re
from collections.abc import Sequence

from unicap.model.text.sentences import DANGLING

# Where a phrase that says where, or with what, begins.
_OPENER = re.compile(
    r" (?:in front of|on top of|in the middle of|on the side of|next to|along with|close to|out of|inside of|"
    r"(?:filled|topped|covered) (?:with|in)|on|in|at|with|near|by|under|beside|behind|over|through|across|"
    r"against|along|inside|outside|around|into|onto|down|from|above|and|while|holding)(?= \w)"
)
# Verbs that say nothing once their place is gone.
_IDLE = frozenset(
    """sitting sits sit standing stands laying lying placed displayed hanging attached mounted shown seen
    sticking growing leaning looking filled covered topped made resting
    located lined perched parked""".split()
)
COLOURS = "black white gray grey red orange yellow green blue purple pink brown silver gold".split()
_MEDIUM = re.compile(
    r"(?i)^(?:an?|the|pixel|clip) (?:(?!(?:an?|with|[oi]n|\w+ing) )[\w-]+ ){0,4}?(?:picture|image|photo|"
    r"photograph|drawing|painting|illustration|cartoon|sketch|rendering|icon|art|close[ -]up|view|statue) of "
)


def split_phrases(caption: str) -> list[str]:
    """For "A cat sitting on a bed.", they are "A cat sitting" and " on a bed"."""
    text = caption.rstrip(".")
    starts = [0, *(match.start() for match in _OPENER.finditer(text) if not _in_idiom(text, match.start()))]
    return [text[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]


def join_phrases(phrases: Sequence[str]) -> str:
    """Without a verb or a little word that the missing phrases leave hanging."""
    words = "".join(phrases).split()
    while len(words) > 2 and ((last := words[-1].rstrip(",;")) in _IDLE or last in DANGLING):
        words.pop()
    return " ".join(words).rstrip(",;")


def without_medium(caption: str) -> str:
    """From "A black and white drawing of a cat", only "a cat"."""
    return lower_first(_MEDIUM.sub("", caption))


def without_finite_verb(text: str, given: str = "") -> str:
    """From "a dog is running", the noun phrase "a dog running". What was `given` to begin it stays."""
    verb = r" (?:is|are)(?= (?:\w+(?:ing|ed)|[oi]n|at)\b)"
    return text[: len(given)] + re.sub(verb, "", text[len(given) :], count=1)


def lower_first(text: str) -> str:
    """Only an article or a number loses its capital; any other first word may be a name."""
    return re.sub(
        r"^(?:An?|The|Two|Three|Four|Some|Several|People|Many|Someone|Black and white)\b",
        lambda match: match[0].lower(),
        text,
    )


def sentence(text: str) -> str:
    """A name keeps its small first letter, as in "eBay", and a quotation its own last mark."""
    first = text.split()[0]
    ended = text.removesuffix('"').endswith((".", "!", "?"))
    return (text[0].upper() if first.islower() else text[0]) + text[1:] + ("" if ended else ".")


def listed(items: Sequence[str]) -> str:
    return " and ".join([", ".join(items[:-1]), items[-1]]) if len(items) > 1 else "".join(items)


def quotations(texts: Sequence[str]) -> str:
    return listed([f'"{text}"' for text in texts])


def _in_idiom(text: str, at: int) -> bool:
    """As in "a black and white cat", where "and" joins two colours and not two things."""
    return text.startswith(" and ", at) and text[:at].rpartition(" ")[2] in COLOURS
