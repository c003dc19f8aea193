"""Images with their captions beside them, in a.txt or a.jpg.txt."""

from collections.abc import Iterator
from pathlib import Path

from unicap.model.contract.errors import DataError
from unicap.model.shards.finding import is_hidden
from unicap.train.sources.captions import clean_captions, why_no_caption
from unicap.train.sources.decoding import EncodingError, read_lines
from unicap.train.sources.folder_index import FolderIndex, open_index
from unicap.train.sources.locating import is_image_name
from unicap.train.sources.source import Sample, Skipped


def read_sidecars(root: Path, encoding: str | None) -> Iterator[Sample | Skipped]:
    with open_index() as index:
        yield from (_captioned(image, index, encoding) for image in find_images(root, index))


def find_images(folder: Path, index: FolderIndex, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # a link back to a folder that is being read
        return
    for entry in index.entries(folder):
        if is_hidden(entry.name):
            continue
        if entry.is_dir():
            yield from find_images(entry, index, above | {real})
        elif is_image_name(entry.name):
            yield entry


def _captioned(image: Path, index: FolderIndex, encoding: str | None) -> Sample | Skipped:
    sidecar = index.find(image.parent, f"{image.name}.txt") or index.find(image.parent, f"{image.stem}.txt")
    if sidecar is None:
        return Skipped(str(image), f"there is no {image.stem}.txt or {image.name}.txt beside it")
    if not image.is_file():
        return Skipped(str(image), "the image is a link to a file that is missing")
    try:
        lines = [line for _, line in read_lines(sidecar, encoding)]
    except EncodingError:
        raise
    except DataError as error:
        return Skipped(str(sidecar), str(error))
    if captions := clean_captions(lines):
        return Sample(str(image), captions, image)
    return Skipped(str(sidecar), why_no_caption(lines))
