"""A landmark, an artwork, a product or a brand, with what it takes to write it in a sentence."""

from dataclasses import dataclass
from typing import Literal

Group = Literal["landmark", "artwork", "product", "brand"]


@dataclass(frozen=True)
class ProperName:
    name: str  # With its capitals: "Eiffel Tower".
    article: str  # "the", "a", "an" or none.
    kind: str  # What it is, as a common noun: "tower".
    group: Group

    @property
    def phrase(self) -> str:
        return f"{self.article} {self.name}".strip()

    @property
    def prompt(self) -> str:
        """The text whose vector stands for it."""
        return {
            "landmark": f"a photo of {self.phrase}",
            "artwork": f"{self.phrase}, a famous {self.kind}",
            "product": f"{self.name} {self.kind}",
            "brand": f"{self.name} logo",
        }[self.group].lower()
