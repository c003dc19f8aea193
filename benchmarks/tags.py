"""Precision and recall of `tags` for COCO's objects: python -m benchmarks.tags REFERENCES PHOTOS OBJECTS

OBJECTS has synonyms.txt beside it. The same replies show how often an everyday photo is taken for a
graphic, and list the captions with a proper name, to be read.
"""

from pathlib import Path

import typer

from benchmarks.harness import caption_files
from unicap.train.evaluation.metrics.objects import ObjectLabels, ObjectNames
from unicap.train.evaluation.references import read_references


def main(references: Path, photos: Path, objects: Path) -> None:
    names, labels = ObjectNames.read(objects.with_name("synonyms.txt")), ObjectLabels(objects)
    items, right, given, there = read_references(references), 0, 0, 0
    replies = caption_files([photos / item.file_name for item in items])
    for item, reply in zip(items, replies, strict=True):
        truth = names.present(labels.of(item.file_name, str(item.id)) or (), item.references)
        tagged = {name for tag in reply.tags for name in names.find(tag.word)}
        right, given, there = right + len(tagged & truth), given + len(tagged), there + len(truth)
        if reply.caption[1:] != reply.caption[1:].lower():
            print(f"{item.file_name}: {reply.caption}")
    print(f"Tags: precision {right / given:.3f}, recall {right / there:.3f}")
    print(f"Not called a photo: {sum(reply.kind != 'photo' for reply in replies)} of {len(replies)}")
    print(f"With text that was read: {sum(bool(reply.text) for reply in replies)}")


if __name__ == "__main__":
    typer.run(main)
