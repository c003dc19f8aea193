"""The files of `extras/recognition`. docs/recognition.md says how each is made."""

import gzip
import hashlib
import itertools
import json
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from unicap.model.contract.proper_name import Group, ProperName
from unicap.model.contract.sight import Standing
from unicap.model.contract.things import Things
from unicap.model.perception.goods import GOODS
from unicap.model.perception.tags import Lineage
from unicap.model.text.noun_phrases import parse

RECOGNITION = Path(__file__).parents[1] / "extras" / "recognition"
_LISTS: dict[str, Standing] = {
    "famous.tsv": "famous",
    "written.tsv": "known",
    "name-suggestion-index.tsv": "obscure",
    "simple-icons.tsv": "obscure",
}


def suits(fingerprint: str) -> bool:
    """The vectors and the head mean something only with the encoder that made them."""
    return bool(json.loads((RECOGNITION / "manifest.json").read_bytes())["encoder"] == fingerprint)


def read_prompts(path: Path) -> list[tuple[str, str, str]]:
    """The question, the answer and the text of each prompt, in the file's order."""
    return [
        (question, answer, text)
        for question, answers in tomllib.loads(path.read_text("utf-8")).items()
        for answer, texts in answers.items()
        for text in texts
    ]


def read_names(folder: Path) -> list[tuple[ProperName, Standing]]:
    return [
        (ProperName(name, article, kind, cast(Group, group)), standing)
        for file, standing in _LISTS.items()
        for line in (folder / file).read_text("utf-8").splitlines()
        for name, article, kind, group in [line.split("\t")]
    ]


def makers(listed: Sequence[tuple[ProperName, Standing]]) -> list[ProperName]:
    return [name for name, standing in listed if standing != "obscure" and name.kind in GOODS]


def read_groups(path: Path) -> dict[str, str]:
    """Each line of the file, with the [group] that it stands under."""
    groups, group = {}, ""
    for line in path.read_text("utf-8").splitlines():
        if line.startswith("["):
            group = line.strip("[]")
        elif line and not line.startswith("#"):
            groups[line] = group
    return groups


def read_traits(path: Path) -> dict[tuple[str, str], list[tuple[str, str]]]:
    """For each group and setting, example phrases without it and with it. Colours have the group ""."""
    tables = tomllib.loads(path.read_text("utf-8"))
    colours = tables.pop("colours")
    return {
        ("", word): [(one, parse(one).described(word)) for one in colours["examples"]]
        for word in colours["words"]
    } | {
        (group, words): [(one, f"{one} {words}") for one in table["examples"]]
        for group, table in tables.items()
        for words in table["settings"]
    }


def subject_prompt(phrase: str) -> str:
    """As the starter's keywords are embedded, so that their scores compare."""
    return f"this is {phrase.lower()}"


def read_things(folder: Path) -> Things:
    return Things.model_validate_json(gzip.decompress((folder / "things.json.gz").read_bytes()))


def read_lineages(folder: Path) -> dict[str, Lineage]:
    """Each line has a word and then its broader terms. An = before the first marks a synonym."""
    lines = gzip.decompress((folder / "broader.tsv.gz").read_bytes()).decode().splitlines()
    return {
        word: Lineage(tuple(term.removeprefix("=") for term in terms), any("=" in term for term in terms))
        for word, *terms in (line.split("\t") for line in lines)
    }


def embedded_texts(folder: Path) -> dict[str, list[str]]:
    """Those of each tensor in `vectors.safetensors`."""
    listed = read_names(folder / "names")
    kinds, goods = sorted({name.kind for name, _ in listed}), [one.word for one in GOODS.values()]
    return {
        "prompts": [text for _, _, text in read_prompts(folder / "questions.toml")],
        "names": [name.prompt for name, _ in listed],
        "goods": [f"{name.name} {GOODS[name.kind].word}".lower() for name in makers(listed)],
        # A name has to fit better than these, and than the prompts for photos.
        "ordinary": [f"a photo of a {kind}" for kind in kinds],
        "unbranded": [*goods, *(f"a photo of {word}" for word in (*goods, "doughnuts"))],
    }


def texts_digest(folder: Path) -> str:
    """Of all that `vectors.safetensors` was made from, to show when it has to be made again."""
    texts = itertools.chain.from_iterable(embedded_texts(folder).values())
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()


def subjects_digest(folder: Path) -> str:
    """The same for `subjects.safetensors`."""
    pairs = itertools.chain.from_iterable(read_traits(folder / "traits.toml").values())
    texts = [*read_groups(folder / "subjects.txt"), *itertools.chain.from_iterable(pairs)]
    return hashlib.sha256("\n".join(map(subject_prompt, texts)).encode()).hexdigest()
