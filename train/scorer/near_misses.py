"""Captions that are nearly true: a word is replaced, something is added, or two words trade places."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations
from random import Random

from unicap.train.recipe import ONE_WORD_KINDS, MissKind

_OBJECTS = tuple(
    group.split()
    for group in (
        "dog cat horse cow sheep elephant bear zebra giraffe bird goat",
        "car bus truck train boat motorcycle bicycle airplane van",
        "pizza sandwich cake donut banana apple salad broccoli carrot soup",
        "couch bed table desk bench chair shelf counter",
        "laptop phone television keyboard camera book clock remote",
        "frisbee kite skateboard surfboard snowboard ball racket bat",
        "bowl cup bottle vase plate basket box bag suitcase umbrella",
        "kitchen bathroom bedroom street beach field park forest river",
        "sink toilet stove refrigerator microwave mirror window fence",
    )
)
_ATTRIBUTES = tuple(
    group.split()
    for group in (
        "red blue green yellow black white brown pink purple",
        "wooden metal glass plastic brick stone",
        "snowy grassy sandy rocky",
        "small large",
        "young old",
        "empty crowded",
        "open closed",
    )
)
_PORTABLE = [word for group in (*_OBJECTS[:3], *_OBJECTS[4:7]) for word in group]
_NOUNS = ["man", "woman", "boy", "girl", "child", "person", *(word for group in _OBJECTS for word in group)]
_ACTIONS = tuple(
    group.split()
    for group in (
        "sitting standing lying jumping running",
        "eating holding throwing cutting washing",
        "riding pushing carrying repairing",
        "parked driving",
        "flying landing",
    )
)
_COUNTS = ("two three four five six".split(),)
_RELATIONS = (
    ("on top of", "under"),
    ("in front of", "behind"),
    ("behind", "in front of"),
    ("under", "on top of"),
    ("underneath", "on top of"),
    ("above", "below"),
    ("below", "above"),
    ("inside", "outside"),
    ("outside", "inside"),
    ("next to", "on top of"),
    ("sitting on", "sitting under"),
    ("standing on", "standing under"),
)
_ARTICLES = ("a", "an", "the")
_EITHER_WAY = frozenset("and or with near next beside by".split())


def near_miss(
    caption: str, truths: Sequence[str], random: Random, kinds: Sequence[MissKind] = ONE_WORD_KINDS
) -> str | None:
    """`truths` are all that is known of the picture: no thing or quality that they mention is brought in."""
    words = re.findall(r"[\w'-]+", caption.lower())
    known = {word.removesuffix("s") for text in truths for word in re.findall(r"\w+", text.lower())}
    if not (possible := [made for kind in kinds if (made := list(_variants(kind, words, known)))]):
        return None
    text = " ".join(random.choice(random.choice(possible)))
    return re.sub(r"\ban? (?=(\w))", lambda match: "an " if match[1] in "aeiou" else "a ", text)


def _variants(kind: MissKind, words: list[str], known: set[str]) -> Iterator[list[str]]:
    things = [at for at in range(1, len(words)) if words[at - 1] in _ARTICLES and words[at] in _PORTABLE]
    absent = [word for word in _PORTABLE if word not in known]
    match kind:
        case "object" | "attribute" | "action" | "count":
            groups = {"object": _OBJECTS, "attribute": _ATTRIBUTES, "action": _ACTIONS, "count": _COUNTS}
            return _replaced(words, groups[kind], known)
        case "added object":
            return ([*words[: at + 1], "and", "a", new, *words[at + 1 :]] for at in things for new in absent)
        case "added attribute":
            colours = [word for word in _ATTRIBUTES[0] if word not in known]
            return ([*words[:at], new, *words[at:]] for at in things for new in colours)
        case "added ending":
            places = [f"on a {word}" for word in _OBJECTS[3] if word not in known]
            endings = [*places, *(f"next to a {word}" for word in absent[:: len(absent) // 8 or 1])]
            return ([*words, ending] for ending in endings if things)
        case "relation":
            text = f" {' '.join(words)} "
            return (text.replace(f" {a} ", f" {b} ", 1).split() for a, b in _RELATIONS if f" {a} " in text)
        case "swapped attributes":
            return _swapped(words, [word for group in _ATTRIBUTES[:2] for word in group])
        case "swapped objects":
            return _swapped(words, _NOUNS)


def _replaced(words: list[str], groups: Sequence[list[str]], known: set[str]) -> Iterator[list[str]]:
    for at, word in enumerate(words):
        others = (other for group in groups if word in group for other in group)
        yield from (
            [*words[:at], new, *words[at + 1 :]] for new in others if new.removesuffix("s") not in known
        )


def _swapped(words: list[str], movable: Sequence[str]) -> Iterator[list[str]]:
    """Not across "and" or "next to", where either order is true: "black and white", "a cat near a dog"."""
    for first, second in combinations([at for at, word in enumerate(words) if word in movable], 2):
        between = set(words[first + 1 : second]).difference(movable)
        # Two colours may trade places across "and" if each has its own noun: "a red hat and a blue coat".
        linked = between - _EITHER_WAY if words[first] not in _NOUNS else between.isdisjoint(_EITHER_WAY)
        if words[first] != words[second] and between and linked:
            changed = list(words)
            changed[first], changed[second] = words[second], words[first]
            yield changed
