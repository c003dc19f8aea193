"""WebDataset shards: tar files in which neighbouring members with one stem make a sample."""

import glob
import json
import re
import tarfile
import zlib
from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import Self

from unicap.model.contract.errors import DataError
from unicap.train.sources.captions import clean_captions, why_no_caption
from unicap.train.sources.columns import fold, usual_caption_columns
from unicap.train.sources.decoding import decode
from unicap.train.sources.formats.sidecars import is_hidden
from unicap.train.sources.locating import is_image_name
from unicap.train.sources.selection import RowFilter
from unicap.train.sources.source import Sample, Skipped, Source

SHARD_SUFFIXES = (".tar", ".tar.gz", ".tgz")
_BRACES = re.compile(r"\{([^{}]*)\}")
_RANGE = re.compile(r"(\d+)\.\.(\d+)")

Member = tuple[str, str, bytes]  # stem, suffix without its dot, content


def read_shards(source: Source) -> Iterator[Sample | Skipped]:
    selection = RowFilter(source)
    shards = find_shards(source.path)
    others = [shard for shard in shards if not shard.name.lower().endswith(SHARD_SUFFIXES)]
    if others and source.format == "auto":
        raise DataError(
            f"{source.path} matches {others[0]}, but a pattern can only name tar shards. "
            "End it in .tar, or give each caption file a source of its own."
        )
    for shard in shards:
        faults: list[str] = []
        for stem, members in groupby(_members(shard, faults), key=lambda member: member[0]):
            files = {suffix: content for _, suffix, content in members}
            if result := _sample(f"{shard}:{stem}", files, source, selection):
                yield result
        yield from (Skipped(str(shard), fault) for fault in faults)
    selection.check_matched(source.path)


def find_shards(path: Path) -> list[Path]:
    """A shard that a brace range names is listed even if it is missing, so that the gap gets reported."""
    if path.is_file():
        return [path]
    if path.is_dir():
        shards = sorted(shards_in(path))
    else:
        shards = [
            Path(name)
            for pattern in expand_braces(str(path))
            # Path.glob cannot take an absolute pattern.
            for name in (sorted(glob.glob(pattern, recursive=True)) if is_pattern(pattern) else [pattern])  # noqa: PTH207
        ]
    if not any(shard.is_file() for shard in shards):
        raise DataError(f"No tar shards were found at {path}. Check `path`.")
    return shards


def shards_in(folder: Path) -> Iterator[Path]:
    return (
        file
        for file in folder.glob("*.t*")
        if file.name.lower().endswith(SHARD_SUFFIXES) and not is_hidden(file.name)
    )


def is_pattern(text: str) -> bool:
    return any(sign in text for sign in "*?[{")


def expand_braces(pattern: str) -> list[str]:
    """Expand {000..012} and {a,b} as a shell does."""
    if not (braces := _BRACES.search(pattern)):
        return [pattern]
    if bounds := _RANGE.fullmatch(braces[1]):
        choices = [str(n).zfill(len(bounds[1])) for n in range(int(bounds[1]), int(bounds[2]) + 1)]
    else:
        choices = braces[1].split(",")
    endings = expand_braces(pattern[braces.end() :])
    return [pattern[: braces.start()] + choice + ending for choice in choices for ending in endings]


def _members(shard: Path, faults: list[str]) -> Iterator[Member]:
    """The shard's files in order. Damage is described in `faults`, and reading goes on past it if it can."""
    padded = in_damage = False

    class WatchedHeader(tarfile.TarInfo):
        """Left alone, tarfile takes a bad or missing header for the end of the archive."""

        @classmethod
        def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
            nonlocal padded, in_damage
            try:
                header = super().fromtarfile(archive)
            except tarfile.EOFHeaderError:  # type: ignore[attr-defined]
                padded = True
                raise
            except tarfile.InvalidHeaderError:  # type: ignore[attr-defined]
                if not in_damage:
                    faults.append(f"the member at byte {archive.offset} is damaged")
                padded, in_damage = False, True
                raise
            padded = in_damage = False
            return header

    try:
        with tarfile.open(shard, "r|*", tarinfo=WatchedHeader, ignore_zeros=True) as archive:
            while header := archive.next():
                # tarfile keeps every header, even of a stream.
                archive.members.clear()  # type: ignore[attr-defined]
                name = PurePosixPath(header.name)
                if not header.isfile() or any(map(is_hidden, name.parts)):
                    continue
                if content := archive.extractfile(header):
                    stem, _, suffix = name.name.partition(".")
                    yield str(name.parent / stem), suffix.lower(), content.read()
        if not padded:
            faults.append("the shard is cut off, or is not a tar file")
    except (tarfile.TarError, EOFError, zlib.error) as error:
        faults.append(f"the shard is cut off, or is not a tar file ({error})")
    except OSError as error:
        faults.append(f"the shard cannot be read: {error.strerror or error}")


def _sample(
    key: str, files: Mapping[str, bytes], source: Source, selection: RowFilter
) -> Sample | Skipped | None:
    """None for a sample that `where` or `split` leaves out."""

    def read(suffix: str) -> str:
        return decode(files[suffix], key, source.encoding)

    uses_record = "txt" not in files or source.caption_column or source.where or source.splits
    try:
        record = json.loads(read("json")) if uses_record and "json" in files else {}
        fields = {fold(name): value for name, value in record.items()} if isinstance(record, dict) else {}
        if not selection.keeps(fields):
            return None
        suffix = (source.caption_column or "txt").lower()
        names = [fold(source.caption_column)] if source.caption_column else usual_caption_columns(fields)
        text = read(suffix) if suffix in files else [fields[name] for name in names if name in fields] or None
    except json.JSONDecodeError as error:
        return Skipped(key, f"its .json member is not valid JSON: {error.msg}")
    except DataError as error:
        return Skipped(key, str(error))

    if text is None:
        wanted = source.caption_column or "caption"
        return Skipped(key, f"no {wanted} is next to it in the shard, as a member or in its .json")
    if not (captions := clean_captions(text)):
        return Skipped(key, why_no_caption(text))
    if source.image_column == "":
        return Sample(key, captions, None)
    images = (
        [source.image_column.lower()] if source.image_column else [s for s in files if is_image_name(f".{s}")]
    )
    if len(images) > 1:
        return Skipped(key, f"it has several images; set `image_column` to one of: {', '.join(images)}")
    if not images or not files.get(images[0]):
        return Skipped(key, "its image is empty, or is not next to it in the shard")
    return Sample(key, captions, files[images[0]])
