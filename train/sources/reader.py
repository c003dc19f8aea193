"""Recognises a source's format and hands it to that format's reader."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from unicap.model.contract.errors import DataError
from unicap.model.shards.finding import PARQUET, SHARD_SUFFIXES, TAR_SUFFIXES, is_hidden, is_pattern
from unicap.train.sources.decoding import decode, first_lines
from unicap.train.sources.folder_index import open_index
from unicap.train.sources.formats.documents import read_document
from unicap.train.sources.formats.exports import ANY_COLUMNS, PAGE_COLUMNS, find_exports
from unicap.train.sources.formats.lines import entity_rows, flickr_rows, json_rows, read_plain_text
from unicap.train.sources.formats.shard_labels import labels_shards, read_shard_labels
from unicap.train.sources.formats.shards import has_shards, holds_results, read_shards
from unicap.train.sources.formats.sidecars import read_sidecars
from unicap.train.sources.formats.tables import looks_like_table, read_table
from unicap.train.sources.locating import is_image_name
from unicap.train.sources.rows import Row, read_rows
from unicap.train.sources.selection import HELD_OUT
from unicap.train.sources.source import MODEL_LABELLED, Sample, Skipped, Source

_METADATA_NAMES = tuple(
    f"metadata.{kind}{packed}" for kind in ("jsonl", "csv", "tsv") for packed in ("", ".gz")
)
_FLICKR_MARK = re.compile(r"\.[A-Za-z]{3,4}#\d")


def read_source(source: Source) -> Iterator[Sample | Skipped]:
    """Stream a source's samples, in the same order every time. Images are located but not opened.

    A bad sample is yielded as `Skipped`; a source that cannot be understood raises `DataError`.
    """
    images = source.images and source.images.expanduser()
    source = source.model_copy(update={"path": source.path.expanduser(), "images": images})
    if images and not images.is_dir():
        raise DataError(f"{images} is not a folder. Set `images` to the folder that holds the images.")
    decode(b"", str(source.path), source.encoding)  # A misspelt encoding is not the fault of one sample.
    empty = True
    try:
        for item in _read(source):
            empty = False
            yield item
    except OSError as error:
        raise DataError(
            f"Cannot read {error.filename or source.path}: {error.strerror}. Check the path and permissions."
        ) from error
    if empty:
        raise DataError(f"{source.path} holds no captions. Check `path`.")


def is_model_labelled(source: Source) -> bool:
    """Whether `unicap dataset` or `unicap-train label` wrote it, or its first row says the same."""
    path = source.path.expanduser()
    places = [path, *(path / split for split in source.splits)]
    if any(map(holds_results, places)):
        return True
    path = path / "metadata.jsonl" if path.is_dir() else path
    if not (path.name.lower().removesuffix(".gz").endswith(".jsonl") and path.is_file()):
        return False
    first = next(json_rows(source.model_copy(update={"path": path})), None)
    return isinstance(first, Row) and first.cells.get("origin") == MODEL_LABELLED


def _read(source: Source) -> Iterator[Sample | Skipped]:
    path = source.path
    named_as_shards = path.name.lower().endswith(SHARD_SUFFIXES) or (
        is_pattern(str(path)) and not path.exists()
    )
    if source.format == "webdataset" or (source.format == "auto" and named_as_shards):
        return read_shards(source)
    if not path.exists():
        raise DataError(f"{path} does not exist. Check `path`.")
    if path.is_dir() and source.format not in ("auto", "folder"):
        raise DataError(f'{path} is a folder, but format = "{source.format}" reads a file. Name the file.')
    if path.is_dir():
        return _read_folder(source)
    if source.format == "folder":
        raise DataError(f'{path} is a file, but format = "folder". Name its folder, or remove `format`.')
    return _read_file(source)


def _read_file(source: Source) -> Iterator[Sample | Skipped]:
    match _recognise(source) if source.format == "auto" else source.format:
        case "document" | "coco" | "karpathy":
            return read_document(source)
        case "jsonl" if labels_shards(next(json_rows(source), None)):
            return read_shard_labels(source, json_rows(source))
        case "jsonl":
            return read_rows(source, json_rows(source))
        case "entities":
            return read_rows(source, entity_rows(source))
        case "flickr":
            return read_rows(source, flickr_rows(source))
        case "table":
            return read_table(source)
        case _:
            _refuse_column_settings(source, "plain captions, one a line")
            return read_plain_text(source)


def _recognise(source: Source) -> str:
    """Goes by the content first: a captions.txt may be any of four formats."""
    suffix = Path(source.path.name.lower().removesuffix(".gz")).suffix
    head = first_lines(source.path, source.encoding)
    lines = [line.strip() for _, line in head]
    if not lines:
        return "jsonl"  # any reader finds nothing in it, and this one has no settings to object to
    if suffix in (".jsonl", ".ndjson"):
        return "document" if lines[0].startswith("[") else "jsonl"
    if len(lines) > 1 and _is_json_object(lines[0]):
        return "jsonl"
    if suffix == ".json" or lines[0].startswith(('{"', '[{"')) or lines[0] in ("{", "["):
        return "document"
    if 2 * sum(bool(_FLICKR_MARK.search(line)) for line in lines) >= len(lines):
        return "flickr"
    if suffix in (".csv", ".tsv") or looks_like_table(source, head):
        return "table"
    if 2 * sum(is_image_name(line.split()[0].rstrip(":")) for line in lines) >= len(lines):
        return "flickr"  # "a.jpg A dog." must not pass for a caption without an image
    return "text"


def _is_json_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except json.JSONDecodeError:
        return False


def _read_folder(source: Source) -> Iterator[Sample | Skipped]:
    folder = source.path
    with open_index() as index:
        metadata = [file for name in _METADATA_NAMES if (file := index.find(folder, name))]
        downloads = find_exports(index.entries(folder), PAGE_COLUMNS)
        inner = [e for e in index.entries(folder) if not (metadata or is_hidden(e.name)) and e.is_dir()]
    names = {each.name.lower() for each in inner}

    if len(metadata) > 1:
        raise DataError(f"{folder} has both {metadata[0].name} and {metadata[1].name}. Set `path` to one.")
    if metadata or downloads:
        yield from _read_agreeing(source, list(dict.fromkeys(metadata + downloads)), sidecars=not metadata)
    elif source.format == "auto" and has_shards(folder, TAR_SUFFIXES):
        yield from read_shards(source)
    elif source.splits and inner:
        for split in source.splits:
            if not (folder / split).is_dir():
                raise DataError(f"{folder} has no folder {split}. Choose from: {', '.join(sorted(names))}.")
            yield from _read_folder(source.model_copy(update={"path": folder / split, "split": None}))
    elif "train" in names and names & HELD_OUT:
        raise DataError(
            f'{folder} has the splits {", ".join(sorted(names))}. Choose, as in split = "train", '
            "or set `path` to a caption file."
        )
    elif listed := {each for each in inner for name in _METADATA_NAMES if (each / name).is_file()}:
        for each in inner:
            own = source.model_copy(update={"path": each})
            yield from _read_folder(own) if each in listed else read_sidecars(each, source.encoding)
    else:
        yield from _read_sidecar_folder(source)


def _read_sidecar_folder(source: Source) -> Iterator[Sample | Skipped]:
    if _has_sidecars(source):
        _refuse_column_settings(source, "images with .txt files")
        return read_sidecars(source.path, source.encoding)
    if files := find_exports(sorted(source.path.iterdir()), ANY_COLUMNS):
        return _read_agreeing(source, files, sidecars=False)
    if has_shards(source.path, PARQUET):
        return read_shards(source)
    raise DataError(
        f"{source.path} has no captioned images. Put a.txt beside a.jpg, add a metadata.csv with the "
        "columns file_name and text, or set `path` to the caption file."
    )


def _has_sidecars(source: Source) -> bool:
    return any(isinstance(item, Sample) for item in read_sidecars(source.path, source.encoding))


def _read_agreeing(source: Source, files: list[Path], sidecars: bool) -> Iterator[Sample | Skipped]:
    """The first of a folder's caption files. To pass over one that differs could lose a person's edits."""

    def read(file: Path) -> Iterator[Sample | Skipped]:
        settings = {"path": file, "format": "auto", "images": source.images or source.path}
        return _read_file(source.model_copy(update=settings))

    rivals = {file.name: read(file) for file in files[1:]}
    if sidecars and _has_sidecars(source):
        rivals["the .txt files"] = read_sidecars(source.path, source.encoding)
    for name, rival in rivals.items():
        if _captions(rival) != _captions(read(files[0])):
            raise DataError(
                f"{source.path} has both {files[0].name} and {name}, and their captions differ. "
                "Name the file to read in place of the folder, or move the other away."
            )
    return read(files[0])


def _captions(items: Iterator[Sample | Skipped]) -> dict[object, set[str]]:
    return {item.image: set(item.captions) for item in items if isinstance(item, Sample)}


def _refuse_column_settings(source: Source, reading: str) -> None:
    for setting in ("images", "split", "where", "image_column", "caption_column"):
        if getattr(source, setting):
            raise DataError(
                f"{source.path} reads as {reading}, where `{setting}` has no meaning. "
                f"Remove `{setting}`, or set `format`."
            )
