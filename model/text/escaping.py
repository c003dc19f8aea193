"""Makes a file's name, or text from a picture, safe to show in a terminal, a spreadsheet or XML."""

import re

# Control characters, line separators, marks that reverse the direction of text, and two that XML refuses.
_ACTIVE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")


def as_unicode(text: str) -> str:
    r"""A byte that is not UTF-8 becomes `\xff`. Python holds it as a surrogate, which others refuse."""
    return _SURROGATE.sub(lambda match: f"\\x{ord(match[0]) & 0xFF:02x}", text)


def as_line(text: str) -> str:
    return _ACTIVE.sub(lambda match: match[0].encode("unicode_escape").decode(), as_unicode(text))


def as_cell(text: str) -> str:
    """Newlines stay, since CSV can quote them."""
    cell = "\n".join(map(as_line, text.split("\n")))
    return f"'{cell}" if _FORMULA.match(cell) else cell
