"""All that is known about one picture. Perception makes it once, and the writers only read it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from unicap.model.contract.graphic import Graphic
from unicap.model.contract.guesses import Guesses
from unicap.model.contract.proper_name import ProperName
from unicap.model.contract.reply import Keyword, Kind, Tag, TextLine
from unicap.model.contract.things import Seen

SCENE_KINDS = ("photo", "illustration")  # The decoder can describe these.
LETTERED_KINDS = ("screenshot", "chart", "diagram", "document")
BLANK_FORMS = ("a plain background", "random noise")


@dataclass(frozen=True)
class Name(Keyword):
    """A keyword that the caption is to use."""


def as_keywords(words: Sequence[str], scores: Sequence[float], is_named: bool) -> Iterator[Keyword]:
    if is_named:
        yield Name(words[0], scores[0])
    yield from map(Keyword, words[is_named:], scores[is_named:])


@dataclass(frozen=True)
class Answer:
    words: str
    chance: float


@dataclass(frozen=True)
class View:
    """What sort of picture it is."""

    kind: Kind
    chance: float
    form: str  # "a bar chart"; for a photo, what bears its text, such as "a sign", or nothing.

    @property
    def is_blank(self) -> bool:
        return self.form in BLANK_FORMS


@dataclass(frozen=True)
class Subject:
    """The first keyword, where it is far enough ahead for the caption to name it."""

    word: str
    chance: float  # Among its rivals.
    broader: tuple[str, ...] = ()  # "bird", "animal"
    is_added: bool = False  # By the bundle's owner, who wants it said.


@dataclass(frozen=True)
class Recognised:
    name: ProperName
    goods: str = ""  # A pattern for the things that it was known by, if it was not by its mark.
    bearers: tuple[Answer, ...] = ()  # What a brand may be on, the likeliest first: "a can of {}".
    lead: float = 0  # Of its cosine, over the best ordinary word's.


@dataclass(frozen=True)
class Scene:
    """Each is empty unless it is clear."""

    light: str = ""  # "at night"
    framing: str = ""  # "close-up"
    setting: str = ""  # "in a kitchen"


@dataclass(frozen=True)
class Colours:
    shares: Mapping[str, float]  # Of the picture, the largest first.
    of_things: Mapping[str, str]  # Only where the pixels and the head agree.
    is_black_and_white: bool
    brightness: str  # "dark", "bright" or nothing.


@dataclass(frozen=True)
class Facts:
    view: View
    seen: Seen  # The things that are there.
    keywords: tuple[Keyword, ...] = ()
    subject: Subject | None = None
    name: Recognised | None = None
    tags: tuple[Tag, ...] = ()
    lines: tuple[TextLine, ...] = ()  # Those that may be quoted: none holds a secret.
    scene: Scene = Scene()
    ground: str = ""  # The colour of the picture's edges, if the decoder speaks of a background.
    colours: Colours | None = None  # Counted only for a detailed description.
    graphic: Graphic = field(default_factory=Graphic)
    guesses: Guesses = field(default_factory=Guesses)  # Only a photo or an illustration has any.
