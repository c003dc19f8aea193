"""Gendered words, and the neutral ones that take their place."""

COUNTERPARTS = {
    "person": "man woman guy lady gentleman male female dude gal businessman businesswoman cowboy cowgirl",
    "people": "men women guys ladies gentlemen males females businessmen businesswomen cowboys cowgirls",
    "child": "boy girl son daughter schoolboy schoolgirl",
    "children": "boys girls sons daughters",
    "parent": "mother father mom dad mum mama momma daddy mommy",
    "partner": "husband wife boyfriend girlfriend bride groom",
    "officer": "policeman policewoman",
    "officers": "policemen",
    "firefighter": "fireman",
    "firefighters": "firemen",
    "server": "waiter waitress",
    "actor": "actress",
    "they": "he she",
    "their": "his",
    "them": "him",
    "themselves": "himself herself",
}
_OTHERS = """her hers mans womans mens womens brother sister grandmother grandfather grandma grandpa
    aunt uncle fisherman fishermen workman salesman saleswoman chairman"""

# What neutral captions never hold. The phrases are what "a man and a woman" would otherwise become.
GENDERED = (
    *(word for words in (*COUNTERPARTS.values(), _OTHERS) for word in words.split()),
    *(f"{noun} and {a}{noun}" for noun in ("person", "people", "child", "children") for a in ("", "a ")),
)

_NEUTRAL = {word: neutral for neutral, words in COUNTERPARTS.items() for word in words.split()}


def in_neutral_words(phrase: str) -> str:
    """For the project's own phrases, in lower case. A name, as in "Spider-Man", stays."""
    return " ".join(_NEUTRAL.get(word, word) for word in phrase.split())
