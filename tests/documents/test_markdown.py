import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.documents.samples import filled, html_alts, images_of, notebook, png, rendered
from unicap.service.bulk.documents.document import with_alt_texts
from unicap.service.bulk.documents.image import DocumentError
from unicap.service.bulk.documents.useless import fault

# Each form of image that CommonMark has, and what is nearly one.
FORMS = [
    '![old](a.png "title")',
    "![](<a b.png>)",
    "![old]()",
    "![*old* `code]` [link](b)](a(1).png  'title'  )",
    "![outer ![inner](b.png)](a.png)",
    "[![old](a.png)](page.html)",
    "![[[old](b)](c)](a.png)",
    "![old][Name]",
    "![][name]",
    "![name][]",
    "![NAME]",
    "![name] \n[]",
    "![two\nlines]",
    "![two\nlines](a.png)",
    "![old](\na.png\n'title')",
    "![unknown] and ![a][unknown]",
    "\\![name] and !\\[name]",
    "`![](a.png)` ![](a.png) ``<img src=a.png>``",
    "\\<img src=a.png>",
    "an unmatched ` and * ![](a.png)",
    '<img src="a.png"\nwidth=3>',
    "text <IMG SRC=a.png alt='old'/> text",
    '<a title="![](a.png)">text</a>',
    "<div>\n![](a.png)\n<img src=a.png>\n</div>",
    "<!-- ![](a.png)\n\n<img src=a.png> -->",
    "```\n![](a.png)\n```",
    "    ![](a.png)",
    "# ![](a.png) #",
    "![](a.png)\n===",
    "| ![](a.png) | \\| ![](a.png) |\n|-|-|\n| `\\|` <img src=a.png> | ![](a.png) | ![](cut.png) |",
    "text\0\t![](a.png)",
]
NAMES = "\n\n[name]: a.png 'title'\n[two lines]: b.png\n"
NESTINGS = [("", ""), ("> ", "> "), ("- ", "  "), ("> 1. > ", ">    > "), ("-\t", "\t")]


def assert_only_alt_texts_change(text):
    numbers = [number for number, image in enumerate(images_of("a.md", text)) if not image.by_hand]
    count = len(numbers)
    new = with_alt_texts(Path("a.md"), text.encode(), dict.fromkeys(numbers, "NEW")).decode()
    assert html_alts(rendered(new)) == ["NEW"] * count
    without = [re.sub(r""" alt=("[^"]*"|'[^']*')""", "", rendered(one)) for one in (text, new)]
    assert without[0] == without[1]
    return count


@pytest.mark.parametrize("form", FORMS)
def test_each_form_renders_the_same_but_for_its_alt_text(form):
    for first, rest in NESTINGS:
        for line_end in ("\n", "\r\n", "\r"):
            assert_only_alt_texts_change(
                (first + form.replace("\n", "\n" + rest) + NAMES).replace("\n", line_end)
            )


@settings(max_examples=100)
@given(st.lists(st.tuples(st.sampled_from(FORMS), st.sampled_from(NESTINGS)), max_size=6))
def test_so_does_any_page_of_them(parts):
    blocks = (first + form.replace("\n", "\n" + rest) for form, (first, rest) in parts)
    assert_only_alt_texts_change("\n\ntext\n\n".join(blocks) + NAMES)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("a.md", "\ufeff---\r\ncover: '![](a.png)'\r\n---\r\n![NEW](a.png)"),
        ("a.md", "+++\ncover = '<img src=a.png>'\n+++\n![NEW](a.png)"),
        ("a.md", "---\n![NEW](a.png)\n\n---\n"),
        (
            "a.md",
            '!!! note "Mind"\n\n    ![NEW](a.png)\n\n=== "Tab"\n\n    ![NEW](a.png)\n\n        ![](a.png)',
        ),
        ("a.md", "Text[^1]\n\n[^1]: ![NEW](a.png)"),
        ("a.md", '<figure markdown="span">\n  ![NEW](a.png){ width="3" }\n</figure>'),
        ("a.md", '![](a.png){: role="presentation"} ![{{ page.alt }}](a.png)'),
        ("a.md", "{% highlight md %}\n\n![](a.png)\n\n{% endhighlight %}\n![NEW](a.png)"),
        ("a.md", "`{% comment %}` ![NEW](a.png) `{% endcomment %}`"),
        ("a.md", "{% comment %}\n![](a.png)\n{% endcomment %} ![NEW]({{ site.url }}/a.png)"),
        ("a.md", "The <pre> tag, the <img> tag, a<b and ![NEW](a.png)"),
        ("a.mdx", "<Tabs>\n    <Tab>\n        ![NEW](a.png)\n    </Tab>\n</Tabs>"),
        ("a.mdx", "{/*\n\n![](a.png)\n\n*/}\n\n```\n![](a.png)\n```\n![NEW](a.png)"),
        ("a.mdx", '<img alt="NEW"\n  style={{a: 1 > 0}}\n  src="a.png"\n/> <img src="a.png" alt={words} />'),
        ("a.mdx", 'export const teaser = "<img src=a.png> ![](a.png)"\n\n![NEW](a.png)'),
        ("a.mdx", '<img src="a.png" {...props} />'),
        ("a.mdx", '<Image alt="NEW" src="a.png" /> <Tip size={a + 1} text="See ![](a.png)" />'),
        ("a.mdx", '<img width={a + 1} src="a.png" alt="image `ls`" />'),
        ("a.mdx", '<Sample>{`\n\n<img src="a.png" />\n\n![](a.png)\n\n`}</Sample>\n\n![NEW](a.png)'),
        ("a.md", '{% include tip\n  text="![](a.png) <img src=a.png>"\n%} {![NEW](a.png)}'),
        ("a.md", "Use <code> tags.\n\n![NEW](a.png)\n\nSuch as <code>b</code>"),
        ("a.md", '<img src="a.png" , alt="`ls`">'),
    ],
)
def test_what_site_generators_add(name, expected):
    assert filled(name, expected.replace(' alt="NEW"', "").replace("NEW", "")) == expected


@pytest.mark.parametrize(
    "text",
    [
        "![](my file.png)",
        "![image](a.png =100x)",
        "![[a.png|300]]",
        "<center>\n![](a.png)\n</center>",
        "<img\n  src='a.png'\n>",
        ":::{figure} a.png\n:::",
        "```{note}\n![](a.png)\n```",
    ],
)
def test_what_only_some_programs_show_is_listed_and_not_written(text):
    assert [(image.by_hand, bool(fault(image))) for image in images_of("a.md", text)] == [(True, True)]
    assert images_of("a.md", f"````\n{text}\n````") == []


def test_a_notebooks_cell_has_no_front_matter():
    assert len(images_of("a.ipynb", notebook("---\nNote: the quay\n![](a.png)\n\n---\n"))) == 1


def test_an_image_has_its_line_heading_and_figure_caption():
    text = (
        "---\ntitle: 'Ports'\nlang: de\n---\n![](a.png 'A title')\n\n## The *old* [quay](b) {#id}\n\n"
        "> text\n> ![](b.png)\n\n![](c.png)\n*Figure 1: cranes*\n\n"
        "<figure>\n\n![](d.png)\n\n<figcaption>A <b>tug</b></figcaption>\n</figure>\n\n"
        '{{< figure src="e.png" >}} {{< figure src="f.png" alt="A ship" >}}'
    )
    assert [
        (one.place, one.heading, one.figure_caption, one.language) for one in images_of("a.md", text)
    ] == [
        ("5", "Ports", "A title", "de"),
        ("10", "The old quay", "", "de"),
        ("12", "The old quay", "Figure 1: cranes", "de"),
        ("17", "The old quay", "A tug", "de"),
        ("22", "The old quay", "", "de"),
    ]


@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_a_notebook_keeps_its_own_spelling(ensure_ascii):
    def book(alt):
        lines = ['"é😀\\\n', "!", f"[{alt}](attachment:a%20b.png)\n", "", f"![{alt}](attachment:gone.png)"]
        return notebook(["# Ports"], lines, f"😀\n![{alt}](a.png)", ensure_ascii=ensure_ascii)

    assert filled("a.ipynb", book("image")) == book("NEW")
    attached, gone, linked = images_of("a.ipynb", book(""))
    assert (attached.embedded(), gone.obstacle, linked.heading) == (png(), "missing", "Ports")
    assert "attachment:a%20b" in book("").splitlines()[int(attached.place) - 1]


@pytest.mark.parametrize(
    "text", ["", "{", "[]", json.dumps({"worksheets": []}), '{"cells": [1]}', "[" * 9999]
)
def test_what_is_no_notebook_is_refused(text):
    with pytest.raises(DocumentError):
        images_of("a.ipynb", text)
