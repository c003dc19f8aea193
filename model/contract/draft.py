"""A caption as a writer offers it."""

from dataclasses import dataclass

from unicap.model.contract.proper_name import ProperName


@dataclass(frozen=True)
class Draft:
    """It records where its words came from, so that nobody has to find that out from the text."""

    text: str
    confidence: float = 1.0  # The decoder's, if it has words of the decoder's.
    decoded: str = ""  # The span that is the decoder's, or the dictionary's in its place.
    quoted: tuple[str, ...] = ()  # The spans that are the picture's own text.
    named: ProperName | None = None
    # As its writer judges them: the chance that it holds nothing false, and that it could be published.
    reliability: float | None = None
    usable: float | None = None

    @property
    def is_composed(self) -> bool:
        return self.text != self.decoded
