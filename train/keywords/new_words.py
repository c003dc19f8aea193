"""`unicap-train add-words`: keywords and proper names for a finished bundle, with no training."""

import csv
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from unicap.model.bundle.dictionary import Traits
from unicap.model.bundle.folder import Bundle
from unicap.model.contract.errors import DataError
from unicap.model.contract.proper_name import ProperName
from unicap.model.perception.stored import RECOGNITION, read_names
from unicap.train.data.embedding import Embedder
from unicap.train.sources.decoding import read_text

_ARTICLES = ("the", "a", "an", "")
_COLUMNS = ("name", "article", "kind")
_LONE_HEADERS = ("name", "names", "word", "words", "keyword", "keywords")


def read_entries(path: Path, encoding: str | None = None) -> list[str | ProperName]:
    """A line is a keyword, less any synonyms after a comma, or NAME | ARTICLE | KIND. A CSV file will do."""
    groups = {name.kind: name.group for name, _ in read_names(RECOGNITION / "names")}
    entries: list[str | ProperName] = []
    for number, (name, *facts) in _rows(path, encoding):
        if not any(facts):
            entries += filter(None, [name.split(",")[0].strip()])
            continue
        if not name or len(facts) != 2 or facts[0].lower() not in _ARTICLES or not facts[1]:
            raise DataError(
                f"{path}, line {number}: write a name, its article (the, a, an or nothing) and its kind, "
                "as in: Eiffel Tower | the | tower"
            )
        article, kind = facts[0].lower(), facts[1].lower()
        group = groups.get(kind, "landmark" if article == "the" else "product")
        entries.append(ProperName(name, article, kind, group))
    if not entries:
        raise DataError(f"{path} has no words. Write one word or name on each line.")
    return entries


def _rows(path: Path, encoding: str | None) -> list[tuple[int, list[str]]]:
    """Each line's number and cells. A header gives the columns' order, and what is above it is left out."""
    lines = read_text(path, encoding).splitlines()
    for number, line in enumerate(lines, 1):
        if line.count('"') % 2 and re.search(r'(^|[|\t;,]) *"', line):
            raise DataError(f"{path}, line {number}: a quotation mark is not closed. Keep a row on one line.")
    rows = [(number, _cells(line)) for number, line in enumerate(lines, 1) if not line.startswith("sep=")]
    for at, (_, cells) in enumerate(rows):
        if set(_COLUMNS) <= set(header := [cell.lower() for cell in cells]):
            named = ((number, dict(zip(header, row, strict=False))) for number, row in rows[at + 1 :])
            return [(number, [row.get(column, "") for column in _COLUMNS]) for number, row in named]
    names = {number for number, cells in rows if len(cells) == 3 and cells[1].lower() in _ARTICLES}
    if path.suffix.lower() == ".csv":
        return rows[1:] if rows and "".join(rows[0][1]).lower() in _LONE_HEADERS else rows
    # In a plain list, what follows a comma is a synonym, unless it is an article.
    plain = {number for number, line in enumerate(lines, 1) if not re.search(r"[|\t;]", line)} - names
    return [(number, cells[:1] if number in plain else cells) for number, cells in rows]


def _cells(line: str) -> list[str]:
    line = line.strip().replace("\t", "|")
    mark = next((mark for mark in "|;" if mark in re.sub(r'"[^"]*"', "", line)), ",")
    reader = csv.reader([line], delimiter=mark, skipinitialspace=True)
    cells = [" ".join(cell.split()) for cell in next(reader)]
    while cells and not cells[-1]:
        cells.pop()
    return cells or [""]


def with_entries(bundle: Bundle, entries: list[str | ProperName], embedder: Embedder) -> Bundle:
    """A word that is there already only takes the new spelling. New words count as well-known things."""
    old, manifest = bundle.dictionary, bundle.manifest
    given = {(one if isinstance(one, str) else one.name).lower(): one for one in entries}
    names = {name.name.lower(): name for name in manifest.names}
    given = {key: one for key, one in given.items() if key not in names or not isinstance(one, str)}
    names |= {key: one for key, one in given.items() if not isinstance(one, str)}
    kept = [row for row, word in enumerate(old.words) if isinstance(given.get(word.lower(), ""), str)]
    known = {old.words[row].lower() for row in kept}
    new = [one for key, one in given.items() if key not in known]

    texts = [old.template.format(one.lower()) if isinstance(one, str) else one.prompt for one in new]
    vectors = np.concatenate([old.vectors[kept], *(chunk for _, chunk in embedder.chunks(texts, len(texts)))])
    spelt = [*(given.get(old.words[row].lower(), old.words[row]) for row in kept), *new]
    traits, more = old.traits, (0, len(new))
    if traits:
        # Where captions are composed, a name is put in that way, and the decoder need not try.
        marked = np.array([isinstance(one, str) or not manifest.composed_styles for one in new], bool)
        things = np.concatenate([traits.things[kept], marked])
        traits = Traits(np.pad(traits.priors[kept], more), things, np.pad(traits.everyday[kept], more))
    words = tuple(one if isinstance(one, str) else one.name for one in spelt)
    grown = replace(bundle, dictionary=replace(old, words=words, vectors=vectors, traits=traits))
    return grown.with_manifest(names=tuple(names.values()))
