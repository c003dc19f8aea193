"""Whatever a caption holds, another program's parser reads it back, and finds nothing else changed."""

import io
import json

import jinja2
import pptx
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.documents import samples
from tests.documents.samples import filled, html_alts, rendered, xml_values
from unicap.service.bulk.documents.proposals import Proposal, one_line, read_proposals, write_proposals

MARKS = [
    *"\\[]()<>|`*_~^$&\"'{}!#=@-+,;\n\t é😀",
    "{{",
    "{%",
    "{#",
    "&amp;",
    "&#35;",
    "-->",
    "<img src=x>",
    "](",
]
captions = (
    st.lists(st.sampled_from(MARKS) | st.text(max_size=3), max_size=12)
    .map("".join)
    .map(one_line)
    .filter(bool)
)
MARKDOWN = """` * ![](a.png) [![image]](b) <img src='a.png' alt='image'> *

| a | b |
| - | - |
| ![](a.png) | <img src=a.png> |

[image]: a.png
"""
WORD, SLIDES, EPUB = samples.word(), samples.slides(), samples.epub()


def assert_holds(markdown, caption):
    assert html_alts(html := rendered(markdown)) == [caption] * 5
    assert html.count("<") == rendered(MARKDOWN).count("<")


@settings(max_examples=100)
@given(captions)
def test_markdown_and_templates(caption):
    for name in ("a.md", "a.mdx"):
        assert_holds(new := filled(name, MARKDOWN, caption), caption)
        assert "{" not in new
        assert jinja2.Template(new, keep_trailing_newline=True).render() == new


@settings(max_examples=100)
@given(captions)
def test_html_and_notebooks(caption):
    new = filled("a.html", "<img src=a><img src=a alt='image'><img src=a alt=image>", caption)
    assert html_alts(new) == [caption] * 3
    assert "{" not in new
    new = filled("a.ipynb", samples.notebook(MARKDOWN.splitlines(keepends=True)), caption)
    assert_holds("".join(json.loads(new)["cells"][1]["source"]), caption)


@settings(max_examples=15)
@given(captions)
def test_archives(caption):
    assert xml_values(filled("a.docx", WORD, caption), "word/document.xml", "docPr", "descr") == [caption] * 2
    assert xml_values(filled("a.epub", EPUB, caption), "book/text/one.xml", "img", "alt") == [caption]
    deck = pptx.Presentation(io.BytesIO(filled("a.pptx", SLIDES, caption)))
    assert deck.slides[1].element.xpath("//p:pic//@descr") == [caption]


@settings(max_examples=100)
@given(caption=captions.filter(lambda text: not text.startswith("'")))
def test_the_proposals_file(tmp_path_factory, caption):
    path, row = (
        tmp_path_factory.getbasetemp() / "alt.csv",
        Proposal("-a.md", "1", caption=caption, id="i" + "0" * 12),
    )
    write_proposals(path, [row])
    assert read_proposals(path) == [row]
