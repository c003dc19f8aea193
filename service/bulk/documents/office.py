"""Images in Word and PowerPoint files. Names are matched in any namespace, since Strict files have others."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from lxml.etree import QName
from lxml.etree import _Element as Element

from unicap.service.bulk.documents.archive import Archive
from unicap.service.bulk.documents.image import DocumentError, Image
from unicap.service.bulk.documents.tags import Tag
from unicap.service.bulk.documents.text import Text
from unicap.service.bulk.documents.useless import is_useless

_HOLDERS = ("docPr", "cNvPr", "shape")  # The elements that have alt text. The last is VML, from old files.
_START_TAG = re.compile(
    rf"(?s)<!--.*?-->|<!\[CDATA\[.*?\]\]>|<\?.*?\?>|<(?:[\w.-]+:)?(?:{'|'.join(_HOLDERS)})(?=[\s/>])"
    r"""((?:[^>"']++|"[^"]*+"|'[^']*+')*+)"""
)
_MOST_CROPPED = 20_000  # Of 100,000, across or down.


def read_word(archive: Archive) -> Iterator[Image]:
    main = _main_part(archive)
    names, language = {}, ""
    for part in _related(archive, main, "styles"):
        styles = archive.xml(part)
        # A style's id is in the author's language, but the name of a built-in one is English.
        names = {_value(one, ".", "styleId"): _value(one, "{*}name").lower() for one in styles}
        language = _value(styles, ".//{*}lang")

    def style(paragraph: Element) -> str:
        return names.get(_value(paragraph, "{*}pPr/{*}pStyle") or "-", "")

    for part in [main, *_related(archive, main, "header", "footer", "footnotes", "endnotes")]:
        root, heading = archive.xml(part), ""
        around = {}
        for number, paragraph in enumerate(root.iter("{*}p"), 1):
            if style(paragraph).startswith(("heading", "title")):
                heading = _words(paragraph)
            around[paragraph] = number, heading
        for element, image in _images(archive, part, root):
            paragraph = next(element.iterancestors("{*}p"), root)
            number, heading = around.get(paragraph, (0, ""))
            near = (paragraph, paragraph.getnext())
            captions = [_words(one) for one in near if one is not None and style(one) == "caption"]
            yield replace(
                image,
                place=f"{'' if part == main else posixpath.basename(part)[:-4] + ' '}paragraph {number}",
                heading=heading,
                figure_caption=" ".join(captions),
                language=_value(paragraph, ".//{*}lang") or language,
            )


def read_slides(archive: Archive) -> Iterator[Image]:
    main = _main_part(archive)
    links = _links(archive, main)
    for number, slide in enumerate(archive.xml(main).iterfind("{*}sldIdLst/{*}sldId"), 1):
        part = archive.member_at(links.get(_value(slide, ".", "}id"), {}).get("Target", ""), main)
        root = archive.xml(part)
        titles = (
            one for one in root.iter("{*}sp") if _value(one, ".//{*}ph", "type").lower().endswith("title")
        )
        heading, language = " ".join(map(_words, titles)), _value(root, ".//{*}rPr[@lang]", "lang")
        for _, image in _images(archive, part, root):
            yield replace(image, place=f"slide {number}", heading=heading, language=language)


def _images(archive: Archive, part: str, root: Element) -> Iterator[tuple[Element, Image]]:
    archive.budget.check()
    text, links = Text(archive.read(part)).read(), _links(archive, part)
    holders = list(root.iter(*(f"{{*}}{name}" for name in _HOLDERS)))
    tags = [match.span(1) for match in _START_TAG.finditer(text) if match[1] is not None]
    if len(holders) != len(tags):
        raise DocumentError(f"Its {part} is not as Office writes it. Open it and save it again.")
    spans = dict(zip(holders, tags, strict=True))
    for element in root.iter("{*}pic", "{*}imagedata", "{*}chart", "{*}relIds"):
        archive.budget.check()
        found = list(_holders_of(element))
        if not found or found[0] not in spans or _is_unseen(found[0]):
            continue
        own, *groups = found
        attribute = "alt" if QName(own).localname == "shape" else "descr"
        alt, slot = own.get(attribute, ""), Tag.read(text, *spans.pop(own), xml=True).slot(attribute)
        exempt = _is_decorative(own) or not (alt or is_useless(own.get("title", "")))
        exempt |= any(_is_decorative(one) or not is_useless(one.get("descr", "")) for one in groups)
        image = Image(own.get("name", ""), alt, slot, exempt, member=part, doubt=_cropped(element))
        ids = [_value(element, ".//{*}blip", "embed"), _value(element, ".//{*}svgBlip", "embed")]
        ids += [_value(element, ".//{*}blip", "link"), _value(element, ".", "}id")]
        link = next((links[one] for one in ids if one in links), None)
        if QName(element).localname in ("chart", "relIds"):
            yield element, replace(image, obstacle="drawn by Office")
        elif link is None:
            yield element, replace(image, obstacle="missing")
        elif link.get("TargetMode") == "External":
            yield element, replace(image, source=link.get("Target", ""), obstacle="remote")
        else:
            target = link.get("Target", "")
            yield element, archive.with_picture(replace(image, source=target), target)


def _holders_of(element: Element) -> Iterator[Element]:
    """The element that holds a picture's alt text, then those of the groups that it is in."""
    for one in (element, *element.iterancestors()):
        name, parent = QName(one).localname, one.getparent()
        if name in ("p", "spTree"):
            return
        if name == "shape":
            yield one
        # Of a picture or group that is a whole drawing, Office reads the drawing's alt text.
        elif parent is None or QName(parent).localname not in ("graphicData", "oleObj"):
            paths = ("{*}docPr", "{*}cNvPr", "{*}nvPicPr/{*}cNvPr", "{*}nvGrpSpPr/{*}cNvPr")
            for path in (*paths, "{*}nvGraphicFramePr/{*}cNvPr"):
                yield from one.iterfind(path)


def _is_unseen(holder: Element) -> bool:
    """A fallback repeats its neighbour for older programs, and deleted text is on its way out."""
    return next(holder.iterancestors("{*}Fallback", "{*}del", "{*}moveFrom"), None) is not None


def _is_decorative(holder: Element) -> bool:
    return _value(holder, ".//{*}decorative") in ("1", "true")


def _cropped(picture: Element) -> str:
    """The file has the whole picture, so a caption might tell of what the author cut off."""
    cuts = [_value(picture, ".//{*}srcRect[@" + side + "]", side) for side in "lrtb"]
    left, right, top, bottom = (int(cut) if cut.isdecimal() else 0 for cut in cuts)
    return "the picture is cropped" if max(left + right, top + bottom) > _MOST_CROPPED else ""


def _main_part(archive: Archive) -> str:
    for part in _related(archive, "", "officeDocument"):
        return part
    raise DocumentError("It is a zip archive, but no Word or PowerPoint file.")


def _links(archive: Archive, part: str) -> dict[str, dict[str, str]]:
    folder, name = posixpath.split(part)
    file = posixpath.join(folder, "_rels", f"{name}.rels")
    links = archive.xml(file).iterfind("{*}Relationship") if file in archive.names else ()
    return {link.get("Id", "-"): dict(link.items()) for link in links}


def _related(archive: Archive, part: str, *kinds: str) -> list[str]:
    links = (link for link in _links(archive, part).values() if link.get("Type", "").split("/")[-1] in kinds)
    return sorted({archive.member_at(link.get("Target", ""), part) for link in links})


def _value(element: Element, path: str, attribute: str = "val") -> str:
    """An attribute, by the end of its name, of the first element at the path."""
    found = element.find(path)
    pairs = () if found is None else found.items()
    return next((value for name, value in pairs if name.endswith(attribute)), "")


def _words(element: Element) -> str:
    return "".join(text.text or "" for text in element.iter("{*}t"))
