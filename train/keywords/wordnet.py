"""WordNet's nouns: which words name things, and what each is a kind of."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from unicap.model.contract.errors import DataError
from unicap.train.sources.decoding import read_text

# WordNet's lexicographer files for animals, artifacts, foods, natural objects and plants.
_THINGS = frozenset({"05", "06", "13", "17", "20"})
_PEOPLE = "18"
_ABUSIVE = ("ethnic slur", "disparagement", "obscenity")


@dataclass(frozen=True)
class _Sense:
    kind: str
    parents: tuple[str, ...]
    usages: tuple[str, ...]


class WordNet:
    """Reads index.noun and data.noun of WordNet 3. A sense is known by its offset there."""

    def __init__(self, folder: Path) -> None:
        try:
            self._senses = {fields[0]: _sense(fields) for fields in _records(folder / "data.noun")}
            self._uses = {
                fields[0].replace("_", " "): fields[-int(fields[2]) :]
                for fields in _records(folder / "index.noun")
            }
        except (IndexError, ValueError) as error:
            raise DataError(f"{folder} does not hold WordNet 3's index.noun and data.noun.") from error
        self._abusive = {sense for word in _ABUSIVE for sense in self._uses.get(word, ())}

    def thing(self, word: str, usually: bool = False) -> str | None:
        """The word's commonest sense as a thing. With `usually`, only if that is its commonest of all."""
        uses = self._uses.get(word, [])[: 1 if usually else None]
        return next((sense for sense in uses if self._senses[sense].kind in _THINGS), None)

    def first_sense(self, word: str) -> str | None:
        return next(iter(self._uses.get(word, ())), None)

    def is_person(self, word: str) -> bool:
        return any(self._senses[sense].kind == _PEOPLE for sense in self._uses.get(word, [])[:1])

    def is_abusive(self, word: str) -> bool:
        """In any of its senses."""
        return any(
            self._abusive.intersection(self._senses[sense].usages) for sense in self._uses.get(word, ())
        )

    def parents(self, sense: str) -> tuple[str, ...]:
        return self._senses[sense].parents

    def lineage(self, sense: str) -> set[str]:
        """The sense, and all that it is a kind of."""
        return {sense}.union(*map(self.lineage, self.parents(sense)))


def _records(path: Path) -> Iterator[list[str]]:
    return (line.split("|")[0].split() for line in read_text(path).splitlines() if line[:1].strip())


def _sense(fields: list[str]) -> _Sense:
    links = fields[5 + 2 * int(fields[3], 16) :]
    targets = list(zip(links[::4], links[1::4], strict=True))
    parents = tuple(target for link, target in targets if link in ("@", "@i"))
    return _Sense(fields[1], parents, tuple(target for link, target in targets if link == ";u"))
