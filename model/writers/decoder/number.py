"""The decoder does not know the number of a word that it copies: "a binoculars", "three spatula"."""

import re

from unicap.model.contract.facts import Facts
from unicap.model.text.english import plural
from unicap.model.text.noun_phrases import parse

_BREAK = r"(?:of|on|in|at|with|and|that|is|are|next|an?|the|few|couple|dozen|\w+ing)"
_ADJECTIVES = rf"(?:(?:(?!{_BREAK} )[\w-]+ )(?:and (?!an? |the ))?){{0,3}}?"
_END = rf"(?=\.|$| {_BREAK}\b)"
_SINGULAR_ENDS = ("ss", "us", "is", "ens", "os", "ops")
_WEIGHED = 4


def renumbered(text: str, facts: Facts) -> str:
    """By the dictionary, for the nouns that fit the photo best."""
    listed = [parse(one.phrase.lower()) for one in (*facts.guesses.nearest[:_WEIGHED], *facts.guesses.named)]
    pairs = {one.head for one in listed if one.measure == "a pair of "}
    counted = {one.head for one in listed if one.article in ("a ", "an ")}
    heads = {one.head for one in listed} | {one.word.split()[-1] for one in facts.keywords[:_WEIGHED]}
    written = text
    for head in sorted(head for head in heads if head in text):
        noun = re.escape(head)
        if head in counted:
            pattern = rf"(?i)\b((?:two|three|four|pair of|row of) {_ADJECTIVES}){noun}{_END}"
            written = re.sub(pattern, r"\g<1>" + plural(head).replace("\\", r"\\"), written)
        elif head.endswith("s") and plural(head) == head and not head.endswith(_SINGULAR_ENDS):
            opening = "a pair of " if head in pairs else ""
            written = re.sub(rf"(?i)\ban? (?={_ADJECTIVES}{noun}{_END})", opening, written)
    return written[0].upper() + written[1:] if text[:1].isupper() else written
