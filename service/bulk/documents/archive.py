"""The zip archive that an Office file or an EPUB is."""

import copy
import io
import posixpath
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import unquote
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from lxml import etree

from unicap.service.bulk.documents.budget import Budget
from unicap.service.bulk.documents.image import MAX_FILE_BYTES, DocumentError, Image

MAX_BYTES = 2**30  # Of an archive, packed or not.
MAX_MEMBERS = 20_000
MAX_RATIO = 100
_SMALL = 16 * 2**20  # Below this size, any ratio is harmless.


class Archive:
    def __init__(self, path: Path, file: ZipFile) -> None:
        self._path, self._file = path, file
        self.names = set(file.namelist())
        self.budget = Budget(sum(member.file_size for member in file.infolist()))

    def read(self, name: str, limit: int = MAX_FILE_BYTES) -> bytes:
        if name not in self.names:
            raise DocumentError(f"It lacks {name}, so it is damaged or not what its suffix says.")
        member = self._file.getinfo(name)
        if member.file_size > limit:
            raise DocumentError(f"Its {name} is over {limit >> 20} MiB.")
        with self._file.open(member) as stream:
            return stream.read(member.file_size + 1)  # With no size, a false header could fill the memory.

    def xml(self, name: str) -> etree._Element:
        try:
            return etree.fromstring(self.read(name), etree.XMLParser(resolve_entities=False))
        except etree.XMLSyntaxError as error:
            raise DocumentError(f"Its {name} is not valid XML: {error.msg}.") from error

    def with_picture(self, image: Image, link: str) -> Image:
        name = self.member_at(link, image.member)
        if name not in self.names:
            return replace(image, obstacle="missing")
        return replace(image, embedded=partial(_picture, self._path, name))

    def member_at(self, link: str, origin: str) -> str:
        name = posixpath.normpath(posixpath.join(posixpath.dirname(origin), link)).lstrip("/")
        return name if name in self.names else unquote(name)

    def rewritten(self, changed: Mapping[str, bytes]) -> bytes:
        """Members keep their order, dates and kind of compression, which an EPUB's `mimetype` needs."""
        if any(name.startswith(("_xmlsignatures/", "META-INF/signatures.xml")) for name in self.names):
            raise DocumentError("It is signed, and any change would break the signature.")
        with ZipFile(result := io.BytesIO(), "w") as new:
            new.comment = self._file.comment
            for old in self._file.infolist():
                data = changed.get(old.filename) or self.read(old.filename, MAX_BYTES)
                new.writestr(member := copy.copy(old), data)
                member.external_attr = old.external_attr  # Where it is 0, zipfile puts in its own.
        return result.getvalue()


@contextmanager
def open_archive(path: Path, data: bytes | None = None) -> Iterator[Archive]:
    """`data` stands for the file's content."""
    try:
        with ZipFile(path if data is None else io.BytesIO(data), metadata_encoding="utf-8") as file:
            _check(file.infolist())
            yield Archive(path, file)
    except (BadZipFile, zlib.error, EOFError, UnicodeDecodeError, NotImplementedError) as error:
        causes = "damaged, locked with a password, or a Git LFS pointer"
        raise DocumentError(f"It cannot be opened as a zip archive ({error}). It may be {causes}.") from error


def _check(members: list[ZipInfo]) -> None:
    size, packed = sum(one.file_size for one in members), sum(one.compress_size for one in members)
    if len(members) > MAX_MEMBERS or size > MAX_BYTES:
        raise DocumentError(f"It holds more than {MAX_MEMBERS:,} files or {MAX_BYTES >> 30} GiB.")
    if size > max(_SMALL, MAX_RATIO * packed):
        raise DocumentError(f"It would unpack to more than {MAX_RATIO} times its size.")
    if any(one.flag_bits & 1 or one.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for one in members):
        raise DocumentError("It is encrypted, or compressed in a way that its format does not allow.")
    if len({one.filename for one in members}) < len(members):
        raise DocumentError("It holds two files of one name. Open it and save it again.")


def _picture(path: Path, name: str) -> bytes:
    with open_archive(path) as archive:
        return archive.read(name)
