"""A benchmark's files: its annotations, read into one shape, its photos, and captions to be scored."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unicap.model.contract.errors import DataError, ImageError
from unicap.train.sources.decoding import read_json
from unicap.train.sources.folder_index import open_index
from unicap.train.sources.formats.documents import coco_rows, id_key, karpathy_rows
from unicap.train.sources.locating import find_root, locate
from unicap.train.sources.rows import Row

_NAMES_TO_TRY = 50


@dataclass(frozen=True)
class BenchmarkImage:
    """One image of a benchmark. A test set that keeps its references secret gives none."""

    id: int | str
    file_name: str
    references: tuple[str, ...]
    domain: str | None = None  # nocaps: in-domain, near-domain or out-domain

    @property
    def key(self) -> str:
        return id_key(self.id)


def read_references(path: Path, split: str = "test", encoding: str | None = None) -> list[BenchmarkImage]:
    """`split` applies to a Karpathy file alone."""
    document = read_json(path, encoding)
    try:
        items = _items(document, split, path)
    except KeyError as error:
        raise _unknown_layout(path, f"an entry has no {error}") from error
    except (TypeError, AttributeError) as error:
        raise _unknown_layout(path, "an entry is of the wrong type") from error
    if not items:
        raise DataError(f"{path} lists no images. Name the benchmark's annotation file.")
    return list({item.key: item for item in items}.values())


def _items(document: Any, split: str, path: Path) -> list[BenchmarkImage]:
    if not isinstance(document, dict):
        raise _unknown_layout(path, "it is not a JSON object, so it may be a results file")
    images = document.get("images", [])
    if images and "sentences" in images[0]:
        return _karpathy(images, split, path)
    if "images" in document or "annotations" in document:
        return _coco(images, document.get("annotations", []), path)
    if "data" in document:  # TextCaps has a row for each caption, which repeats all its image's references.
        named = {row["image_id"]: row.get("reference_strs", []) for row in document["data"]}
        return [BenchmarkImage(key, f"{key}.jpg", _captions(texts)) for key, texts in named.items()]
    return [BenchmarkImage(key, key, _captions(captions)) for key, captions in document.items()]


def _coco(images: list[Any], annotations: list[Any], path: Path) -> list[BenchmarkImage]:
    """Also nocaps, which adds a domain to each image, and VizWiz, which flags spam and stock sentences."""
    images = images or [{"id": one["image_id"]} for one in annotations]
    captions: defaultdict[str, list[str]] = defaultdict(list)
    for cells in (row.cells for row in coco_rows(path, images, annotations) if isinstance(row, Row)):
        if cells["caption"] is not None and not (cells.get("isrejected") or cells.get("isprecanned")):
            captions[id_key(cells["imageid"])].append(cells["caption"])
    return [
        BenchmarkImage(
            image["id"],
            str(image.get("file_name") or image["id"]),
            _captions(captions[id_key(image["id"])]),
            str(image["domain"]) if image.get("domain") else None,
        )
        for image in images
    ]


def _karpathy(images: list[Any], split: str, path: Path) -> list[BenchmarkImage]:
    splits = sorted({image["split"] for image in images})
    if split not in splits:
        raise DataError(f"{path} has no split {split!r}. Set --split to one of: {', '.join(splits)}.")
    rows = karpathy_rows(path, [image for image in images if image["split"] == split])
    return [
        BenchmarkImage(
            cells["cocoid" if "cocoid" in cells else "imgid"],
            cells["filename"],
            _captions([sentence["raw"] for sentence in cells["sentences"]]),
        )
        for cells in (row.cells for row in rows if isinstance(row, Row))
    ]


def _captions(value: object) -> tuple[str, ...]:
    if not isinstance(value, list):
        raise TypeError(value)
    return tuple(caption.strip() for caption in value if caption.strip())


def _unknown_layout(path: Path, cause: str) -> DataError:
    return DataError(
        f"Cannot read references from {path}: {cause}. Name an annotation file of COCO, Karpathy, nocaps, "
        "VizWiz or TextCaps, or a JSON object that maps each image's id to a list of captions."
    )


@dataclass(frozen=True)
class Result:
    item: BenchmarkImage
    caption: str


def read_results(path: Path, items: Sequence[BenchmarkImage], encoding: str | None) -> list[Result]:
    """In the order of `items`. The file may cover only some of them, as a Karpathy run does of val2014."""
    entries = read_json(path, encoding)
    if not isinstance(entries, list) or not entries:
        raise DataError(
            f'{path} is not a COCO results file. It should be a list like [{{"image_id": 42, "caption": '
            '"A dog."}], with at least one entry.'
        )
    captions: dict[str, str] = {}
    for index, entry in enumerate(entries):
        if not (isinstance(entry, dict) and "image_id" in entry and isinstance(entry.get("caption"), str)):
            raise DataError(f'{path}: entry {index} needs an "image_id" and a "caption" that is text.')
        key = id_key(entry["image_id"])
        if key in captions:
            raise DataError(f"{path} has more than one caption for image {key}. Keep one for each image.")
        captions[key] = entry["caption"]
    known = {item.key for item in items}
    if unknown := [key for key in captions if key not in known]:
        raise DataError(
            f"{len(unknown):,} of the {len(captions):,} images in {path} are not in the references, such as "
            f"{unknown[0]}. Check that both files are for the same split; the references' ids look like "
            f"{items[0].key}."
        )
    return [Result(item, captions[item.key]) for item in items if item.key in captions]


class Photos:
    def __init__(self, items: Sequence[BenchmarkImage], references: Path, folder: Path | None) -> None:
        """With no `folder`, they are looked for near the references, as training does."""
        if folder and not folder.is_dir():
            raise DataError(f"{folder} is not a folder. Set --images to the folder that holds the images.")
        names = [item.file_name for item in items]
        with open_index() as index:
            try:
                self._folder = folder or find_root(references, names[:_NAMES_TO_TRY], index)
            except DataError as error:
                raise _none_found(names[0], f"near {references}") from error
            self._paths = {name: locate(self._folder, name, index) for name in names}
        if not any(self._paths.values()):
            raise _none_found(names[0], f"in {self._folder}")

    def read(self, item: BenchmarkImage) -> bytes:
        """Raises `ImageError`, so that callers treat a missing file as they do a damaged one."""
        path = self._paths[item.file_name]
        if path is None:
            raise ImageError(f"It is not in {self._folder}.")
        try:
            return path.read_bytes()
        except OSError as error:
            raise ImageError(f"It cannot be read: {error.strerror}.") from error


def _none_found(example: str, place: str) -> DataError:
    return DataError(f"The images, such as {example}, are not {place}. Set --images to their folder.")
