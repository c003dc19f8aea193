"""An image as a document holds it: where it is, what surrounds it, and how its alt text is written."""

from collections.abc import Callable
from dataclasses import dataclass

MAX_FILE_BYTES = 64 * 2**20  # Of a page or a picture, in an archive or not.
NOT_ENGLISH = "?"  # The language of a document that names none, but is plainly in another.
IRREGULAR = "irregular markup"  # Some programs show a picture there, and others do not.


class DocumentError(Exception):
    """One document cannot be read or written. The run goes on."""


@dataclass(frozen=True)
class Slot:
    """The characters that give way to new alt text, and what takes their place."""

    start: int
    end: int
    spell: Callable[[str], str]


@dataclass(frozen=True)
class Image:
    source: str  # As the document has it.
    alt: str
    slot: Slot
    exempt: bool = False  # A person has marked it as decoration, or described it in another way.
    by_hand: bool = False  # It is in a template's own syntax or in irregular markup, and is not written.
    place: str = ""  # A line's number, or words such as "slide 3".
    member: str = ""  # The file of an archive that the slot is in.
    embedded: Callable[[], bytes] | None = None  # Reads a picture that is inside the document.
    obstacle: str = ""  # Why there is no picture to caption, where the document alone shows that.
    doubt: str = ""  # Why a person should see any caption first.
    heading: str = ""
    figure_caption: str = ""
    language: str = ""
