"""Which column holds the captions, and which the image."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from unicap.model.contract.errors import DataError
from unicap.train.sources.locating import is_image_name, is_url
from unicap.train.sources.source import Source

# Folded names, best first. Two columns of the same rank make a file ambiguous.
CAPTION_NAMES = (
    ("caption", "captions"),
    ("text", "txt", "sentence", "sentences", "captiontext", "imagecaption"),
    ("description", "alttext", "alt", "comment", "prompt", "raw"),
    ("title",),
)
IMAGE_NAMES = (
    ("filename", "imagefilename", "imagepath", "imagefile", "imagename", "imgpath"),
    ("image", "img", "photo", "picture", "filepath", "file", "path"),
)
_NUMBERED_CAPTION = re.compile(r"(caption|sentence)\d+")


def fold(name: str) -> str:
    """`File Name`, `file_name` and `fileName` are one column."""
    return "".join(filter(str.isalnum, name.casefold())) or name.strip()


def usual_caption_columns(names: Collection[str]) -> list[str]:
    numbered = [name for name in names if _NUMBERED_CAPTION.fullmatch(name)]
    if numbered:
        return [name for name in names if name == "caption"] + numbered
    return _best_ranked(names, CAPTION_NAMES)


def caption_columns(source: Source, file: Path, names: Mapping[str, str]) -> list[str]:
    """`names` maps each folded name to the file's own spelling."""
    if source.caption_column:
        return [require_column(source.caption_column, "caption_column", file, names)]
    found = usual_caption_columns(names)
    if not found:
        raise DataError(
            f"{file} has no column with a usual name for captions. "
            f"Set `caption_column` to one of: {', '.join(names.values())}. "
            'For a file of captions alone, one a line, set format = "text".'
        )
    if len(found) > 1 and not _NUMBERED_CAPTION.fullmatch(found[-1]):
        raise _ambiguous(file, "caption", [names[name] for name in found])
    return found


def image_column(
    source: Source,
    file: Path,
    names: Mapping[str, str],
    rows: Sequence[Mapping[str, object]],
) -> str | None:
    """The column of image names, judged by the header and the first `rows`; None for text alone."""
    if source.image_column == "":
        return None
    if source.image_column:
        return require_column(source.image_column, "image_column", file, names)

    # Values count as well as names, or a header in another language would pass for text alone.
    with_files = [
        name
        for name in names
        if 2 * sum(is_image_name(row.get(name)) and not is_url(row.get(name)) for row in rows) > len(rows)
    ]
    with_urls = [name for name in names if 2 * sum(is_url(row.get(name)) for row in rows) > len(rows)]
    local = [name for name in names if name not in with_urls]
    found = (
        _best_ranked(with_files, IMAGE_NAMES)
        or with_files
        or _best_ranked(local, (*IMAGE_NAMES, ("imageid",)))
    )
    if len(found) > 1:
        raise _ambiguous(file, "image", [names[name] for name in found])
    if found:
        return found[0]
    if with_urls:
        raise DataError(
            f"{file} has URLs in its column {names[with_urls[0]]}, and unicap downloads nothing. Fetch the "
            'images with img2dataset and name its shards, or set image_column = "" for the captions alone.'
        )
    if source.images:
        raise DataError(
            f"`images` is set, but no column of {file} seems to name an image. "
            f"Set `image_column` to one of: {', '.join(names.values())}."
        )
    return None


def require_column(name: str, setting: str, file: Path, names: Mapping[str, str]) -> str:
    if fold(name) not in names:
        raise DataError(
            f"{file} has no column {name}, which `{setting}` needs. "
            f"Change or remove `{setting}`; the columns are: {', '.join(names.values())}."
        )
    return fold(name)


def _best_ranked(names: Collection[str], ranks: Sequence[Sequence[str]]) -> list[str]:
    return next((found for rank in ranks if (found := [name for name in names if name in rank])), [])


def _ambiguous(file: Path, role: str, names: Sequence[str]) -> DataError:
    return DataError(
        f"{file} has more than one {role} column: {', '.join(names)}. Set `{role}_column` to the one to use."
    )
