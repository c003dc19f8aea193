"""An XMP document, changed in place: whatever is not asked for stays as its own program wrote it."""

import codecs
from collections.abc import Callable, Sequence
from copy import deepcopy

from lxml import etree

_NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "xml": "http://www.w3.org/XML/1998/namespace",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "xmpNote": "http://ns.adobe.com/xmp/note/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "crs": "http://ns.adobe.com/camera-raw-settings/1.0/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "darktable": "http://darktable.sf.net/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "unicap": "urn:unicap:xmp/1.0/",
}
_PREFIXES = {address: prefix for prefix, address in _NAMESPACES.items()}
# The array that each property has. Any other that unicap writes is one plain value.
_ARRAYS = {
    "dc:creator": "rdf:Seq",
    "digiKam:TagsList": "rdf:Seq",
    **dict.fromkeys(
        """dc:subject lr:hierarchicalSubject photoshop:SupplementalCategories Iptc4xmpCore:SubjectCode
        unicap:OfferedTags""".split(),
        "rdf:Bag",
    ),
    **dict.fromkeys(
        """dc:description dc:title dc:rights tiff:ImageDescription exif:UserComment unicap:OfferedCaption
        Iptc4xmpCore:AltTextAccessibility Iptc4xmpCore:ExtDescrAccessibility""".split(),
        "rdf:Alt",
    ),
}
_EMPTY = f"""<?xml version="1.0" encoding="UTF-8"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="{_NAMESPACES["rdf"]}">
 </rdf:RDF>
</x:xmpmeta>
""".encode()


class NotXmpError(ValueError):
    pass


class Packet:
    """Properties are named as `dc:subject`, or as `{address}name` where the namespace is not known here.

    Each may be an attribute or an element of any description.
    """

    def __init__(self, data: bytes = b"", recover: bool = False) -> None:
        """With `recover`, as much is read as can be. That is for packets that are not written back."""
        data = data.rstrip(b"\0").lstrip() or _EMPTY  # Some programs pad a packet with NULs.
        if data.startswith(codecs.BOM_UTF16_LE) and len(data) % 2:
            data += b"\0"
        self._declared = data.startswith(b"<?xml")
        try:
            # Develop settings can hold masks of many megabytes.
            parser = etree.XMLParser(resolve_entities=False, huge_tree=True, recover=recover)
            root: etree._Element | None = etree.fromstring(data, parser)
        except etree.XMLSyntaxError as error:
            raise NotXmpError(f"is not well-formed XML (line {error.lineno})") from error
        rdf = None if root is None else next(root.iter(_tag("rdf:RDF")), None)
        if rdf is None or rdf.getroottree().docinfo.doctype:
            raise NotXmpError("is not XMP")
        self._rdf = rdf

    def __bytes__(self) -> bytes:
        tree = self._rdf.getroottree()
        return etree.tostring(tree, encoding="UTF-8", xml_declaration=self._declared) + b"\n"

    def names(self) -> list[str]:
        tags = [tag for one in self._descriptions() for tag in (*one.keys(), *(child.tag for child in one))]
        names = (_name(tag) for tag in tags if isinstance(tag, str) and tag.startswith("{"))
        return list(dict.fromkeys(name for name in names if not name.startswith(("rdf:", "xml:"))))

    def values(self, name: str) -> list[str]:
        """A list's items, a structure's fields or a plain property's value. Blank ones are left out."""
        texts = [one.get(_tag(name), "") for one in self._descriptions()]
        for element in self._elements(name):
            texts += element.xpath(".//text() | .//@*[name() != 'xml:lang' and local-name() != 'parseType']")
        return [text.strip() for text in texts if text.strip()]

    def set(self, name: str, *values: str) -> None:
        """With no values, the property goes."""
        if values and self.values(name) == [*values]:
            return
        for description in self._descriptions():
            description.attrib.pop(_tag(name), "")
            for element in list(description.iterchildren(_tag(name))):
                description.remove(element)
        if values and name not in _ARRAYS:
            self._new(name).text = values[0]
        elif values:
            array = _append(self._new(name), _ARRAYS[name])
            for value in values[:1] if _ARRAYS[name] == "rdf:Alt" else values:
                _append(array, "rdf:li").text = value
            if _ARRAYS[name] == "rdf:Alt":
                array[0].set(_tag("xml:lang"), "x-default")

    def replace(self, name: str, stale: Callable[[str], bool], text: str) -> None:
        """Only the stale items, so that those in other languages stay. With no text, they go."""
        if all(map(stale, self.values(name))):
            self.set(name, *filter(None, [text]))
        for item in self._items(name):
            if (old := (item.text or "").strip()) and stale(old):
                if text:
                    item.text = text
                elif (array := item.getparent()) is not None:
                    array.remove(item)

    def label(self, name: str, texts: Sequence[str], language: str) -> None:
        """If the default item is one of `texts`, it is given under `language` too, unless that has one."""
        items = {item.get(_tag("xml:lang"), "").lower(): item for item in self._items(name)}
        default = items.get("x-default")
        if default is not None and default.text in texts and language.lower() not in items:
            (array,) = default.xpath("..")
            twin = _append(array, "rdf:li")
            twin.set(_tag("xml:lang"), language)
            twin.text = default.text

    def unlabel(self, name: str, texts: Sequence[str], language: str) -> None:
        """Undoes `label`, whatever the default item has become."""
        for item in self._items(name):
            (array,) = item.xpath("..")
            if (
                len(array) > 1
                and item.text in texts
                and item.get(_tag("xml:lang"), "").lower() == language.lower()
            ):
                array.remove(item)
                array[-1].tail = item.tail

    def extend(self, name: str, words: Sequence[str]) -> None:
        lists = _tag("rdf:Bag"), _tag("rdf:Seq")
        array = next((array for one in self._elements(name) for array in one.iterchildren(*lists)), None)
        if array is not None:
            for word in words:
                _append(array, "rdf:li").text = word
        elif words:
            self.set(name, *self.values(name), *words)  # A lone value may have been written with no list.

    def copy(self, name: str, source: "Packet") -> None:
        self.set(name)
        for element in source._elements(name)[:1]:
            place = self._new(name, element.prefix)
            place.attrib.update(element.attrib)
            place.text = element.text
            place.extend(map(deepcopy, element))
            return
        for one in source._descriptions():
            if (value := one.get(_tag(name))) is not None:
                prefixes = {address: prefix for prefix, address in one.nsmap.items()}
                self._new(name, prefixes.get(etree.QName(_tag(name)).namespace or "")).text = value
                return

    def fill_from(self, source: "Packet") -> None:
        for name in source.names():
            if not self.values(name):
                self.copy(name, source)

    def _descriptions(self) -> list[etree._Element]:
        return self._rdf.findall(_tag("rdf:Description"))

    def _elements(self, name: str) -> list[etree._Element]:
        return [element for one in self._descriptions() for element in one.iterchildren(_tag(name))]

    def _items(self, name: str) -> list[etree._Element]:
        return [item for one in self._elements(name) for item in one.iter(_tag("rdf:li"))]

    def _new(self, name: str, prefix: str | None = None) -> etree._Element:
        if not self._descriptions():
            _append(self._rdf, "rdf:Description").set(_tag("rdf:about"), "")
        return _append(self._descriptions()[0], name, prefix)


def _tag(name: str) -> str:
    prefix, _, local = name.partition(":")
    return name if name.startswith("{") else f"{{{_NAMESPACES[prefix]}}}{local}"


def _name(tag: str) -> str:
    address, _, local = tag[1:].partition("}")
    return f"{_PREFIXES[address]}:{local}" if address in _PREFIXES else tag


def _append(parent: etree._Element, name: str, prefix: str | None = None) -> etree._Element:
    """On a line of its own, indented by its depth as Adobe's toolkit does it."""
    closing, address = "\n" + " " * len(list(parent.iterancestors())), _tag(name)[1:].partition("}")[0]
    if len(parent):
        parent[-1].tail = closing + " "
    else:
        parent.text = closing + " "
    child = etree.SubElement(parent, _tag(name), nsmap={_PREFIXES.get(address, prefix): address})
    child.tail = closing
    return child
