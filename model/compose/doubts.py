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
    rf"(?P<colours>{_COLOUR}(?:(?:,| and|, and)? {_COLOUR})*) (?P<noun>[\w-]+)"
)
_PICTURES = ("photo", "photograph", "picture", "image", "drawing", "background", "sky")
_ONLY_FOR_ITS_COLOUR = ("shirt", "t-shirt", "top", "outfit")
_BACKGROUND = re.compile(
    rf" (?:on|against|with|in front of) an? ((?:(?:\w+|{_COLOUR} and) ){{1,2}})background\b"
)


def without_doubted_details(caption: str, seen: Seen, keywords: Sequence[Keyword], ground: str) -> str:
    """`ground` is the colour of the picture's plain background, if it has one."""
    text = _without_colours(caption.rstrip("."), seen, keywords)
    if (found := _BACKGROUND.search(text)) and found[1].strip() not in (ground, "blurry", "blurred"):
        text = join_phrases([text[: found.start()]])
    return caption if text == caption.rstrip(".") else sentence(text)


def _without_colours(text: str, seen: Seen, keywords: Sequence[Keyword]) -> str:
    names = [one.word.lower() for one in keywords[:5] if " " in one.word]

    def plainer(found: re.Match[str]) -> str:
        colours, noun = re.findall(_COLOUR, found["colours"].lower()), found["noun"]
        # As in "dressed in black", "an orange sitting on a table" and "a great blue heron".
        is_adjective = not (
            noun in FUNCTION_WORDS
            or noun.endswith("ing")
            or colours == ["orange"]
            or any(f"{colours[-1]} {noun.lower()}" in name for name in names)
        )
        doubted = any(
            seen.word_chance(word) < _LEAST_COLOUR for word in seen.things.words_in(found["colours"])
        )
        # "A woman with hair" says nothing.
        is_part = text[: found.start()].endswith(" with ") and not seen.things.objects_in(noun)
        if noun in _PICTURES or is_part or not (is_adjective and doubted):
            return found[0]
        if found["worn"] and noun in _ONLY_FOR_ITS_COLOUR and not text.startswith(" and ", found.end()):
            return ""
        return (found["worn"] or "") + (indefinite(noun) if found["article"] else noun)

    return _COLOURED.sub(plainer, text)
