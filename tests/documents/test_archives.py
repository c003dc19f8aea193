import io
import os
import re
import shutil
import subprocess
import zipfile

import pytest
from lxml import etree

from tests.documents.samples import (
    epub,
    filled,
    images_of,
    members,
    png,
    save,
    slides,
    word,
    xml_values,
    zipped,
)
from unicap.service.bulk.documents import archive
from unicap.service.bulk.documents.document import read_images
from unicap.service.bulk.documents.image import DocumentError
from unicap.service.bulk.documents.useless import fault

BODY, SLIDE = "word/document.xml", "ppt/slides/slide2.xml"
DECORATIVE = (
    '<a:extLst xmlns:a="a"><a:ext uri="{C183D7F6-B498-43B3-948B-1728B52AA6E4}">'
    '<adec:decorative xmlns:adec="adec" val="1"/></a:ext></a:extLst>'
)


def edited(data, member, pattern, new):
    files = members(data)
    text, count = re.subn(pattern, new, files[member].decode(), count=1, flags=re.S)
    assert count
    return zipped(files | {member: text})


def needy(name, data):
    return [image.place for image in images_of(name, data) if fault(image)]


def test_where_the_pictures_are(tmp_path):
    found = [
        (image.place, image.heading, image.figure_caption, image.embedded())
        for name, data in [("a.docx", word()), ("a.pptx", slides()), ("a.epub", epub())]
        for image in read_images(save(tmp_path / name, data))
    ]
    assert found == [
        ("paragraph 2", "Harbours", "Figure 1: The quay", png()),
        ("paragraph 4", "Harbours", "", png("blue")),
        ("header1 paragraph 1", "", "", png("green")),
        ("slide 1", "", "", png("blue")),
        ("slide 1", "", "", png("green")),
        ("slide 2", "Harbours", "", png()),
        ("book/text/one.xml:2", "", "", png()),
    ]


@pytest.mark.parametrize(("name", "make"), [("a.docx", word), ("a.pptx", slides), ("a.epub", epub)])
def test_all_else_in_the_archive_stays(name, make):
    def listing(data):
        with zipfile.ZipFile(io.BytesIO(data)) as file:
            return [
                (
                    one.filename,
                    one.date_time,
                    one.compress_type,
                    one.external_attr,
                    without_alts(file.read(one)),
                )
                for one in file.infolist()
            ]

    def without_alts(data):
        return re.sub(rb' (descr|alt)="(NEW|image.png)"', b"", data)

    new = filled(name, old := make())
    assert listing(new) == listing(old)
    assert needy(name, old)
    assert not needy(name, new)


@pytest.mark.parametrize(
    ("pattern", "new"),
    [
        (r"(<wp:docPr [^>]*)/>", rf"\1>{DECORATIVE}</wp:docPr>"),
        (r"<wp:docPr ", '<wp:docPr descr="A tug" '),
        (r"<wp:docPr ", '<wp:docPr title="A tug" '),
        (r"<w:drawing>.*?</w:drawing>", r"<w:del>\g<0></w:del>"),
        (r"<w:drawing>.*?</w:drawing>", r"<!--\g<0>-->"),
    ],
)
def test_what_is_left_alone_in_word(pattern, new):
    assert needy("a.docx", edited(word(), BODY, pattern, new)) == ["paragraph 4", "header1 paragraph 1"]


def test_a_groups_alt_text_covers_its_pictures():
    deck = edited(slides(), SLIDE, 'name="Group', 'descr="Two flags" name="Group')
    assert needy("a.pptx", deck) == ["slide 2"]


def test_in_a_word_group_each_picture_has_its_own_and_the_fallback_is_no_second_image():
    grouped = edited(word(), BODY, "<pic:pic>.*?</pic:pic>", r'<g:wgp xmlns:g="g">\g<0>\g<0></g:wgp>')
    choice = r"<mc:Choice>\g<0></mc:Choice><mc:Fallback>\g<0></mc:Fallback>"
    choice = f"<mc:AlternateContent>{choice}</mc:AlternateContent>"
    new = filled("a.docx", edited(grouped, BODY, "<w:drawing>.*?</w:drawing>", choice))
    assert xml_values(new, BODY, "cNvPr", "descr") == ["NEW", "NEW", None, None, None]
    assert xml_values(new, BODY, "docPr", "descr") == [None, None, "NEW"]


def test_a_picture_from_an_old_word_file():
    shape = r'<w:pict><v:shape id="a"><v:imagedata r:id="\1"/></v:shape></w:pict>'
    old = edited(word(), BODY, r'<w:drawing>.*?r:embed="(\w+)".*?</w:drawing>', shape)
    assert images_of("a.docx", old)[0].embedded
    assert xml_values(filled("a.docx", old), BODY, "shape", "alt") == ["NEW"]


def test_cropped_and_linked_pictures():
    cropped = edited(word(), BODY, "<a:stretch>", '<a:srcRect l="30000"/><a:stretch>')
    assert [bool(image.doubt) for image in images_of("a.docx", cropped)] == [True, False, False]
    linked = edited(
        word(), "word/_rels/document.xml.rels", 'Target="media', 'TargetMode="External" Target="media'
    )
    assert images_of("a.docx", linked)[0].obstacle == "remote"


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.docx", lambda: b"\xd0\xcf\x11\xe0" * 99, "password"),
        ("a.docx", lambda: word()[:-500], "damaged"),
        ("a.docx", epub, "no Word"),
        ("a.docx", lambda: edited(word(), BODY, "</w:body>", ""), "not valid XML"),
        ("a.docx", lambda: zipped(members(word()) | {"_xmlsignatures/sig1.xml": "<a/>"}), "signed"),
        ("a.epub", lambda: epub(zeros=bytes(17 * 2**20)), "100 times"),
        (
            "a.epub",
            lambda: epub(**{"META-INF/encryption.xml": '<a><CipherReference URI="book/text/one.xml"/></a>'}),
            "DRM",
        ),
    ],
)
def test_refusals_name_the_cause(name, make, cause):
    with pytest.raises(DocumentError, match=cause):
        filled(name, make())


def test_too_many_members_are_refused(monkeypatch):
    monkeypatch.setattr(archive, "MAX_MEMBERS", 4)
    with pytest.raises(DocumentError, match="more than 4 files"):
        images_of("a.epub", epub())


@pytest.mark.parametrize(("name", "make", "flat"), [("a.docx", word, "fodt"), ("a.pptx", slides, "fodp")])
def test_libreoffice_reads_the_alt_text(tmp_path, name, make, flat):
    if not shutil.which("soffice") and os.environ.get("CI") != "true":
        pytest.skip("needs LibreOffice")
    alt = 'A sign that reads "R&D <é> {x}" 港'
    path = save(tmp_path / name, filled(name, make(), alt))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", flat, "--outdir", tmp_path, path]
    subprocess.run(command, check=True, capture_output=True, timeout=300)
    assert [one.text for one in etree.parse(tmp_path / f"a.{flat}").iter("{*}desc")] == [alt] * 3
