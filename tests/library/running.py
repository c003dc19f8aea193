"""Libraries of toy pictures, and the command run on them."""

import csv
import io
import json
from pathlib import Path

from typer.testing import CliRunner

from tests.toys import picture
from unicap.service.bulk.sidecars.merging import merge
from unicap.service.bulk.sidecars.packet import Packet
from unicap.service.cli import app


def unicap(load, *arguments):
    """`load` makes the engine from the settings."""
    return CliRunner().invoke(app, list(map(str, arguments)), obj=load, catch_exceptions=False)


def library(*names, folder="photos"):
    paths = [Path(folder, name) for name in names]
    for seed, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(picture(seed))
    return paths


def numbered(count, folder="photos"):
    return library(*(f"{number:03}.png" for number in range(count)), folder=folder)


def merged(old, caption, tags, photo=b""):
    packet = Packet(old)
    merge(packet, Packet(photo), caption, tags)
    return bytes(packet)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def captions_in(name):
    """(path, caption) for each row of an output, sorted."""
    text = Path(name).read_text()
    match Path(name).suffix:
        case ".txt":
            return sorted(tuple(line.split("\t")) for line in text.splitlines())
        case ".json":
            return sorted((row["file_name"], row["caption"]) for row in json.loads(text))
        case ".csv":
            rows = csv.DictReader(io.StringIO(text))
        case _:
            rows = json_lines(text)
    return sorted((row["path"], row.get("caption", "")) for row in rows)
