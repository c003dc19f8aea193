"""The YAML or TOML at the top of a site generator's page."""

import re
from dataclasses import dataclass

_FRONT_MATTER = re.compile(
    r"\ufeff?(---|\+\+\+)[ \t]*\r?\n(?=\s*+(?:#.*\s+)*+[\w\"'\[].*[:=\]])"  # Else it is a horizontal rule.
    r"(?s:.*?)\n(?:\1|\.\.\.)[ \t]*(?=[\r\n]|\Z)"
)


@dataclass(frozen=True)
class FrontMatter:
    title: str
    language: str


def split_front_matter(text: str) -> tuple[FrontMatter, str]:
    """The text has spaces in its place, so that positions hold."""
    front = match[0] if (match := _FRONT_MATTER.match(text)) else ""
    blanked = re.sub(r"[^\r\n]", " ", front) + text[len(front) :]
    return FrontMatter(_field(front, "title"), _field(front, "lang(?:uage)?")), blanked


def _field(front_matter: str, name: str) -> str:
    match = re.search(rf"(?m)^{name}[ \t]*[:=](.*)", front_matter)
    return match[1].strip(" \t\r\"'") if match else ""
