import pytest

from tests.documents.samples import filled, images_of
from unicap.service.bulk.documents.image import DocumentError
from unicap.service.bulk.documents.useless import fault, is_useless, may_be_meant


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("<IMG\r\n  SRC=a.png>", '<IMG alt="NEW"\r\n  SRC=a.png>'),
        ("<img src=a.png ALT = 'a.png'/>", "<img src=a.png ALT = 'NEW'/>"),
        ("<img alt=image src=a.png alt=second>", '<img alt="NEW" src=a.png alt=second>'),
        (
            '<img title="a > alt=b" data-alt="c" src=a>',
            '<img alt="NEW" title="a > alt=b" data-alt="c" src=a>',
        ),
        ('<img src="{{ "a" | url }}" alt="image">', '<img src="{{ "a" | url }}" alt="NEW">'),
        ('<img src="<?= $a["b"] ?>" alt="image">', '<img src="<?= $a["b"] ?>" alt="NEW">'),
        ("<input type=image src=a><input src=a>", '<input alt="NEW" type=image src=a><input src=a>'),
        ("<img src=a alt=image ismap>", '<img src=a alt="NEW" ismap>'),
        ("<img src='a'>", "<img alt='NEW' src='a'>"),
        ("<!--><img src=a><!-- -->", '<!--><img alt="NEW" src=a><!-- -->'),
        ("<picture><source srcset=b><img src=a>", '<picture><source srcset=b><img alt="NEW" src=a>'),
    ],
)
def test_only_the_attribute_changes(old, new):
    assert filled("a.html", old) == new


@pytest.mark.parametrize(
    "text",
    [
        '<img src=a alt="">',
        "<img src=a alt>",
        '<img src=a role="presentation"><img src=a role=none><img src=a aria-hidden="true">',
        '<img src=a aria-label="A tug"><img src=a :alt="words"><img src=a alt="{{ words }}">',
        '<img src=a alt="A tug at the quay">',
        "<!-- <img src=a> --><script>'<img src=a>'</script><textarea><img src=a></textarea>",
        '---\nteaser: "<img src=a>"\n---\n',
        '{{< img "a.png" "A tug" >}} {{< figure src="a.png" caption="A tug" >}}',
        "<%\n  tag = '<img src=a>'\n%>{% set tag =\n  '<img src=a>' %}<svg><image href=a /></svg>",
        "<pre><code><img src=a></code></pre>",
        '<a data-content="a > <img src=a>">',
        "{# <img src=a> #}{{/* <img src=a> */}}<?php\necho '<img src=a>';\n?>",
    ],
)
def test_what_is_left_alone(text):
    assert [image for image in images_of("a.html", text) if fault(image)] == []


@pytest.mark.parametrize(
    "text", ["<img src=a alt=Photo of Ann>", "<img src=a alt='Photo's of Ann'>", "<img src=a <p>"]
)
def test_a_broken_tag_is_listed_and_not_written(text):
    assert [(image.by_hand, bool(fault(image))) for image in images_of("a.html", text)] == [(True, True)]


def test_a_caption_ends_no_string_around_its_tag_and_makes_no_link():
    assert filled("a.html", "<img src='a'>", '"[b]"') == "<img alt='&quot;&#91;b&#93;&quot;' src='a'>"


def test_the_source_and_what_surrounds_it():
    text = """<html lang=fr><title>Ports</title><img srcset="a.png 1x, b.png 2x"><h2>Quays &amp; tugs</h2>
        <figure><figcaption>A tug</figcaption><img src="blank.gif" data-src="c.png?a&copy=1"></figure>
        <base href="pictures/"><img src="d&amp;e.png">"""
    assert [
        (one.source, one.heading, one.figure_caption, one.language) for one in images_of("a.html", text)
    ] == [
        ("a.png", "Ports", "", "fr"),
        ("c.png?a&copy=1", "Quays & tugs", "A tug", "fr"),
        ("pictures/d&e.png", "Quays & tugs", "", "fr"),
    ]


@pytest.mark.parametrize(
    ("head", "codec", "spelled"),
    [
        ("<meta charset=utf-8>", "utf-8", "é"),
        ("é", "utf-8-sig", "é"),
        ("\ufeffé", "utf-16-le", "é"),
        ("\ufeffé", "utf-16-be", "é"),
        ("Nothing tells", "ascii", "&#233;"),
        ("é", "cp1252", "&#233;"),
        ('<meta content="text/html; charset=Shift_JIS">表', "shift_jis", "&#233;"),
    ],
)
def test_the_encoding_stays(head, codec, spelled):
    old, new = (f'{head}<img src=a alt="{alt}">'.encode(codec) for alt in ("image", spelled))
    assert filled("a.html", old, "é") == new


def test_a_declared_encoding_is_read_and_an_unknown_one_is_named():
    assert images_of("a.html", "<meta charset=koi8-r><img src=порт>".encode("koi8-r"))[0].source == "порт"
    with pytest.raises(DocumentError, match="klingon"):
        images_of("a.html", "<meta charset=klingon>")


@pytest.mark.parametrize(
    "alt",
    "Image|a screenshot|image-20240101|alt text|IMG_1234|img/b.JPG|my quay.png|Picture 3|图片|"
    "Screenshot 2024-01-02 at 10.11.12 PM|Screen Shot 2020-01-02 at 1.02.03 AM.png|C:\\My files\\b.png".split(
        "|"
    ),
)
def test_useless_alt_texts(alt):
    assert is_useless(alt, "my%20quay.png")


@pytest.mark.parametrize(
    "alt",
    [
        "Kubernetes",
        "Screenshot of the menu",
        "How to make logo.png",
        "Figure 2: a tug",
        "Node.js",
        "1984",
        "港",
    ],
)
def test_a_persons_alt_texts(alt):
    assert not is_useless(alt, "Kubernetes.png")


@pytest.mark.parametrize(
    ("alt", "source", "meant"),
    [
        ("scikit-learn", "logos/scikit-learn.png", True),
        ("Our team in 2019", "Our%20team%20in%202019.jpg", True),
        ("Untitled (1982)", "a.jpg", True),
        ("Alt", "keys/1.png", True),
        ("https://a.example/join", "qr.png", True),
        ("如何制作logo.png", "a.png", True),
        ("Map, Northern Europe Description automatically generated", "a.png", True),
        ("build_graph", "build_graph.png", False),
        ("my-first-post", "my-first-post.png", False),
        ("image-1", "image-1.png", False),
        ("港口a.png", "港口a.png", False),
        ("", "", False),
    ],
)
def test_what_may_be_a_persons(alt, source, meant):
    assert may_be_meant(alt, source) == meant


def test_the_last_word_of_an_address_is_no_file_name():
    assert not is_useless("PyPI", "https://a.example/badge/PyPI")


def test_offices_notice_after_a_sentence_may_hide_a_correction():
    assert not may_be_meant("A picture containing text, sky\n\nDescription automatically generated")
    assert may_be_meant("Our founder at the quay\n\nAI-generated content may be incorrect.")
