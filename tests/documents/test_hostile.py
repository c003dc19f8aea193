"""Whatever a file holds, reading it ends soon, with its images or with a message."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.documents.samples import filled, images_of, notebook
from unicap.service.bulk.documents import budget
from unicap.service.bulk.documents.image import DocumentError
from unicap.service.bulk.documents.useless import fault

PIECES = [
    *"![]()<>{}|`\"'\\=#-: \t\n\r\0\x0b\x85\xa0\ufeffa",
    *("![](a)", "![image]", "<img src=a", " alt=", "<!--", "-->", "{{", "}}", "{%", "%}", "\n\n", "> ", "- "),
    *(
        "```",
        "```{note}\n",
        "|-|\n",
        "\n[image]: a\n",
        "<div>",
        "<code>",
        "&#",
        "!!! a",
        "---\n",
        "\\|",
        "    ",
    ),
]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_is_filled_once_or_refused(text):
    for name in ("a.md", "a.mdx", "a.html", "a.ipynb"):
        with suppress(DocumentError):
            new = filled(name, (notebook(text) if name == "a.ipynb" else text).encode())
            assert all(image.by_hand or not fault(image) for image in images_of(name, new))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.html", "<img src=a><a" + ' y=" <a "' * 100_000),
        ("a.md", "![](a)\n\n" + "> # a\nb\n" * 100_000),
        ("a.mdx", "![" * 100_000),
        ("a.ipynb", notebook(*["![" * 100] * 1000)),
    ],
    ids=range(4),
)
def test_what_would_take_minutes_is_refused(monkeypatch, name, text):
    monkeypatch.setattr(budget, "SECONDS", 0.1)
    monkeypatch.setattr(budget, "SECONDS_A_CHARACTER", 0)
    with pytest.raises(DocumentError, match="too slow"):
        images_of(name, text)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.html", f'<img src="&#{"1" * 5000};">'),
        ("a.md", "> " * 120 + "![](a)"),
        ("a.ipynb", notebook({"![](a)": 1})),
    ],
    ids=range(3),
)
def test_what_a_parser_cannot_take_is_refused(name, text):
    with pytest.raises(DocumentError):
        images_of(name, text)
