"""The everyday broader terms of each word that names a thing, from WordNet."""

from collections.abc import Collection, Iterable, Iterator

from unicap.train.keywords.wordnet import WordNet

# Each term. Where its own first sense is another, a word with the right sense follows a colon.
_TERMS = """
    dog, cat:true cat, horse, cow:cattle, sheep, goat, pig:swine, deer, bear, monkey, ape, rodent, rabbit,
    whale, seal:pinniped, fox, wolf, antelope, elephant, owl, duck, parrot, penguin, eagle, bird, fish,
    shark, snake, lizard, turtle, frog, reptile, butterfly, moth, beetle, bee, insect, spider, crab, animal,
    flower, orchid, tree, cactus, fern, mushroom:fungus, plant:vascular plant, fruit:edible fruit,
    vegetable, bread, cake:baked cake, dessert, meat, cheese, pasta, soup, salad, sandwich, seafood,
    drink:beverage, food:solid food, food:nutriment, food:foodstuff, car, truck, bicycle, motorcycle, boat,
    ship, airplane, aircraft, vehicle, church:church building, house, building, bridge, tower, furniture,
    chair, lamp, clock, clothing, hat, shoe, jewelry, bag, musical instrument, guitar, piano, drum, tool,
    knife, weapon, toy:plaything, appliance:home appliance, computer, camera, phone:telephone set, ball"""

# WordNet's first sense of these is not what a photo shows, or has no everyday parent.
_OWN = {
    "person": "",
    "tv": "",
    "book": "",
    "dog": "animal",
    "bus": "vehicle",
    "train": "vehicle",
    "cat": "animal",
    "cow": "animal",
    "mouse": "",
    "kite": "toy",
    "hot dog": "food",
    "pizza": "food",
    "donut": "dessert, food",
    "cake": "dessert, food",
    "teddy bear": "toy",
    "potted plant": "plant",
    "tie": "clothing",
    "dining table": "table, furniture",
    "desk": "furniture",
    "cell phone": "phone",
    "toilet": "",
    "banana": "fruit, food",
    "apple": "fruit, food",
    "orange": "fruit, food",
    "broccoli": "vegetable, food",
    "carrot": "vegetable, food",
    "sports ball": "",
    "skateboard": "",
    "keyboard": "",
    "backpack": "bag",
    "handbag": "bag",
}


def broader_lines(words: Iterable[str], wordnet: WordNet, things: Collection[str] = ()) -> Iterator[str]:
    """A word and its terms with tabs between, the nearest first. An = marks a term that means the same.

    Each of `things` gets a line even if WordNet lacks it.
    """
    entries = (" ".join(entry.split()).partition(":") for entry in _TERMS.split(","))
    # The broadest words, such as "animal", are not filed with the things.
    senses = (
        (wordnet.thing(meant or term) or wordnet.first_sense(meant or term), term)
        for term, _, meant in entries
    )
    terms = {sense: term for sense, term in senses if sense}
    for word in dict.fromkeys([*_OWN, *words]):
        if word in _OWN:
            yield "\t".join([word, *filter(None, _OWN[word].split(", "))])
        elif (sense := wordnet.thing(word)) and not wordnet.is_person(word):
            above = sorted(
                wordnet.lineage(sense) & terms.keys(), key=lambda one: (-len(wordnet.lineage(one)), one)
            )
            found = ("=" * (one == sense) + terms[one] for one in above if terms[one] != word)
            yield "\t".join([word, *dict.fromkeys(found)])
        elif word in things:
            yield word
