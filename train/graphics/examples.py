"""A picture's lines with their true blocks and roles."""

from dataclasses import dataclass

from unicap.model.contract.reply import TextLine
from unicap.model.perception.text.layout import Role, Setting


@dataclass(frozen=True)
class Marked:
    line: TextLine
    block: int | None  # Lines of one block are in the order of reading. None if it is not known.
    roles: tuple[Role, ...]  # It has one of them.


@dataclass(frozen=True)
class Example:
    setting: Setting
    lines: tuple[Marked, ...]
