"""Choosing the keywords: mined from text, or taken from lists."""

from collections import Counter
from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path

import numpy as np
import regex

from unicap.model.bundle.dictionary import Traits
from unicap.model.contract.errors import DataError
from unicap.model.text.sentences import FUNCTION_WORDS
from unicap.model.text.tokenizer import Tokenizer
from unicap.train.keywords.phrases import Phrases
from unicap.train.keywords.wordnet import WordNet
from unicap.train.recipe import Words
from unicap.train.sources import Sample, read_source
from unicap.train.sources.decoding import read_text

NAMES_MODEL = "dslim/bert-base-NER"

_CUT = 0.35  # The byte-pair encoding has a whole token for a common word, and cuts a rare one up.
_EVERYDAY = 1 / 2000  # Of the captions.
_WORD = regex.compile(r"\p{L}{3,}")


def choose_words(config: Words, wordnet: WordNet | None = None) -> list[str]:
    """The lists' entries, the things, then the corpora's commonest words: `config.size` in all at most."""
    listed = [word for path in config.lists for word in read_word_list(path)]
    votes = _votes(config.things)
    things = [
        word
        for word, _ in votes.most_common()
        if wordnet and wordnet.thing(word) and not (wordnet.is_person(word) or wordnet.is_abusive(word))
    ]
    texts = (
        caption
        for source in config.corpora
        for sample in read_source(source)
        if isinstance(sample, Sample)
        for caption in sample.captions
    )
    mined = mine_words(texts, config.min_count, config.remove_names)
    _, *paragraphs = (
        files("unicap.train.keywords").joinpath("blocked_words.txt").read_text("utf-8").split("\n\n")
    )
    slurs, judgments = (set(paragraph.split()) for paragraph in paragraphs)

    unsaid = set(files("unicap.train.keywords").joinpath("unsaid_words.txt").read_text("utf-8").splitlines())

    def allowed(word: str) -> bool:
        names_a_thing = " " in word and wordnet is not None and wordnet.thing(word, usually=True) is not None
        return slurs.isdisjoint(word.split()) and (names_a_thing or judgments.isdisjoint(word.split()))

    words = list(
        filter(allowed, dict.fromkeys([*listed, *(word for word in things if word not in unsaid), *mined]))
    )
    if not words:
        raise DataError("The dictionary is empty. Give it `lists` or `corpora`, or lower its `min_count`.")
    return words[: config.size]


def describe_words(words: Sequence[str], config: Words, wordnet: WordNet, captions: Sequence[str]) -> Traits:
    """A word loses `prior` unless `lists` has it or two lists of things do, and more for a rare spelling."""
    listed, votes, phrases = _votes(config.lists), _votes(config.things), Phrases(words)
    uses = Counter(mention.entry for caption in captions for mention in phrases.find(caption.lower()))
    tokenizer = Tokenizer()
    unlisted = np.array([not listed[word] and votes[word] < 2 for word in words])
    cuts = np.array(
        [sum(not tokenizer.ends_word(token) for token in tokenizer.encode(word)) for word in words]
    )
    return Traits(
        priors=(-config.prior * (unlisted + _CUT * cuts.clip(max=2))).astype(np.float32),
        things=np.array([wordnet.thing(word) is not None and not wordnet.is_person(word) for word in words]),
        everyday=np.array([uses[entry] > _EVERYDAY * len(captions) for entry in range(len(words))]),
    )


def _votes(lists: Sequence[Path]) -> Counter[str]:
    return Counter(word for path in lists for word in dict.fromkeys(read_word_list(path)))


def read_word_list(path: Path) -> list[str]:
    """An entry a line. After a comma come synonyms, which are dropped."""
    lines = (line.split(",")[0] for line in read_text(path).splitlines())
    return [" ".join(line.lower().split()) for line in lines if line.strip()]


def mine_words(texts: Iterable[str], min_count: int, remove_names: bool) -> list[str]:
    """Lower-cased unigrams, commonest first, less function words and people's names."""
    counts: Counter[str] = Counter()
    capitalised: Counter[str] = Counter()  # The surplus of capitalised uses within a sentence.
    examples: dict[str, tuple[str, str]] = {}
    for text in texts:
        for match in _WORD.finditer(text):
            word = match[0].lower()
            counts[word] += 1
            if match[0].istitle():
                examples.setdefault(word, (match[0], text[max(0, match.start() - 80) : match.end() + 80]))
                capitalised[word] += match.start() > 0
            elif match[0].islower():
                capitalised[word] -= 1
    words = [
        word for word, count in counts.most_common() if count >= min_count and word not in FUNCTION_WORDS
    ]
    proper = [word for word in words if word in examples and capitalised[word] >= 0]
    if not (remove_names and proper):
        return words
    verdicts = _are_people([examples[word] for word in proper])
    names = {word for word, is_name in zip(proper, verdicts, strict=True) if is_name}
    return [word for word in words if word not in names]


def _are_people(uses: Sequence[tuple[str, str]]) -> list[bool]:
    """Of each word, given with a sentence that uses it."""
    from transformers import logging, pipeline

    logging.set_verbosity_error()  # Or it reports the checkpoint's unused pooler.
    logging.disable_progress_bar()
    try:
        tagger = pipeline("token-classification", NAMES_MODEL, aggregation_strategy="first")
    except OSError as error:
        raise DataError(
            f"Cannot load {NAMES_MODEL}, which finds people's names: {error} "
            "Connect to the model hub, or set dictionary.remove_names = false."
        ) from error
    return [
        any(found["entity_group"] == "PER" and word in found["word"] for found in tagger(sentence))
        for word, sentence in uses
    ]
