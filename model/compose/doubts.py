"""Details that the decoder often gets wrong, and that a sentence can do without."""

import re
from collections.abc import Sequence

from model.api.reply import Keyword
from model.compose.phrases import COLOURS, join_phrases, sentence
from model.recognition.things import Seen
from model.text.english import indefinite
from model.text.sentences import FUNCTION_WORDS

# The least chance that a caption would use the word. Below it, a colour is wrong three times as often.
_LEAST_COLOUR = 0.3

_COLOUR = f"(?:{'|'.join(COLOURS)})"
_COLOURED = re.compile(
    rf"(?i)(?P<worn> (?:in|wearing) (?=a))?\b(?P<article>an? )?(?:(?:light|dark|bright) )?"
    rf"(?P<colours>{_COLOUR}(?:(?:,|,? and|,? or)? {_COLOUR})*) (?P<noun>[\w-]+)"
)
_PICTURES = ("photo", "photograph", "picture", "image", "drawing", "background", "sky")
_COMPOUNDS = ("red panda", "red light", "green light", "red cross", "red sox", "white house", "green onion")
# "A man in a shirt" says nothing, so the phrase goes, where the sentence runs on without it.
_ONLY_FOR_ITS_COLOUR = ("shirt", "t-shirt", "top", "outfit")
_RUNS_ON = re.compile(r"$| (?:on|in|at|near|next to|is|\w+ing)\b")
_BACKGROUND = re.compile(
    rf" (?:on|against|with|in front of) an? ((?:(?:\w+|{_COLOUR} and) ){{1,2}})background\b"
)


def without_doubted_details(caption: str, seen: Seen, keywords: Sequence[Keyword], ground: str) -> str:
    """`ground` is the colour of the picture's plain background, if it has one."""
    text = _without_colours(caption.rstrip("."), seen, keywords)
    found = _BACKGROUND.search(text)
    if found and found[1].strip() != ground and not found[1].startswith("blurr"):
        text = join_phrases([text[: found.start()], text[found.end() :]])
    return caption if text == caption.rstrip(".") else sentence(text)


def _without_colours(text: str, seen: Seen, keywords: Sequence[Keyword]) -> str:
    names = [*_COMPOUNDS, *(one.word.lower() for one in keywords[:5] if " " in one.word)]

    def plainer(found: re.Match[str]) -> str:
        doubted = any(
            seen.word_chance(word) < _LEAST_COLOUR for word in seen.things.words_in(found["colours"])
        )
        if not doubted or _is_needed(found, seen, names):
            return found[0]
        noun, before = found["noun"], text[: found.start()]
        worn = found["worn"] and noun in _ONLY_FOR_ITS_COLOUR and not before.endswith((" is", " are", " and"))
        if worn and _RUNS_ON.match(text, found.end()):
            return ""
        return (found["worn"] or "") + (indefinite(noun) if found["article"] else noun)

    return _COLOURED.sub(plainer, text)


def _is_needed(found: re.Match[str], seen: Seen, names: Sequence[str]) -> bool:
    """Whether the sentence would break, or mean something else, without the colours."""
    text, noun, last = found.string, found["noun"], found["colours"].split()[-1].lower()
    return (
        noun in (*_PICTURES, *FUNCTION_WORDS)  # "Dressed in black on a bench".
        or noun.endswith("ing")
        or found["colours"].lower() == "orange"  # It may be the fruit.
        or any(f"{last} {noun.lower()}" in name for name in names)  # "A great blue heron".
        or re.findall(r"[\w-]+", text).count(noun) > 1  # "A black cat and a white cat".
        or (text[: found.start()].endswith(" with ") and not seen.things.objects_in(noun))  # "With red hair".
    )
