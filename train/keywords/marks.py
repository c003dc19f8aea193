"""Examples that teach the decoder to write a marked keyword, even one that no caption holds.

The marked word is one that the caption has already, or it takes the place of a more general noun there:
"a bird on a branch" becomes "a toucan on a branch".
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from unicap.model.bundle.dictionary import Dictionary
from unicap.model.text.sentences import FUNCTION_WORDS
from unicap.train.keywords.phrases import Mention, Phrases
from unicap.train.keywords.wordnet import WordNet

_FEWEST_KINDS = 12  # A noun with fewer kinds is swapped for its neighbours under a broader one.
_MOST_KINDS = 2500  # "Object" is no clue to where a word belongs.
_ARTICLE = re.compile(r"\ban? $")


@dataclass(frozen=True)
class Marked:
    caption: str
    entry: int
    replaced: int | None = None  # The entry that gave way, if the marked one was not among the keywords.


class Marker:
    def __init__(self, dictionary: Dictionary, wordnet: WordNet) -> None:
        self._words, self._phrases = dictionary.words, Phrases(dictionary.words)
        self._things = [wordnet.thing(word) for word in self._words]
        self._lineages = [wordnet.lineage(sense) if sense else set() for sense in self._things]
        self._everyday = (
            dictionary.traits.everyday.tolist() if dictionary.traits else [False] * len(self._words)
        )
        self._kinds: dict[str, list[int]] = defaultdict(list)
        for entry, lineage in enumerate(self._lineages):
            for sense in sorted(lineage):
                self._kinds[sense].append(entry)
        self._swaps = [self._stand_ins(wordnet, wordnet.thing(word, usually=True)) for word in self._words]

    def mark(self, caption: str, keywords: Sequence[int], random: Random) -> Marked | None:
        """`keywords` are the entries that were retrieved for the picture."""
        caption = caption.lower()
        mentions = [mention for mention in self._phrases.find(caption) if not mention.plural]
        nouns = [mention for mention in mentions if self._swaps[mention.entry] and _ends_phrase(mention)]
        draw = random.random()
        if draw < 0.45 and (marked := self._retrieved(caption, keywords, mentions, nouns)):
            return marked
        if mentions and (not nouns or draw > 0.85):
            rare = [mention for mention in mentions if not self._everyday[mention.entry]]
            return Marked(caption, random.choice(rare or mentions).entry)
        if not nouns:
            return None
        noun = nouns[0] if random.random() < 0.7 else random.choice(nouns)  # The subject, mostly.
        entry = random.choice(self._swaps[noun.entry])
        return Marked(self._swapped(caption, noun, entry), entry, noun.entry)

    def _retrieved(
        self, caption: str, keywords: Sequence[int], mentions: list[Mention], nouns: list[Mention]
    ) -> Marked | None:
        for entry in (entry for entry in keywords if self._things[entry]):
            if any(mention.entry == entry for mention in mentions):
                return Marked(caption, entry)
            head = self._words[entry].rpartition(" ")[2]
            for noun in nouns:
                if self._things[noun.entry] in self._lineages[entry] or self._words[noun.entry] == head:
                    return Marked(self._swapped(caption, noun, entry), entry)
        return None

    def _stand_ins(self, wordnet: WordNet, sense: str | None) -> list[int]:
        while sense and len(self._kinds[sense]) < _FEWEST_KINDS and (parents := wordnet.parents(sense)):
            if len(self._kinds[parents[0]]) > _MOST_KINDS:
                break
            sense = parents[0]
        return self._kinds[sense] if sense else []

    def _swapped(self, caption: str, noun: Mention, entry: int) -> str:
        word, before = self._words[entry], caption[: noun.start]
        before = before.removesuffix(word.rpartition(" ")[0] + " ") if " " in word else before
        return _ARTICLE.sub("an " if word[0] in "aeio" else "a ", before) + word + caption[noun.end :]


def _ends_phrase(mention: Mention) -> bool:
    """Not "dog" in "a dog bed", as far as the next word tells."""
    word = mention.following
    return not word.isalpha() or word in FUNCTION_WORDS or word.endswith(("ing", "ed", "s"))
