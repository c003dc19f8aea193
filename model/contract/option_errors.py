"""Pydantic's findings about a request, as sentences for the person who sent it."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from pydantic import ValidationError

from unicap.model.contract.errors import FieldProblem, OptionError

_WHOLE_NUMBER, _NUMBER, _TRUTH = "Give a whole number.", "Give a number.", "Give true or false."
_SENTENCES = MappingProxyType(
    {
        "missing": "This is required.",
        "extra_forbidden": "There is no such option.",
        "too_long": "Give at most {max_length}, not {actual_length}.",
        "too_short": "Give at least {min_length}.",
        "string_too_long": "Keep each text to {max_length} characters or fewer.",
        "string_too_short": "The text is empty.",
        "string_type": "Give one piece of text.",
        "string_unicode": "The text is not valid Unicode.",
        "less_than_equal": "Give {le} or less.",
        "less_than": "Give less than {lt}.",
        "greater_than_equal": "Give {ge} or more.",
        "greater_than": "Give more than {gt}.",
        "literal_error": "Choose {expected}.",
        "value_error": "{error}.",
        **dict.fromkeys(["int_parsing", "int_parsing_size", "int_type", "int_from_float"], _WHOLE_NUMBER),
        **dict.fromkeys(["float_parsing", "float_type", "finite_number"], _NUMBER),
        **dict.fromkeys(["bool_parsing", "bool_type"], _TRUTH),
        **dict.fromkeys(["tuple_type", "list_type"], "Give a list."),
    }
)


def option_error(error: ValidationError) -> OptionError:
    """With the first problem of each option. A bad entry also makes its list too short, which is no news."""
    problems: dict[str, FieldProblem] = {}
    for found in error.errors():
        name = str(found["loc"][0]) if found["loc"] else "request"
        problems.setdefault(name, FieldProblem(name, _sentence(found)))
    return OptionError(" ".join(f"{one.name}: {one.detail}" for one in problems.values()), *problems.values())


def _sentence(found: Mapping[str, Any]) -> str:
    values = {name: f"{v:g}" if isinstance(v, float) else v for name, v in found.get("ctx", {}).items()}
    text = _SENTENCES[found["type"]].format(**values) if found["type"] in _SENTENCES else f"{found['msg']}."
    return text[0].upper() + text[1:]
