"""A search's results as sentences. A worker does this, so nothing here may need PyTorch."""

from collections import ChainMap
from collections.abc import Sequence

from unicap.model.contract.facts import Name
from unicap.model.contract.reply import Alternative, Keyword
from unicap.model.text.courtesy import without_insults
from unicap.model.text.sentences import spelling_key, to_sentence
from unicap.model.text.style_writing import StyleWriting

_PLAIN = StyleWriting()


def distinct_sentences(
    beams: Sequence[Sequence[str]],
    confidences: Sequence[float],
    count: int,
    keywords: Sequence[Keyword],
    writing: StyleWriting | None,
) -> list[Alternative]:
    """Up to `count`, from each beam's parts. Two spellings may read the same."""
    writing = writing or _PLAIN
    own = {
        spelling_key(one.word): one.word
        for one in keywords
        if not isinstance(one, Name) and spelling_key(one.word) != one.word
    }
    spellings = ChainMap(writing.spellings, own) if own else writing.spellings
    texts: dict[str, float] = {}
    for parts, confidence in zip(beams, confidences, strict=True):
        if len(texts) < count:
            words = without_insults(parts)
            text = to_sentence(*words, spellings=spellings, case=writing.case, final_stop=writing.final_stop)
            texts.setdefault(text, confidence)
    return [Alternative(*item) for item in texts.items()]
