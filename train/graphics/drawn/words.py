"""Random words for drawn graphics."""

import random
import textwrap
import tomllib
from collections.abc import Sequence
from pathlib import Path


class Words(random.Random):
    def __init__(self, seed: int, sentences: Sequence[str]) -> None:
        """`sentences` are real ones, for long titles and for prose."""
        super().__init__(seed)
        lists = tomllib.loads(Path(__file__).with_name("words.toml").read_text("utf-8"))
        self._lists: dict[str, list[str]] = {
            name: [one.strip() for one in text.split(",")] for name, text in lists.items()
        }
        self._sentences = sentences

    def often(self, chance: float) -> bool:
        return self.random() < chance

    def one(self, name: str) -> str:
        return self.choice(self._lists[name])

    def some(self, name: str, least: int, most: int) -> list[str]:
        return self.sample(self._lists[name], self.randint(least, most))

    def heading(self) -> str:
        verb, topic, suffix = self.one("verb"), self.one("topic"), self.one("suffix")
        return self.choice([topic, f"{verb} {topic.lower()}", f"{verb} {topic}", f"{topic} {suffix}"])

    def sentence(self) -> str:
        return self.choice(self._sentences)

    def prose(self) -> str:
        return " ".join(f"{self.sentence().rstrip('.')}." for _ in range(self.randint(1, 2)))

    def chart_title(self) -> list[str]:
        """Its lines."""
        measure = self.one("measure").partition(" (")[0]
        short = f"{measure} {self.choice(['by', 'vs', 'per', 'over'])} {self.one('scale')}"
        return self.wrapped(self.choice([short, short, measure, self.heading(), self.sentence()]), 50)

    def wrapped(self, text: str, width: int) -> list[str]:
        return textwrap.wrap(text, width + self.randint(0, width // 2), break_long_words=False)

    def font(self) -> str:
        return self.choice(["Liberation Sans"] * 3 + ["DejaVu Sans", "Liberation Serif"])
