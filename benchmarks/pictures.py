"""Kinds, headlines and proper names on labelled pictures: python -m benchmarks.pictures FOLDER

FOLDER holds the pictures and a labels.jsonl, each of whose lines is a `Label`.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

import typer
from pydantic import BaseModel

from benchmarks.harness import caption_files
from unicap.model.contract.reply import CaptionReply, Kind
from unicap.model.perception.names import bare_letters


class Label(BaseModel):
    file: str
    group: Literal["graphic", "landmark", "brand", "sign"]
    kind: Kind
    also_kinds: tuple[Kind, ...] = ()  # A slide that holds one chart is either.
    headline: str | None = None
    names: tuple[str, ...] = ()  # Any one will do.


def verdicts(label: Label, reply: CaptionReply) -> Iterator[tuple[str, bool]]:
    if label.group == "graphic":
        yield "Graphics of the right kind", reply.kind in (label.kind, *label.also_kinds)
    if label.headline:
        yield (
            f"Headlines of {label.group}s quoted",
            bare_letters(label.headline) in bare_letters(reply.caption),
        )
    if label.group in ("landmark", "brand"):
        named = any(name in reply.caption for name in label.names)
        yield f"Named, of the {label.group}s", named
        yield "Named, of both", named


def main(
    folder: Path, save: Annotated[Path | None, typer.Option(help="For the replies, to read.")] = None
) -> None:
    lines = (folder / "labels.jsonl").read_text("utf-8").splitlines()
    labels = [Label.model_validate_json(line) for line in lines]
    replies, results = caption_files([folder / label.file for label in labels]), defaultdict(list)
    for label, reply in zip(labels, replies, strict=True):
        for question, right in verdicts(label, reply):
            results[question].append(right)
    for question, answers in sorted(results.items()):
        print(f"{question}: {sum(answers)} of {len(answers)}, {sum(answers) / len(answers):.0%}")
    if save:
        saved = {one.file: reply.model_dump(mode="json") for one, reply in zip(labels, replies, strict=True)}
        save.write_text(json.dumps(saved, indent=1), "utf-8")


if __name__ == "__main__":
    typer.run(main)
