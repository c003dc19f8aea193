"""The script that svg.py runs: an SVG on standard input, and a PNG or the reason for none on standard output.
Asked for no pixels, it gives the drawing's texts instead, one to a line.

It imports nothing of unicap's, so that it starts in a few hundredths of a second. resvg runs no script and
opens no connection, but it does read the files that a drawing names, so those names are removed first.
It also passes over much in silence. That is rewritten in terms that it knows, or else the drawing is refused.
"""

import base64
import gzip
import os
import re
import signal
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote_to_bytes
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers.expat import errors as xml_errors

UNREADABLE, PAST_A_LIMIT, INCOMPLETE = 65, 66, 67
SEVERAL_PARTS = "The drawing has several parts."  # Said on standard error, among resvg's warnings.
MAX_DEPTH = 200
MAX_ELEMENTS = 500_000
_MAX_MEMORY = 2**30
_MOST_TEXTS, _LONGEST_TEXT = 1000, 200

_SVG = "{http://www.w3.org/2000/svg}"
_HREFS = ("href", "{http://www.w3.org/1999/xlink}href")
_INTERNAL = re.compile(r"#[^/\\]+\Z|data:[\w.+/;= -]*,")
_ENTITY_FLOOD = xml_errors.codes[xml_errors.XML_ERROR_AMPLIFICATION_LIMIT_BREACH]
_CSS_VALUE = r"(?:[^(),]|\([^()]*\)){1,200}"
_CSS_DEFINITION = re.compile(r"(--[\w-]{1,100})\s*:([^;{}]{1,200})")
_CSS_VARIABLE = re.compile(rf"var\(\s*(--[\w-]+)\s*(?:,({_CSS_VALUE}))?\)")
_CSS_LIGHT_DARK = re.compile(rf"light-dark\(({_CSS_VALUE}),{_CSS_VALUE}\)")
_CSS_COLOUR = re.compile(
    r"(?i)\b(?:(?:rgba?|hsla?|hwb|(?:ok)?l(?:ab|ch)|color)\([^()]{1,100}\)|rebeccapurple)"
)
_KNOWN_COLOUR = re.compile(r"rgba?\([\d.%]+(, *[\d.%]+){2}(, *[\d.]+)?\)")
# Groups of rules that hold on a large, light screen.
_CSS_GROUP = re.compile(
    r"@(?:layer|supports|media)(?![^{]*(?:print|dark|max-|not |reduce))[^{};]*"
    r"\{((?:[^{}]*+\{[^{}]*+\})*+\s*)\}"
)
_CSS_UNSEEN = re.compile(r"(?s)/\*.*?\*/|@media[^{};]*dark[^{};]*\{(?:[^{}]*+\{[^{}]*+\})*+\s*\}")
_PRINT_COLOUR = re.compile(r" +(?:icc-color|device-cmyk)\([^()]*\)")  # It follows one for screens.
_HTML_COLOUR = re.compile(r"(?<![\w-])color\s*:([^;!]+)")
_ANIMATED = "opacity", "fill-opacity", "visibility", "width", "height", "r", "stroke-dashoffset"
_CSS_TRANSFORM = re.compile(r"transform\s*:[^;}]+")
_CSS_FADE_IN = re.compile(r"\{[^{}]*animation[^{}]*(?:forwards|both)[^{}]*\}")
_CSS_ROOT_RULE = re.compile(r"(?:^|\})\s*svg\s*\{([^{}]*)")
_CSS_BACKGROUND = re.compile(r"background(?:-color)?\s*:\s*(#\w+|rgba?\([^()]*\)|[a-z]+)\s*(?:;|$)")
_CSS_IMPORT = re.compile(r"@import(?![^;]*(?i:font|typekit))")
_DRAW_IO_NOTICE = re.compile("Text is not SVG|Viewer does not support full SVG")
_RASTER = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF....WEBP", re.DOTALL)
_DRAWN = {
    _SVG + name
    for name in "rect circle ellipse line polyline polygon path text image use script foreignObject".split()
}
_MARKER = f'<svg xmlns="{_SVG[1:-1]}" width="99" height="99"><path d="M0 0h99v99H0z" fill="#f0f"/></svg>'


class _LimitError(Exception):
    """Its message completes "The SVG ..."."""


class _IncompleteError(Exception):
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


def _to_text(label: Element) -> None:
    x, y, width, height = (
        float(label.get(name, "0").removesuffix("px")) for name in ("x", "y", "width", "height")
    )
    colours = _HTML_COLOUR.findall(";".join(element.get("style", "") for element in label.iter()))
    style = "text-anchor:middle;dominant-baseline:central;stroke:none" + "".join(
        f";fill:{one}" for one in colours[-1:]
    )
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
        ElementTree.SubElement(label, _SVG + "text", place, style=style).text = line


def _resolve_css(root: Element) -> None:
    """resvg paints black whatever has a colour, a variable or a rule that is newer than CSS 2."""
    sheets = list(root.iter(_SVG + "style"))
    for sheet in sheets:
        sheet.text = _CSS_UNSEEN.sub("", sheet.text or "")
    styles = [sheet.text or "" for sheet in sheets] + [element.get("style", "") for element in root.iter()]
    # The first definition wins, because a dark theme's usually follows the light one's.
    defined = dict(reversed(_CSS_DEFINITION.findall(";".join(styles))))

    def resolve(css: str, defined: dict[str, str]) -> str:
        for _ in range(4 if "var(" in css else 0):  # One variable may name another.
            css = _CSS_VARIABLE.sub(lambda use: (defined.get(use[1]) or use[2] or use[0]).strip(), css)
        css = _PRINT_COLOUR.sub("", css)
        css = _CSS_COLOUR.sub(_to_rgb, _CSS_LIGHT_DARK.sub(lambda colours: colours[1].strip(), css))
        return _CSS_TRANSFORM.sub(lambda rule: re.sub(r"(?<=\d)(px|deg)", "", rule[0]), css)

    for sheet in sheets:
        css = _CSS_GROUP.sub(r"\1", resolve(sheet.text or "", defined)).replace(":root", "svg")
        if _CSS_IMPORT.search(css):
            raise _IncompleteError("imports a style sheet, and linked files are not loaded")
        sheet.text = _CSS_FADE_IN.sub(lambda rule: re.sub(r"opacity\s*:\s*0\s*(?=[;}])", "", rule[0]), css)

    def resolve_attributes(element: Element, defined: dict[str, str]) -> None:
        if own := _CSS_DEFINITION.findall(element.get("style", "")):
            defined = defined | dict(own)
        for name, value in element.items():
            if name not in _HREFS and ("(" in value or "rebecca" in value):
                element.set(name, resolve(value, defined))
        for child in element:
            resolve_attributes(child, defined)

    resolve_attributes(root, defined)


def _end_entrances(element: Element) -> None:
    """A part that fades or grows into view, and stays, is drawn as it ends."""
    for one in element.findall(_SVG + "animate"):
        end = one.get("values", "").rstrip("; ").rpartition(";")[2].strip() or one.get("to")
        by_itself = re.fullmatch(r"[\d.]+m?s?", one.get("begin", "0"))
        if (
            end
            and by_itself
            and one.get("fill") == "freeze"
            and (name := one.get("attributeName", "")) in _ANIMATED
        ):
            element.set(name, end)


def _to_rgb(colour: re.Match[str]) -> str:
    if _KNOWN_COLOUR.fullmatch(colour[0]):
        return colour[0]
    from coloraide import Color  # It takes longer to import than most drawings take to draw.

    try:
        return Color(colour[0]).convert("srgb").to_string(hex=True, fit="clip")
    except ValueError:
        return colour[0]


def _background(root: Element) -> str | None:
    rules = [rule for sheet in root.iter(_SVG + "style") for rule in _CSS_ROOT_RULE.findall(sheet.text or "")]
    colours = _CSS_BACKGROUND.findall(";".join([*rules, root.get("style", "")]))
    return colours[-1] if colours else None


def _data_url(data: bytes, media_type: str = "") -> str:
    """With no media type, resvg goes by the bytes."""
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


@dataclass
class _Painter:
    side: int
    font: str
    folder: str
    marking: bool = False  # Whether to paint a patch in the place of each part that cannot be drawn.
    gaps: list[str] = field(default_factory=list)  # Why not, for each such part.
    embedded: dict[str, tuple[str, dict[str, str]]] = field(default_factory=dict)

    def prepare(self, data: bytes) -> Element:
        root = _parse(data)
        _check_expansion(root)
        if re.search(rb"<\?xml-stylesheet(?![^>]*(?i:font))", data[:4096]):
            raise _IncompleteError("links to a style sheet, and linked files are not loaded")
        _resolve_css(root)
        for parent in list(root.iter()):
            self._resolve_link(parent)
            _end_entrances(parent)
            # It holds plain text too, and in draw.io a notice that says so.
            if parent.tag == _SVG + "switch":
                parent[:] = [part for part in parent if not _DRAW_IO_NOTICE.search("".join(part.itertext()))]
                continue
            for label in parent.findall(_SVG + "foreignObject"):
                self._draw_html(label)
        return root

    def paint(self, root: Element) -> bytes:
        import resvg_py

        def attempt(background: str | None) -> bytes:
            return resvg_py.svg_to_bytes(
                ElementTree.tostring(root, encoding="unicode"),
                background=background,
                width=self.side,
                height=self.side,
                dpi=96,
                resources_dir=self.folder,
                font_dirs=[self.folder],
                font_family=self.font,
                serif_family=self.font,
                sans_serif_family=self.font,
                log_information=True,
            )

        if background := _background(root):
            with suppress(ValueError):  # Not every word is a colour: "none", "inherit".
                return attempt(background)
        return attempt(None)

    def _draw_html(self, label: Element) -> None:
        """Mermaid and draw.io write labels as HTML, which resvg skips."""
        if any(part.tag.endswith(("}img", "}canvas", "}video", "}iframe")) for part in label.iter()):
            self._leave_out(label, "has a picture inside HTML, which only a browser draws")
        elif "".join(label.itertext()).strip():
            try:
                _to_text(label)
            except ValueError:  # A box in percent or ems is a whole page, not a label.
                self._leave_out(label, "holds a page of HTML, which only a browser draws")

    def _resolve_link(self, element: Element) -> None:
        names = [name for name in element.attrib if name.rpartition("}")[2] == "href"]
        links = [element.attrib.pop(name).strip() for name in names]
        if not (link := next(filter(None, links), "")):
            return
        if not _INTERNAL.match(link):
            if element.tag in (_SVG + "image", _SVG + "feImage", _SVG + "use"):
                self._leave_out(element, f"links to {link[:80]!a}, and linked files are not loaded")
        elif link.startswith("#"):
            element.set("href", link)
        elif element.tag in (_SVG + "image", _SVG + "feImage"):
            if link not in self.embedded:
                self.embedded[link] = self._embed(link)
            url, size = self.embedded[link]
            if not url:
                self._leave_out(element, "embeds a picture that is no PNG, JPEG, GIF, WebP or SVG")
                return
            element.set("href", url)
            if "width" not in element.attrib and "height" not in element.attrib:
                element.attrib.update(size)

    def _embed(self, url: str) -> tuple[str, dict[str, str]]:
        """A URL that resvg draws whole, or none; and the picture's own size, if that URL loses it."""
        header, _, body = url.partition(",")
        data = unquote_to_bytes(body)
        data = base64.b64decode(data + b"==") if "base64" in header else data
        if _RASTER.match(data):
            return _data_url(data), {}
        try:
            root = self.prepare(gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data)
        except ElementTree.ParseError:
            return "", {}
        if not self.side or not any(part.tag in (_SVG + "text", _SVG + "image") for part in root.iter()):
            return _data_url(ElementTree.tostring(root), "image/svg+xml"), {}
        # resvg leaves the text and the pictures out of an SVG within an SVG.
        box = dict(
            zip(("width", "height"), root.get("viewBox", "").replace(",", " ").split()[2:], strict=False)
        )
        return _data_url(self.paint(root)), box | {k: v for k, v in root.items() if k in ("width", "height")}

    def _leave_out(self, element: Element, cause: str) -> None:
        self.gaps.append(cause)
        if self.marking:
            element.tag = element.tag if element.tag == _SVG + "feImage" else _SVG + "image"
            element.set("href", _data_url(_MARKER.encode(), "image/svg+xml"))


def _render(data: bytes, side: int, font: str, folder: str) -> bytes:
    painter = _Painter(side, font, folder)
    root = painter.prepare(data)
    png = painter.paint(root)
    if painter.gaps:  # One in a hidden layer, or off the page, does no harm.
        marker = _Painter(side, font, folder, marking=True)
        if marker.paint(marker.prepare(data)) != png:
            raise _IncompleteError(painter.gaps[0])
    if sum(element.tag in _DRAWN for element in root.iter()) > 1:
        print(SEVERAL_PARTS, file=sys.stderr)
    return png


def _texts(data: bytes, font: str, folder: str) -> bytes:
    rows = []
    for text in _Painter(0, font, folder).prepare(data).iter(_SVG + "text"):
        rows.append(text.text or "")
        for span in text:
            if "y" in span.attrib or {"x", "dy"} <= span.attrib.keys():
                rows.append("")
            rows[-1] += ("" if span.tag == _SVG + "title" else "".join(span.itertext())) + (span.tail or "")
    tidy = (" ".join(row.split()) for row in rows)
    kept = [row for row in tidy if 0 < len(row) <= _LONGEST_TEXT and row.isprintable()]
    return "\n".join(kept[:_MOST_TEXTS]).encode()


def main(side: str, seconds: str, font: str, folder: str) -> int:
    _limit_this_process(float(seconds))
    answer = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # resvg prints its warnings on standard output.
    try:
        data = sys.stdin.buffer.read()
        status, output = (
            0,
            _render(data, int(side), font, folder) if int(side) else _texts(data, font, folder),
        )
    except _LimitError as error:
        status, output = PAST_A_LIMIT, str(error).encode()
    except _IncompleteError as error:
        status, output = INCOMPLETE, str(error).encode()
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        status, output = UNREADABLE, str(error)[:120].encode()
    with answer:
        answer.write(output)
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
