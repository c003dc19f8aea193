"""WebDataset shards: tar files in which neighbouring members with one stem make a sample."""

import tarfile
import zlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Self

from unicap.model.images import IMAGE_SUFFIXES
from unicap.model.shards.finding import Place, cause, is_hidden
from unicap.model.shards.record import Record

Member = tuple[str, str, bytes]  # stem, suffix without its dot, content

_TOO_MANY_ZEROS = 2**21  # An archive usually ends in up to 11 KiB of them.


def read_tar(
    shard: Place, faults: list[str], image_column: str | None = None, most_bytes: int = -1
) -> Iterator[Record]:
    """Damage is described in `faults`, and reading goes on past it if it can.

    Of a member, only the first `most_bytes` are kept.
    """

    def record() -> Record:
        usual = (name for name in files if f".{name.rpartition('.')[2]}" in IMAGE_SUFFIXES)
        return Record(key, files, (image_column.lower(),) if image_column else tuple(usual))

    key, files = "", dict[str, bytes]()
    for stem, suffix, content in _members(shard, faults, most_bytes):
        if files and (stem != key or suffix in files):
            yield record()
            files = {}
        key, files[suffix] = stem, content
    if files:
        yield record()


def _members(shard: Place, faults: list[str], most_bytes: int) -> Iterator[Member]:
    zeros, in_damage = 0, False

    class WatchedHeader(tarfile.TarInfo):
        """Left alone, tarfile takes a bad or missing header for the end of the archive."""

        @classmethod
        def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
            nonlocal zeros, in_damage
            try:
                header = super().fromtarfile(archive)
            except tarfile.EOFHeaderError:  # type: ignore[attr-defined]
                zeros += tarfile.BLOCKSIZE
                if zeros == _TOO_MANY_ZEROS:
                    faults.append("the shard has a long run of zeros, as an unfinished download does")
                raise
            except tarfile.InvalidHeaderError:  # type: ignore[attr-defined]
                if not in_damage:
                    faults.append(f"the member at byte {archive.offset} is damaged")
                zeros, in_damage = 0, True
                raise
            zeros, in_damage = 0, False
            return header

    try:
        with (
            shard.files.open(shard.path) as file,
            tarfile.open(fileobj=file, mode="r|*", tarinfo=WatchedHeader, ignore_zeros=True) as archive,
        ):
            while header := archive.next():
                # tarfile keeps every header, even of a stream.
                archive.members.clear()  # type: ignore[attr-defined]
                name = PurePosixPath(header.name)
                if not header.isfile() or any(map(is_hidden, name.parts)):
                    continue
                if content := archive.extractfile(header):
                    stem, _, suffix = name.name.partition(".")
                    kept = content.read(min(most_bytes, header.size))
                    yield str(name.parent / stem), suffix.lower(), kept
        if not zeros:
            faults.append("the shard is cut off, or is not a tar file")
    except (tarfile.TarError, EOFError, zlib.error) as error:
        faults.append(f"the shard is cut off, or is not a tar file ({error})")
    except Exception as error:  # The errors of fsspec's many clients share no narrower base class.
        faults.append(f"the shard cannot be read: {cause(error)}")
