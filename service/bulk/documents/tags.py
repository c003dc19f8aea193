"""The attributes of one start tag, with their positions, which lxml does not give."""

import html
import re
from dataclasses import dataclass

from unicap.service.bulk.documents.image import Slot
from unicap.service.bulk.documents.text import as_references

# Liquid, Jinja and Go; PHP and ERB. Within one, quotes and angle brackets are not HTML's.
TEMPLATE = r"\{\{(?:(?!\{\{).){0,400}?\}\}|" + "|".join(
    rf"{opening}(?s:(?!{opening}).){{0,2000}}?{closing}"
    for opening, closing in [(r"\{%", r"%\}"), (r"\{\{<", r">\}\}"), (r"<\?", r"\?>"), ("<%", "%>")]
)
_CODE = r"\{(?:[^{}]++|\{(?:[^{}]++|\{[^{}]*+\})*+\})*+\}|" + TEMPLATE  # JSX's braces too.
_NAME = rf"""{_CODE}|[^\s<>/={{]++"""
_VALUE = rf""""(?:[^"{{<]++|{TEMPLATE}|[{{<])*+"|'(?:[^'{{<]++|{TEMPLATE}|[{{<])*+'|(?:{_CODE}|[^\s<>])*+"""
ATTRIBUTES = rf"(?:[\s/]++|(?:{_NAME})(?:\s*+=\s*+(?:{_VALUE}))?+)*+"
_ATTRIBUTE = re.compile(rf"({_NAME})(?:\s*+=\s*+({_VALUE}))?")
_XML_ATTRIBUTE = re.compile(r"""([^\s=]+)\s*=\s*("[^"]*"|'[^']*')""")
_FLAG = re.compile(r"(?i)ismap|hidden|itemscope|crossorigin|(?:data|v|ng)-.*")  # These need no value.
# In an attribute, "&copy=1" is no reference.
_REFERENCE = re.compile(r"&#?\w+;")


@dataclass(frozen=True)
class Tag:
    start: int  # Of its attributes.
    attributes: dict[str, re.Match[str]]

    @classmethod
    def read(cls, text: str, start: int, end: int, xml: bool = False) -> "Tag":
        found = list((_XML_ATTRIBUTE if xml else _ATTRIBUTE).finditer(text, start, end))
        return cls(start, {match[1].lower(): match for match in reversed(found)})  # The first one counts.

    def get(self, name: str) -> str:
        value = (self.attributes[name][2] or "") if name in self.attributes else ""
        return _REFERENCE.sub(lambda match: html.unescape(match[0]), value[1:-1] if _quote(value) else value)

    def runs_on(self, name: str) -> bool:
        """Whether loose words follow the value, as when its quotes are missing or end too soon."""
        if name not in self.attributes:
            return False
        later = (one for one in self.attributes.values() if one.start() > self.attributes[name].start())
        after = min(later, key=re.Match.start, default=None)
        return after is not None and after[2] is None and not _FLAG.fullmatch(after[1])

    def slot(self, name: str) -> Slot:
        old = self.attributes.get(name)
        # The tag's own kind of quotes: it may itself be within the other kind, in a script or a template.
        quotes = (_quote(one[2] or "") for one in (old, *self.attributes.values()) if one)
        quote = next(filter(None, quotes), '"')
        if old is None:
            start, end, before = self.start, self.start, f" {name}="
        elif old[2] is None:
            start, end, before = old.end(), old.end(), "="
        else:
            start, end, before = old.start(2), old.end(2), ""
        # Besides HTML's own: templates, and the marks of any Markdown around the tag.
        unsafe = rf"""[&<>"{quote}{{}}|`$*\\\[\]\t\n\r]"""
        return Slot(start, end, lambda alt: f"{before}{quote}{as_references(alt, unsafe)}{quote}")


def _quote(value: str) -> str:
    return value[0] if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'" else ""
