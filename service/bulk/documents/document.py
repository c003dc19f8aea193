"""Reading a document's images and writing their alt text, whatever its format."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from unicap.model.runtime.files import write_file
from unicap.service.bulk.documents.archive import MAX_BYTES, Archive, open_archive
from unicap.service.bulk.documents.budget import Budget
from unicap.service.bulk.documents.epub import read_epub
from unicap.service.bulk.documents.html import read_html
from unicap.service.bulk.documents.image import MAX_FILE_BYTES, NOT_ENGLISH, DocumentError, Image, Slot
from unicap.service.bulk.documents.markdown import read_markdown
from unicap.service.bulk.documents.notebook import read_notebook
from unicap.service.bulk.documents.office import read_slides, read_word
from unicap.service.bulk.documents.text import STRAY_BYTE, Text, with_lines

_HTML = (".html", ".htm", ".shtml", ".xhtml")
_TEXTS: dict[str, Callable[[str, Budget], list[Image]]] = {
    **dict.fromkeys(_HTML, read_html),
    **dict.fromkeys((".md", ".markdown", ".mdown", ".mkd"), read_markdown),
    ".mdx": partial(read_markdown, mdx=True),
    ".ipynb": read_notebook,
}
_ARCHIVES: dict[str, Callable[[Archive], Iterator[Image]]] = {
    **dict.fromkeys((".docx", ".docm", ".dotx"), read_word),
    **dict.fromkeys((".pptx", ".pptm", ".ppsx", ".potx"), read_slides),
    ".epub": read_epub,
}
SUFFIXES = {*_TEXTS, *_ARCHIVES}


def read_images(path: Path, data: bytes | None = None) -> list[Image]:
    """In the document's order. `data` stands for the file's content."""
    suffix = path.suffix.lower()
    try:
        limit = MAX_BYTES if suffix in _ARCHIVES else MAX_FILE_BYTES
        if data is None and path.stat().st_size > limit:
            raise DocumentError(f"It is over {limit >> 20:,} MiB.")
        if suffix in _ARCHIVES:
            with open_archive(path, data) as archive:
                return list(_ARCHIVES[suffix](archive))
        text = Text(path.read_bytes() if data is None else data, suffix in _HTML).read()
        images = with_lines(_TEXTS[suffix](text, Budget(len(text))), text)
        if images and not images[0].language and _is_not_english(text):
            return [replace(image, language=NOT_ENGLISH) for image in images]
        return images
    except OSError as error:
        raise DocumentError(f"It cannot be read: {error.strerror}.") from error
    except RecursionError as error:
        raise DocumentError("It is nested too deeply.") from error
    except ValueError as error:  # Such as a number of thousands of digits.
        raise DocumentError(f"It cannot be read: {error}.") from error


def _is_not_english(text: str) -> bool:
    """By letters that English lacks, against its commonest words. Markup and code count for neither."""
    if text.isascii():
        return False
    letters = sum(map(str.isalpha, STRAY_BYTE.sub("é", re.sub("[\0-\x7f]+", "", text))))
    return letters > 10 + 2 * len(re.findall(" (?:the|and|of|to|is|with) ", text))


def with_alt_texts(path: Path, data: bytes, alts: Mapping[int, str]) -> bytes:
    """`alts` go by the images' order. The result is read again, and refused unless it says the same."""
    images, suffix = read_images(path, data), path.suffix.lower()
    changes: dict[str, list[tuple[Slot, str]]] = defaultdict(list)
    for number, alt in alts.items():
        changes[images[number].member].append((images[number].slot, alt))
    if suffix in _ARCHIVES:
        with open_archive(path, data) as archive:
            texts = {name: Text(archive.read(name), is_markup=True) for name in changes}
            new = archive.rewritten({name: text.spliced(changes[name]) for name, text in texts.items()})
    else:
        new = Text(data, suffix in _HTML).spliced(changes[""])
    expected = [(image.source, alts.get(number, image.alt)) for number, image in enumerate(images)]
    if [(image.source, image.alt) for image in read_images(path, new)] != expected:
        raise DocumentError("The new alt text would change how the rest is read, so nothing was written.")
    return new


def write_alt_texts(path: Path, choose: Callable[[list[Image]], Mapping[int, str]]) -> int:
    """`choose` sees the images of the very bytes that are changed. Returns how many it chose."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise DocumentError(f"It is over {MAX_BYTES >> 20:,} MiB.")
        data = path.read_bytes()
        if alts := choose(read_images(path, data)):
            write_file(path, with_alt_texts(path, data, alts))
    except OSError as error:
        raise DocumentError(f"It cannot be changed: {error.strerror}.") from error
    return len(alts)
