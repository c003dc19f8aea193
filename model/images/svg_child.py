"""The script that svg.py runs: an SVG on standard input, and a PNG or the reason for none on standard output.

It imports nothing of unicap's, so that it starts in a few hundredths of a second. resvg runs no script and
opens no connection, but it does read the files that a drawing names, so those names are removed first.
"""

import re
import signal
import sys
from contextlib import suppress
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers.expat import errors as xml_errors

UNREADABLE, PAST_A_LIMIT = 65, 66
MAX_DEPTH = 200
MAX_ELEMENTS = 500_000
_MAX_MEMORY = 2**30

_SVG = "{http://www.w3.org/2000/svg}"
_HREFS = ("href", "{http://www.w3.org/1999/xlink}href")
_INTERNAL = re.compile(r"#[^/\\]+\Z|data:[\w.+/;= -]*,")
_ENTITY_FLOOD = xml_errors.codes[xml_errors.XML_ERROR_AMPLIFICATION_LIMIT_BREACH]
_CSS_VALUE = r"(?:[^(),]|\([^()]*\)){1,200}"
_CSS_DEFINITION = re.compile(r"(--[\w-]{1,100})\s*:([^;{}]{1,200})")
_CSS_VARIABLE = re.compile(rf"var\(\s*(--[\w-]+)\s*(?:,({_CSS_VALUE}))?\)")
_CSS_LIGHT_DARK = re.compile(rf"light-dark\(({_CSS_VALUE}),{_CSS_VALUE}\)")


class _LimitError(Exception):
    """Its message completes "The SVG ..."."""


def _limit_this_process(seconds: float) -> None:
    if sys.platform != "win32":
        import resource

        signal.setitimer(signal.ITIMER_PROF, seconds)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError):  # macOS refuses it, and so does a process that has a lower limit.
            resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY, _MAX_MEMORY))


def _parse(data: bytes) -> Element:
    try:
        root = ElementTree.fromstring(data.lstrip())
    except ElementTree.ParseError as error:
        if error.code == _ENTITY_FLOOD:
            raise _LimitError("has entities that expand to many times its size") from None
        raise
    for element in root.iter():
        if not element.tag.startswith("{"):  # An <svg> copied out of a web page declares no namespace.
            element.tag = _SVG + element.tag
        for name in list(element.attrib):
            if name.rpartition("}")[2] == "href" and not _INTERNAL.match(element.attrib[name]):
                del element.attrib[name]
    return root


def _check_expansion(root: Element) -> None:
    """Count the elements as the renderer will see them, with each <use> replaced by what it names."""
    by_id = {f"#{element.get('id')}": element for element in root.iter() if element.get("id")}
    counts: dict[Element, int] = {}

    def count(element: Element, depth: int) -> int:
        if depth > MAX_DEPTH:
            raise _LimitError(f"nests its elements more than {MAX_DEPTH} deep")
        if element not in counts:
            counts[element] = 0  # The renderer skips a <use> of itself.
            parts = list(element)
            if element.tag == _SVG + "use":
                parts += [by_id[link] for name in _HREFS if (link := element.get(name)) in by_id][:1]
            counts[element] = 1 + sum([count(part, depth + 1) for part in parts])
            if counts[element] > MAX_ELEMENTS:
                raise _LimitError(f"has more than {MAX_ELEMENTS:,} elements, counting each that <use> copies")
        return counts[element]

    count(root, 1)


def _draw_html_labels(root: Element) -> None:
    """Mermaid and draw.io write labels as HTML, which resvg skips."""
    for parent in list(root.iter()):
        if parent.tag == _SVG + "switch":  # It holds plain text too, and in draw.io a notice that says so.
            parent[:] = [part for part in parent if "Text is not SVG" not in "".join(part.itertext())]
            continue
        for label in parent.findall(_SVG + "foreignObject"):
            with suppress(ValueError):  # A box in percent or ems is a whole page, not a label.
                _to_text(label)


def _to_text(label: Element) -> None:
    x, y, width, height = (float(label.get(name, "0")) for name in ("x", "y", "width", "height"))
    for element in label.iter():
        if element.tag.endswith(("}br", "}p", "}div")):
            element.tail = "\n" + (element.tail or "")
        elif element.tag.endswith(("}style", "}script")):
            element.text = None
    lines = [line for line in "".join(label.itertext()).splitlines() if line.strip()]
    label.clear()
    label.tag = _SVG + "g"
    for row, line in enumerate(lines):
        place = {"x": str(x + width / 2), "y": str(y + height * (row + 0.5) / len(lines))}
        style = "text-anchor:middle;dominant-baseline:central;stroke:none"
        ElementTree.SubElement(label, _SVG + "text", place, style=style).text = line


def _resolve_css(svg: str) -> str:
    """resvg knows neither `var()` nor `light-dark()`, and would paint such shapes black."""
    # The first definition wins, because a dark theme's usually follows the light one's.
    defined = dict(reversed(_CSS_DEFINITION.findall(svg)))
    defined = {name: re.split(r'["<]', value)[0].strip() for name, value in defined.items()}
    svg = _CSS_VARIABLE.sub(lambda use: defined.get(use[1]) or (use[2] or use[0]).strip(), svg)
    return _CSS_LIGHT_DARK.sub(lambda colours: colours[1].strip(), svg)


def _render(data: bytes, side: int, font: str, folder: str) -> bytes:
    import resvg_py

    root = _parse(data)
    _check_expansion(root)
    _draw_html_labels(root)
    return resvg_py.svg_to_bytes(
        _resolve_css(ElementTree.tostring(root, encoding="unicode")),
        width=side,
        height=side,
        dpi=96,
        resources_dir=folder,
        font_dirs=[folder],
        font_family=font,
        serif_family=font,
        sans_serif_family=font,
    )


def main(side: str, seconds: str, font: str, folder: str) -> int:
    _limit_this_process(float(seconds))
    try:
        status, output = 0, _render(sys.stdin.buffer.read(), int(side), font, folder)
    except _LimitError as error:
        status, output = PAST_A_LIMIT, str(error).encode()
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        status, output = UNREADABLE, str(error)[:120].encode()
    sys.stdout.buffer.write(output)
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
