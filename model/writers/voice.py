"""How a bundle's styles write. A process with no bundle loaded is given this in its place."""

from dataclasses import dataclass

from unicap.model.contract.options import Options
from unicap.model.text.style_writing import StyleWriting

_PLAIN = StyleWriting()


@dataclass(frozen=True)
class Voice:
    styles: tuple[str, ...]
    composed_styles: tuple[str, ...]
    writing: dict[str, StyleWriting]

    def style(self, options: Options) -> str:
        return options.style or self.styles[0]

    def composes(self, options: Options) -> bool:
        """Whether the style lets the decoder's sentence be changed."""
        return self.style(options) in self.composed_styles

    def is_plain(self, options: Options) -> bool:
        """Whether it is the style for plain facts, which has no flourish to lose."""
        return (self.style(options),) == self.composed_styles[:1] and not options.temperature

    def way(self, options: Options) -> StyleWriting:
        return self.writing.get(self.style(options), _PLAIN)
