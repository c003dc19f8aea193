"""Documents as other programs write them, and their alt texts as other parsers read them."""

import io
import json
import zipfile
from base64 import b64encode
from pathlib import Path

import cmarkgfm
import docx
import lxml.html
import pptx
from cmarkgfm.cmark import Options
from lxml import etree
from PIL import Image

from unicap.service.bulk.documents.document import read_images, with_alt_texts
from unicap.service.bulk.documents.useless import fault


def png(colour="red"):
    Image.new("RGB", (64, 48), colour).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def save(name, content):
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def images_of(name, content):
    return read_images(Path(name), content if isinstance(content, bytes) else content.encode())


def filled(name, content, alt="NEW"):
    """The document with that alt text wherever one is needed, as text if it came as text."""
    data = content if isinstance(content, bytes) else content.encode()
    needy = [n for n, image in enumerate(images_of(name, data)) if fault(image) and not image.by_hand]
    new = with_alt_texts(Path(name), data, dict.fromkeys(needy, alt))
    return new if isinstance(content, bytes) else new.decode()


def rendered(markdown):
    """By GitHub's parser."""
    return cmarkgfm.markdown_to_html_with_extensions(markdown, Options.CMARK_OPT_UNSAFE, ["table"])


def html_alts(html):
    return [image.get("alt") for image in lxml.html.fromstring(f"<div>{html}</div>").iter("img")]


def members(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data, zipfile.ZIP_STORED if name == "mimetype" else None)
    return file.getvalue()


def xml_values(data, member, element, attribute):
    return [one.get(attribute) for one in etree.fromstring(members(data)[member]).iter(f"{{*}}{element}")]


def notebook(*sources, **dumping):
    attachments = {"a b.png": {"image/png": b64encode(png()).decode()}}
    cells = [{"cell_type": "markdown", "attachments": attachments, "source": one} for one in sources]
    code = {"cell_type": "code", "source": ["'![](a.png)'"], "outputs": []}
    return json.dumps({"cells": [code, *cells], "nbformat": 4}, indent=1, **dumping)


def word():
    document = docx.Document()
    document.add_heading("Harbours", 1)
    document.add_picture(io.BytesIO(png()))
    document.add_paragraph("Figure 1: The quay", style="Caption")
    document.add_table(1, 1).cell(0, 0).paragraphs[0].add_run().add_picture(io.BytesIO(png("blue")))
    document.sections[0].header.paragraphs[0].add_run().add_picture(io.BytesIO(png("green")))
    document.save(file := io.BytesIO())
    return file.getvalue()


def slides():
    """The slide with the group was made second, and moved to the front."""
    deck = pptx.Presentation()
    first, second = (deck.slides.add_slide(deck.slide_layouts[5]) for _ in range(2))
    first.shapes.title.text = "Harbours"
    first.shapes.add_picture(io.BytesIO(png()), 0, 0)
    group = second.shapes.add_group_shape()
    for colour in ("blue", "green"):
        group.shapes.add_picture(io.BytesIO(png(colour)), 0, 0)
    order = deck.slides._sldIdLst
    order.insert(0, order[1])
    deck.save(file := io.BytesIO())
    return file.getvalue()


def epub(body='<script src="a.js"/><img src="../a%20b.png"/><script>1</script>', **more):
    package = """<package xmlns="http://www.idpf.org/2007/opf">
        <metadata><language xmlns="http://purl.org/dc/elements/1.1/">en-GB</language></metadata>
        <manifest><item href="text/one.xml" media-type="application/xhtml+xml"/></manifest></package>"""
    files = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfile full-path="book/content.opf"/></container>',
        "book/content.opf": package,
        "book/text/one.xml": f'<html xmlns="http://www.w3.org/1999/xhtml">\n<body>{body}</body></html>',
        "book/a b.png": png(),
    }
    return zipped(files | more)
