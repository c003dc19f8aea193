"""Running the encoder and the reader on the labelled pictures."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from rich.progress import track

from unicap.model.bundle.folder import Bundle
from unicap.model.contract.errors import DataError
from unicap.model.encoders.local import local_encoder
from unicap.model.encoders.store import ClipStore
from unicap.model.images import decode_image
from unicap.model.perception.recognizer import Recognizer
from unicap.model.perception.text.reader import TextReader
from unicap.model.runtime.hardware import Hardware
from unicap.train.graphics.labels import Label, Labelled


def find_pictures(labels: Sequence[Label], folders: Sequence[Path]) -> list[Path]:
    """Each folder has an `index.jsonl`, which says where its pictures came from."""
    files = {}
    for folder in folders:
        if not (index := folder / "index.jsonl").is_file():
            raise DataError(
                f"{folder} has no index.jsonl. Make it with `python -m benchmarks.everyday make`."
            )
        for row in map(json.loads, index.read_bytes().splitlines()):
            files[row["repo"], row["path"]] = folder / row["file_name"]
    if missing := [one for one in labels if (one.repo, one.path) not in files]:
        raise DataError(
            f"{len(missing)} labelled pictures are missing, such as {missing[0].repo}/{missing[0].path}."
        )
    return [files[one.repo, one.path] for one in labels]


def see(labels: Sequence[Label], files: Sequence[Path], bundle: Bundle) -> Iterator[Labelled]:
    spec, reader, recognizer = bundle.manifest.clip, TextReader(), Recognizer(bundle, torch.device("cpu"))
    encoder = local_encoder(spec, ClipStore(), Hardware.choose("cpu"))
    for label, file in zip(labels, track(files, "Reading"), strict=True):
        data = file.read_bytes()
        features = encoder.encode(decode_image(data, spec.preprocessing)[None])
        lines = reader.read_file(data) if label.read else None
        yield Labelled(label, features.vector[0].numpy(), recognizer.look(features)[0].cosines, lines)
