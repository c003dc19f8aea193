"""The decoder likes to end on a stock phrase, such as "on a table", whether or not there is one."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate

from unicap.model.contract.facts import Facts
from unicap.model.contract.options import Options
from unicap.model.contract.things import Seen
from unicap.model.text.sentences import FUNCTION_WORDS
from unicap.model.writers.phrases import COLOURS, join_phrases, split_phrases
from unicap.model.writers.thresholds import LIKELY_SUBJECT, STRICT_ENDING, USUAL_ENDING

_GROUND = re.compile(rf"\b({'|'.join(COLOURS)}) background")
_AFTER_NOUN = re.compile(
    r" (?!an? |the )(?:is|are|that|has|sits|stands|\w+(?:ing|ed)|and|with|[oi]n|at|next|near|for)\b"
)
_SETTINGS = {"person", "dining table"}  # The objects that are not the subject under another name.
_PRONOUNS = ("it", "them", "other", "top", "side")


def without_invented_ending(caption: str, facts: Facts, options: Options) -> str:
    """Drops last phrases that the head finds no support for, or the pixels, if it is a background."""
    prefix, seen = " ".join((options.prefix or "").split()), facts.seen
    phrases, rest = split_phrases(caption), caption[len(prefix) :]
    retrieved, is_guess = {one.word.split()[-1].lower() for one in facts.keywords[:5]}, False
    if prefix and prefix.split()[-1].lower() not in FUNCTION_WORDS and _AFTER_NOUN.match(rest):
        phrases = [prefix, *filter(None, split_phrases(rest))]  # The prefix is a caption already.
        is_guess = not seen.things.objects_in(prefix.split()[-1])
    asked = [prefix, *options.keyword, facts.subject.word if facts.subject and not prefix else ""]
    if options.avoid:  # The head expects "bus", and so would doubt the "vehicle" that stands for it.
        asked += [tag.word for tag in facts.tags]
    reach = max(
        caption.lower().find(one.lower()) + len(one) for one in asked if one.lower() in caption.lower()
    )
    kept, least = list(phrases), 1 + bisect_left(list(accumulate(map(len, phrases))), reach)
    if is_guess:  # Of a subject that the head does not know, its objects and the keywords are rival names.
        retrieved = set()
        rivals = (at for at in range(least, len(kept)) if {*seen.things.objects_in(kept[at])} - _SETTINGS)
        del kept[next(rivals, len(kept)) :]
    wrong_ground = (
        at for at in range(least, len(kept)) if (said := _GROUND.search(kept[at])) and said[1] != facts.ground
    )
    del kept[next(wrong_ground, len(kept)) :]
    if is_guess:  # Each phrase then has to be supported strongly.
        unclear = (at for at in range(least, len(kept)) if not _is_clear(phrases[: at + 1], seen))
        del kept[next(unclear, len(kept)) :]
    while len(kept) > least and not _may_end(kept, seen, retrieved):
        kept.pop()
    if kept == phrases:
        return caption
    if phrases[len(kept)].startswith(" and "):  # A list has lost its last item.
        kept[-1] = " and ".join(kept[-1].rstrip(",").rsplit(", ", 1))
    text = join_phrases(kept)
    whole = text.startswith(prefix) and all(word in text for word in options.keyword)
    return f"{text}." if whole else f"{prefix}." if len(kept) == 1 and not options.keyword else caption


def _may_end(phrases: Sequence[str], seen: Seen, retrieved: set[str]) -> bool:
    """A noun that the head does not know is more often wrong than right, unless it is a keyword."""
    *before, phrase = phrases
    words = re.sub(r"^ (?:\w+ )*?(?=(?:an?|the) )|^ \w+ ", "", phrase.lower()).split()
    if words[-1] in _PRONOUNS:
        return _is_supported(phrase, seen, *USUAL_ENDING)
    again = " ".join(word for word in words if word not in ("a", "an", "the"))
    if again and re.search(rf"\b{re.escape(again)}\b", "".join(before).lower()):
        return False  # "A pizza with cheese and cheese."
    # The noun is the last word, unless a verb or a particle follows it.
    nouns = words[-3:] if {"is", "are", "up"} & set(words[-2:]) else words[-1:]
    known = seen.things.objects_in(phrase) or any(
        seen.things.words_in(noun) or {noun, noun.removesuffix("s")} & retrieved for noun in nouns
    )
    return bool(known) and _is_supported(phrase, seen, *USUAL_ENDING)


def _is_clear(phrases: Sequence[str], seen: Seen) -> bool:
    """Of the last phrase. One that names the subject again, as in "a yawl with a boat", never is."""
    *before, phrase = phrases
    noun, said = phrase.split()[-1].lower(), "".join(before)
    if noun in _PRONOUNS:
        return len(before) > 1 or noun == "other"
    objects = set(seen.things.objects_in(phrase))
    subjects = seen.things.objects_in(said) or list(seen.objects(LIKELY_SUBJECT))[:1]
    if noun in said.lower().split() or (objects - _SETTINGS).intersection(subjects):
        return False
    return bool(objects or seen.things.words_in(noun)) and _is_supported(phrase, seen, *STRICT_ENDING)


def _is_supported(phrase: str, seen: Seen, least_object: float, least_word: float) -> bool:
    if phrase == " in the background":  # It belongs to the phrase before it.
        return True
    if objects := seen.things.objects_in(phrase):
        return min(map(seen.object_chance, objects)) >= least_object
    last = seen.things.words_in(phrase.split()[-1])  # Mostly the noun. The head cannot judge a rare one.
    return not last or seen.word_chance(last[0]) >= least_word
