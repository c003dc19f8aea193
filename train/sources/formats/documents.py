"""Files that are one JSON document: COCO, Karpathy, or a list of records. They are loaded whole."""

import json
from collections.abc import Iterator
from pathlib import Path

from unicap.model.contract.errors import DataError
from unicap.train.sources.columns import fold
from unicap.train.sources.decoding import read_json
from unicap.train.sources.rows import Row, read_rows
from unicap.train.sources.selection import fold_value
from unicap.train.sources.source import Sample, Skipped, Source


def read_document(source: Source) -> Iterator[Sample | Skipped]:
    file = source.path
    document = read_json(file, source.encoding, 'or set format = "jsonl" if it has one record a line')
    parts = {fold(name): part for name, part in document.items()} if isinstance(document, dict) else {}
    images, annotations = parts.get("images"), parts.get("annotations")
    if isinstance(images, list) and isinstance(annotations, list) and source.format != "karpathy":
        return read_rows(source, coco_rows(file, images, annotations))
    if isinstance(images, list) and source.format != "coco":
        return read_rows(source, _one_split(source, list(karpathy_rows(file, images))))
    if isinstance(document, list) and source.format in ("auto", "jsonl"):
        return read_rows(source, _rows(file, "", document))
    raise DataError(
        f'{file} is not laid out as expected: COCO has the lists "images" and "annotations", and Karpathy '
        'has "images", each with "sentences". Check `format`, or convert the file to JSON Lines.'
    )


def coco_rows(file: Path, images: list[object], annotations: list[object]) -> Iterator[Row | Skipped]:
    """A row for each caption, with its image's fields; then one for each image that has no caption."""
    by_id: dict[str, Row] = {}
    for row in _rows(file, "images", images):
        if isinstance(row, Skipped):
            yield row
            continue
        first = by_id.setdefault(id_key(row.cells.get("id")), row)
        if first.cells.get("filename") != row.cells.get("filename"):
            raise DataError(f"{row.place} has the same id as {first.place}. Give each image its own id.")

    uncaptioned = dict(by_id)
    for row in _rows(file, "annotations", annotations):
        if isinstance(row, Skipped):
            yield row
        elif (image_id := id_key(row.cells.get("imageid"))) in by_id:
            uncaptioned.pop(image_id, None)
            yield Row(row.place, {**by_id[image_id].cells, **row.cells})
        else:
            yield Skipped(row.place, f"no image has the id {image_id}")
    yield from (Row(row.place, {**row.cells, "caption": None}) for row in uncaptioned.values())


def karpathy_rows(file: Path, images: list[object]) -> Iterator[Row | Skipped]:
    """A row for each image, whose `filename` includes its folder."""
    for row in _rows(file, "images", images):
        if isinstance(row, Row) and row.cells.get("filepath") and row.cells.get("filename"):
            row = Row(row.place, {**row.cells, "filename": "{filepath}/{filename}".format_map(row.cells)})
        yield row


def id_key(value: object) -> str:
    """9, 9.0 and "9" are one id: JSON's keys are always text, and pandas writes floats."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _one_split(source: Source, rows: list[Row | Skipped]) -> list[Row | Skipped]:
    """Refuses to read several splits unasked, which would train on the test set without a word."""
    images = [row.cells for row in rows if isinstance(row, Row)]
    if images and not any("sentences" in image for image in images):
        raise DataError(f"{source.path} lists images but no captions. Name the file that has the captions.")
    splits = sorted({fold_value(image["split"]) for image in images if "split" in image})
    if len(splits) > 1 and not source.splits:
        usual = json.dumps([split for split in ("train", "restval") if split in splits] or splits[:1])
        raise DataError(f"{source.path} has the splits {', '.join(splits)}. Choose, as in split = {usual}.")
    return rows


def _rows(file: Path, list_name: str, items: list[object]) -> Iterator[Row | Skipped]:
    for index, item in enumerate(items):
        place = f"{file}:{list_name}[{index}]"
        if isinstance(item, dict):
            yield Row(place, {fold(name): value for name, value in item.items()})
        else:
            yield Skipped(place, "not a JSON object")
