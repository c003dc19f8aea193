"""Writes a caption file, and reads a source into values that are easy to compare."""

import json
import os

from unicap.train.sources import Sample, Skipped, Source, read_source


def write(path, content):
    if isinstance(content, dict | list):
        content = json.dumps(content)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def read(path, **settings):
    """([(image's content or None, caption, ...)], [(key within the folder, reason)])"""
    items = list(read_source(Source(path=path, **settings)))
    samples = [
        (item.image and item.read_image().decode(), *item.captions)
        for item in items
        if isinstance(item, Sample)
    ]
    return samples, [
        (item.key.rpartition(os.sep)[2], item.reason) for item in items if isinstance(item, Skipped)
    ]


def read_clean(path, **settings):
    samples, skipped = read(path, **settings)
    assert skipped == []
    return samples
