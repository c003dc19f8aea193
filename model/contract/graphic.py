"""What is known of a graphic besides its form and its lines."""

from dataclasses import dataclass
from typing import Literal

from unicap.model.contract.boxes import Box

Group = Literal[
    "program", "screen", "code", "diagram", "chart", "place", "meme", "character", "activity", "language"
]


@dataclass(frozen=True)
class Topic:
    group: Group
    words: str  # "GitHub", "a sign-in page"
    chance: float
    is_printed: bool = True  # The picture holds one of its cue words. A meme needs none.


@dataclass(frozen=True)
class Marks:
    """What a simple chart shows beyond doubt."""

    column: Box | None = None  # The tallest of upright bars.
    row: Box | None = None  # The longest of level bars.
    direction: int = 0  # 1 if the only line rises, and -1 if it falls.
    swatch: Box | None = None  # The legend's sample of a slice that is most of a pie.


@dataclass(frozen=True)
class Graphic:
    topics: tuple[Topic, ...] = ()  # At most one of each group.
    marks: Marks = Marks()
    framed: tuple[Box, ...] = ()  # The lines of a screenshot that are highlighted.

    def topic(self, group: Group) -> Topic | None:
        return next((one for one in self.topics if one.group == group), None)
