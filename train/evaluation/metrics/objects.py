"""Whether the objects that captions name are there: CHAIR (Rohrbach et al., 2018), and recall."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Self

from unicap.model.contract.errors import DataError
from unicap.train.evaluation.metrics.words import tokenize
from unicap.train.sources.decoding import read_json, read_lines

_ANIMALS = "bird cat dog horse sheep cow elephant bear zebra giraffe animal cub".split()
# CHAIR's pairs of words that name less than their parts do: a baby elephant is no person.
_PAIRS = (
    *((f"{age} {animal}", animal) for age in ("baby", "adult") for animal in _ANIMALS),
    ("passenger jet", "jet"),
    ("passenger train", "train"),
    ("train track", ""),
    ("home plate", ""),
)
_PLURALS = (
    ("$", "s"),
    ("(?<=[sxho])$", "es"),
    ("y$", "ies"),
    ("fe?$", "ves"),
    ("man$", "men"),
    ("ouse$", "ice"),
    ("oose$", "eese"),
)
_COCO_FILE = re.compile(r"(?<!\d)\d{12}$")


class ObjectNames:
    def __init__(self, lines: Iterable[str]) -> None:
        """Each line has an object's name and then its other names, with commas."""
        groups = [[" ".join(tokenize(name)) for name in line.split(",") if name.strip()] for line in lines]
        objects = {name: names[0] for names in groups for name in names}
        objects |= {pair: objects.get(meaning, "") for pair, meaning in _PAIRS}
        self._objects = {form: found for name, found in objects.items() for form in _plurals(name)} | objects
        self._longest = max(len(name.split()) for name in objects)

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(line for _, line in read_lines(path))

    def find(self, caption: str) -> set[str]:
        """The objects that a caption names, each by its first name."""
        return set(self.mentions(caption))

    def present(self, labels: Iterable[str], references: Iterable[str]) -> set[str]:
        """What is in a picture, by its labels and by what people said of it."""
        return {name for text in (*labels, *references) for name in self.mentions(text)}

    def mentions(self, caption: str) -> list[str]:
        """In order, with repeats. The longest name wins, so a hot dog is not also a dog."""
        words, found = tokenize(caption), []
        if {"toilet", "toilets"}.intersection(words):  # Its seat is no chair.
            words = [word for word in words if word not in ("seat", "seats")]
        while words:
            names = (" ".join(words[:size]) for size in range(self._longest, 0, -1))
            name = next((name for name in names if name in self._objects), words[0])
            found.append(self._objects.get(name, ""))
            del words[: name.count(" ") + 1]
        return list(filter(None, found))


class ObjectLabels:
    """Which objects each picture holds."""

    def __init__(self, path: Path) -> None:
        """The file maps ids or file names to lists of objects, or holds several such maps by name."""
        document = read_json(path)
        parts = list(document.values()) if isinstance(document, dict) else []
        maps = parts if all(isinstance(part, dict) for part in parts) else [document]
        self._labels: Mapping[str, list[str]] = {key: names for one in maps for key, names in one.items()}
        if not self._labels or not all(map(_is_names, self._labels.values())):
            raise DataError(f'{path} should list each image\'s objects, as in {{"42": ["dog", "couch"]}}.')

    def of(self, file_name: str, image_id: str = "") -> list[str] | None:
        """None for a picture that is not listed. A COCO file's name gives its id."""
        file = PurePath(file_name)
        keys = (
            image_id,
            file_name,
            file.name,
            *(str(int(digits)) for digits in _COCO_FILE.findall(file.stem)),
        )
        return next((self._labels[key] for key in keys if key in self._labels), None)


def score_objects(
    names: ObjectNames, captions: Sequence[str], truths: Sequence[set[str]]
) -> dict[str, float]:
    mentions = [names.mentions(caption) for caption in captions]
    pairs = list(zip(mentions, truths, strict=True))
    invented = [sum(name not in there for name in named) for named, there in pairs]
    found = sum(len(there.intersection(named)) for named, there in pairs)
    return {
        "chair_s": 100 * sum(map(bool, invented)) / len(captions),
        "chair_i": 100 * sum(invented) / max(1, sum(map(len, mentions))),
        "objects_named": 100 * found / max(1, sum(map(len, truths))),
    }


def _plurals(name: str) -> list[str]:
    """Every ending that might apply. A form that is no word, such as "giraves", matches nothing.

    `pluralizer` gives one form only, and so misses the "persons" of COCO's own references.
    """
    return [re.sub(ending, plural, name) for ending, plural in _PLURALS]


def _is_names(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)
