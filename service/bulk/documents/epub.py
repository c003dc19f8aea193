"""Images in the chapters of an EPUB."""

import re
from collections.abc import Iterator
from dataclasses import replace

from unicap.service.bulk.documents.archive import Archive
from unicap.service.bulk.documents.html import read_html
from unicap.service.bulk.documents.image import DocumentError, Image
from unicap.service.bulk.documents.text import Text, with_lines

_ENCRYPTION = "META-INF/encryption.xml"


def read_epub(archive: Archive) -> Iterator[Image]:
    for chapter, language in _chapters(archive).items():
        text = Text(archive.read(chapter), is_markup=True).read()
        for found in with_lines(read_html(text, archive.budget), text):
            place = f"{chapter}:{found.place}"
            image = replace(found, member=chapter, place=place, language=found.language or language)
            is_url = re.match(r"[a-zA-Z][\w+.-]*:|//", image.source)
            yield image if is_url else archive.with_picture(image, re.split("[?#]", image.source)[0])


def _chapters(archive: Archive) -> dict[str, str]:
    """Each with the book's language."""
    chapters = {}
    for rootfile in archive.xml("META-INF/container.xml").iterfind(".//{*}rootfile"):
        package = archive.xml(name := rootfile.get("full-path", ""))
        language = package.findtext(".//{*}language", "").strip()
        for item in package.iterfind(".//{*}item"):
            if "html" in item.get("media-type", ""):
                chapters[archive.member_at(item.get("href", ""), name)] = language
    if _ENCRYPTION in archive.names:  # Fonts are listed there too, in books that have no DRM.
        locked = archive.xml(_ENCRYPTION).iterfind(".//{*}CipherReference")
        if any(archive.member_at(one.get("URI", ""), "") in chapters for one in locked):
            raise DocumentError("Its chapters are encrypted (DRM).")
    return chapters
