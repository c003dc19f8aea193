"""An XMP document, changed in place: whatever is not asked for stays as its own program wrote it."""

from collections.abc import Iterator, Sequence
from copy import deepcopy

from lxml import etree

NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "unicap": "urn:unicap:xmp/1.0/",
}
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_EMPTY = f"""<?xml version="1.0" encoding="UTF-8"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="{NAMESPACES["rdf"]}">
 </rdf:RDF>
</x:xmpmeta>
""".encode()


class NotXmpError(ValueError):
    pass


class Packet:
    """Properties are named as `dc:subject`. Each may be an attribute or an element of any description."""

    def __init__(self, data: bytes = b"") -> None:
        data = data if data.strip() else _EMPTY
        self._declared = data.startswith(b"<?xml")
        try:
            # Develop settings can hold masks of many megabytes.
            root = etree.fromstring(data, etree.XMLParser(resolve_entities=False, huge_tree=True))
        except etree.XMLSyntaxError as error:
            raise NotXmpError(f"is not well-formed XML (line {error.lineno})") from error
        self._tree = root.getroottree()
        rdf = next(root.iter(_tag("rdf:RDF")), None)
        if rdf is None or self._tree.docinfo.doctype:
            raise NotXmpError("is not XMP")
        self._rdf = rdf

    def __bytes__(self) -> bytes:
        return etree.tostring(self._tree, encoding="UTF-8", xml_declaration=self._declared) + b"\n"

    def values(self, name: str) -> list[str]:
        """The items of a list, or the one value of a simple property. Blank ones are left out."""
        texts = [one.get(_tag(name), "") for one in self._descriptions()]
        for element in self._elements(name):
            items = element.findall("*/rdf:li", NAMESPACES) or [element]
            texts += ["".join(item.itertext()) for item in items]
        return [text.strip() for text in texts if text.strip()]

    def remove(self, name: str) -> None:
        for description in self._descriptions():
            description.attrib.pop(_tag(name), "")
            for element in description.findall(_tag(name)):
                description.remove(element)

    def set_text(self, name: str, text: str) -> None:
        """As a choice of languages with only the default one."""
        self.remove(name)
        item = _append(_append(self._new(name), "rdf:Alt"), "rdf:li")
        item.set(_LANGUAGE, "x-default")
        item.text = text

    def extend(self, name: str, words: Sequence[str]) -> None:
        if not words:
            return
        array = next((array for one in self._elements(name) for array in one.iterchildren(*_ARRAYS)), None)
        if array is None:
            words = [*self.values(name), *words]  # A lone value may have been written without its list.
            self.remove(name)
            array = _append(self._new(name), "rdf:Bag")
        for word in words:
            _append(array, "rdf:li").text = word

    def copy(self, name: str, source: "Packet") -> None:
        for element in source._elements(name):
            self._new(name).extend(map(deepcopy, element))
        if (values := source.values(name)) and not self.values(name):  # It is a simple value.
            self.remove(name)
            self._new(name).text = values[0]

    def _descriptions(self) -> list[etree._Element]:
        return self._rdf.findall("rdf:Description", NAMESPACES)

    def _elements(self, name: str) -> Iterator[etree._Element]:
        return self._rdf.iterfind(f"rdf:Description/{name}", NAMESPACES)

    def _new(self, name: str) -> etree._Element:
        if not self._descriptions():
            _append(self._rdf, "rdf:Description").set(_tag("rdf:about"), "")
        return _append(self._descriptions()[0], name)


def _tag(name: str) -> str:
    prefix, local = name.split(":")
    return f"{{{NAMESPACES[prefix]}}}{local}"


_ARRAYS = _tag("rdf:Bag"), _tag("rdf:Seq")


def _append(parent: etree._Element, name: str) -> etree._Element:
    """On a line of its own, indented by its depth as Adobe's toolkit does it."""
    prefix, closing = name.split(":")[0], "\n" + " " * len(list(parent.iterancestors()))
    if len(parent):
        parent[-1].tail = closing + " "
    else:
        parent.text = closing + " "
    child = etree.SubElement(parent, _tag(name), nsmap={prefix: NAMESPACES[prefix]})
    child.tail = closing
    return child
