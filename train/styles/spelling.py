"""A style's capitals, spacing and final stop, counted in its captions."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean

from unicap.model.text.sentences import FUNCTION_WORDS, Case, Verbatim, in_case, spelling_key, to_sentence
from unicap.model.text.style_writing import StyleWriting

_MOST_SPELLINGS = 5000
_NEARLY_ALL = 0.9
_MOST = 0.7
# Text between spaces. Two numbers in a row stay together, as the decoder could not tell them apart.
_CHUNK = re.compile(r"(?:\S|(?<=\d) (?=\d))+")


def learn_spelling(captions: Sequence[str]) -> StyleWriting:
    case = _case(captions)
    forms: dict[str, Counter[str]] = defaultdict(Counter)
    for caption in captions:
        opens = True
        for chunk in _CHUNK.findall(caption):
            form = chunk.strip('"()').rstrip(',;:!?")').removesuffix("." * (chunk.count(".") == 1))
            # The capital that opens a sentence tells nothing about its word.
            if form and not (opens and case == "sentence" and form == form.capitalize()):
                forms[spelling_key(form)][form] += 1
            opens = chunk.endswith((".", "!", "?"))
    spellings = {}
    for key in sorted(forms, key=lambda key: -forms[key].total()):
        form = forms[key].most_common(1)[0][0]
        inside = to_sentence(Verbatim("x"), key, Verbatim("x"), case=case, final_stop=False)[1:-1].strip()
        if form not in (inside, in_case(key, case)) or not any(map(str.isalnum, form)):
            spellings[key] = form
    return StyleWriting(
        case=case,
        final_stop=fmean(caption.rstrip().endswith((".", "!", "?")) for caption in captions) >= 0.5,
        spellings=dict(list(spellings.items())[:_MOST_SPELLINGS]),
    )


def _case(captions: Sequence[str]) -> Case:
    """How a word that no caption holds is to be written."""
    if fmean(caption.isupper() for caption in captions) >= _NEARLY_ALL:
        return "upper"
    if fmean(caption.lstrip()[:1].islower() for caption in captions) >= _NEARLY_ALL:
        return "lower"
    later = (word for caption in captions for word in caption.split()[1:])
    capitals = [word[0].isupper() for word in later if word.isalpha() and word.lower() not in FUNCTION_WORDS]
    return "title" if capitals and fmean(capitals) >= _MOST else "sentence"
