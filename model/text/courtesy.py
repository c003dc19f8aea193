"""No caption insults a person. Things, animals and the weather may be as gloomy as a style likes.

The decoder writes an adjective before it has chosen the noun, so the search cannot tell "a dead tree" from
"a dead man" in time, and a ban on the pair would only make it call the man something else. The adjective
is therefore taken out afterwards.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from unicap.model.text.english import plural
from unicap.model.text.sentences import FUNCTION_WORDS, Verbatim

# Never said of a person, nor of a person's looks.
_HARSH = frozenset(
    """stupid dead dying abused abusive bad worse worst ugly dumb idiotic fat obese overweight evil horrible
    terrible awful nasty disgusting gross hideous creepy insane deranged demented psychotic retarded lame
    pathetic useless worthless incompetent annoying obnoxious crappy lousy shitty stinky smelly foolish
    ignorant ridiculous disturbing disturbed slutty trashy""".split()
)
# Not said of a person, though "dirty hands" and "a silly face" may simply be true.
_UNKIND = frozenset(
    """crazy weird strange odd silly dirty filthy poor lazy drunk drunken homeless invisible ill sick scary
    shocking mad rude clumsy boring miserable broken damaged rotten cheap creeping awkward weak naughty
    helpless hopeless nerdy chubby""".split()
)
_SLURS = {"idiot": "person", "idiots": "people", "moron": "person", "morons": "people"}
_SLURS |= {"loser": "person", "losers": "people", "fool": "person", "fools": "people"}
_PERSON = """person man woman boy girl guy lady gentleman child kid baby toddler infant teen teenager adult
    youth male female human individual dude gal folk family couple crowd team audience friend mother father
    mom dad parent son daughter brother sister wife husband bride groom grandma grandpa grandmother
    grandfather partner student teacher player athlete skier surfer snowboarder skateboarder skater boarder
    rider biker cyclist bicyclist motorcyclist driver pilot passenger pedestrian tourist traveler commuter
    shopper customer vendor worker employee chef cook baker waiter waitress server farmer soldier sailor
    officer cop policeman fireman firefighter doctor nurse patient businessman businesswoman fisherman cowboy
    jockey batter catcher pitcher hitter umpire referee goalie coach runner swimmer hiker climber dancer
    singer musician artist actor actress photographer spectator onlooker fan guest gamer owner monk"""
_PEOPLE = frozenset(_PERSON.split()) | {"he", "she", "they", "someone", "persons"}
_LOOKS = frozenset(
    "face faces body bodies hair smile teeth nose skin beard belly head legs expression".split()
)
_GROUPS = frozenset("group groups bunch pair line lot".split())
_LINKS = frozenset("is are was were be being looks look looking seems seem gets getting".split())
_DEGREES = frozenset("very really so too quite not may might".split())
# No person is likened to one of these.
_DEMEANING = frozenset(
    """monkey monkeys ape apes gorilla gorillas chimp baboon pig pigs cow cows whale hippo elephant rat rats
    dog dogs donkey animal animals beast monster clown clowns zombie zombies freak maniac madman lunatic dork
    nerd hobo bum""".split()
) | set(_SLURS)
_LIKENS = re.compile(
    r" (?:(?:that|who|and|,) )?(?:(?:looks?|looking|acts?|acting) )?(?:like|\w+ing to be)"
    r"(?: an?(?: \w+)?)?$"
)
_SUSPECT = _HARSH | _UNKIND | _DEMEANING


def without_insults(parts: Iterable[str]) -> list[str]:
    """The words of `parts`, as `to_sentence` takes them. `Verbatim` text is the caller's, and stays."""
    words = [word for part in parts for word in ([part] if isinstance(part, Verbatim) else part.split())]
    if _SUSPECT.isdisjoint(words):
        return words
    words = _without_likeness(words)
    kept: list[str] = []
    skip = False
    for at, word in enumerate(words):
        if isinstance(word, Verbatim) or not (skip or _insults(word, kept, words[at + 1 :])):
            kept.append(word if isinstance(word, Verbatim) else _SLURS.get(word, word))
            continue
        if not skip:
            alone = not any(_described(words[at + 1 :]))
            while kept and not isinstance(kept[-1], Verbatim) and _leads_to_it(kept[-1], alone):
                kept.pop()
        skip = not skip and words[at + 1 : at + 2] in (["and"], [","], ["looking"]) and not alone
    return kept or words


def _without_likeness(words: Sequence[str]) -> list[str]:
    """Without "like a monkey", once a person has been named."""
    kept: list[str] = []
    for word in words:
        likens = word in _DEMEANING and any(map(_is_person, kept)) and _LIKENS.search(" ".join(kept))
        count = len(likens[0].split()) if likens else 0
        if count and not any(isinstance(one, Verbatim) for one in (*kept[-count:], word)):
            del kept[-count:]
        else:
            kept.append(word)
    return kept


def _insults(word: str, before: Sequence[str], after: Sequence[str]) -> bool:
    if word not in _HARSH and word not in _UNKIND:
        return False
    if described := list(_described(after)):
        return any(_is_person(noun) or (word in _HARSH and noun in _LOOKS) for noun in described)
    before = [one for one in before if one not in _DEGREES]  # "A man is very ugly."
    linked = bool(before) and before[-1] in _LINKS and not {"that", "which"} & set(before[-2:])
    return linked and any(map(_is_person, before))


def _described(after: Sequence[str]) -> Iterator[str]:
    """The rest of an adjective's noun phrase, as far as the words alone tell."""
    for at, word in enumerate(after):
        previous, following = after[at - 1] if at else "", after[at + 1] if at + 1 < len(after) else ""
        if word in ("and", ",") and at == 0 and following not in FUNCTION_WORDS:
            continue
        if word == "of" and previous in _GROUPS:
            continue
        if word in FUNCTION_WORDS or (word.endswith("ing") and at and not _is_person(following)):
            return
        yield word


def _leads_to_it(word: str, alone: bool) -> bool:
    return word in _DEGREES or word == "," or (alone and (word in _LINKS or word == "who"))


def _is_person(word: str) -> bool:
    """A caller's keyword with a capital may be anyone's name."""
    if isinstance(word, Verbatim):
        return word[:1].isupper() or any(map(_is_person, word.split()))
    return word in _PEOPLE or word in _plurals()


@cache
def _plurals() -> frozenset[str]:
    return frozenset(map(plural, _PERSON.split()))
