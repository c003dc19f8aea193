"""How a learned style writes what the decoder's lower-cased words cannot show."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from model.api.reply import TextLine


class StyleWriting(BaseModel, frozen=True):
    case: Literal["sentence", "title", "upper", "lower"] = "sentence"
    final_stop: bool = True
    spellings: dict[str, str] = {}  # From the decoder's words to the way that the captions wrote them.
    copies_print: bool = False  # Its captions hold a name that is printed in the picture, such as a brand.

    def printed(self, lines: Sequence[TextLine]) -> tuple[str, ...]:
        """What a caption in this style copies from the picture's text."""
        tallest = max(lines, key=lambda line: line.box[3] - line.box[1], default=None)
        return (tallest.text.replace(",", " ")[:64],) if tallest and self.copies_print else ()
