"""Images in HTML, which may be a template or the tags in a Markdown file."""

import html
import re
from bisect import bisect_right, insort
from dataclasses import dataclass, replace

from unicap.service.bulk.documents.budget import Budget
from unicap.service.bulk.documents.front_matter import FrontMatter, split_front_matter
from unicap.service.bulk.documents.image import IRREGULAR, Image, Slot
from unicap.service.bulk.documents.tags import ATTRIBUTES, TEMPLATE, Tag

_VERBATIM = "script|style|textarea|pre|code|xmp"
_NAMES = rf"(?:img|image|input|html|base|title|h[1-6]|/?figure|figcaption|{_VERBATIM})(?=[\s/>])"
# How comments, and a template's blocks of code, begin and end.
_HIDING = {
    r"<!--": r"(?<=--)!?>",
    r"<!\[CDATA\[": r"\]\]>",
    r"<\?php": r"\?>",
    r"\{`": r"`\}",
    r"\{/\*": r"\*/\s*\}",
    r"\{#\s": r"#\}",
    r"\{\{-?\s*/\*": r"\*/\s*-?\}\}",
    r"\{%-?\s*(?:comment|highlight|codeblock)\b": r"\{%-?\s*end(?:comment|highlight|codeblock)",
    r"\{\{<\s*highlight\b": r"\{\{<\s*/\s*highlight",
}
# It first passes over all text and other tags, at the speed of the regular expression engine.
_NEXT = re.compile(
    rf"(?:[^<{{]++|</[^f]|<(?!{_NAMES})[a-z][^\s<>/]*+{ATTRIBUTES}>)*+"
    rf"(?P<token><(?P<name>{_NAMES})(?P<attributes>{ATTRIBUTES})>|(?P<hiding>{'|'.join(_HIDING)})"
    r"|(?P<shortcode>\{(?:\{[<%]|%-?(?:\s*include)?)\s*(?:figure|image|img)\b[^{}]*+)"
    rf"|<(?=img(?P<unclosed>\s{ATTRIBUTES}))"
    rf"|{TEMPLATE}|[<{{]|\Z)",
    re.I,
)
_BOUND_ALT = re.compile(r".*[:.\[]alt\]?|v-bind")  # Vue, Angular and Thymeleaf.
_LONGEST_TEXT = 2000


@dataclass
class _Figure:
    start: int
    caption: str = ""


class Page:
    """One pass over the text finds its images, and what may surround them."""

    def __init__(self, text: str, front: FrontMatter, budget: Budget) -> None:
        self._language, self._base = front.language, ""
        self._text = text
        self._images: list[Image] = []
        self._headings: list[tuple[int, str]] = [(-1, front.title)]
        self._hidden: list[int] = []  # Starts and ends, in turn.
        self._figures = [_Figure(-1)]  # Stretches of the text; those outside a figure have no caption.
        self._unclosed: set[str] = set()
        position = 0
        while (match := _NEXT.match(text, position)) and match["token"]:
            budget.check()
            position = self._take(match)

    def add_heading(self, position: int, heading: str) -> None:
        insort(self._headings, (position, heading))

    def add_image(self, image: Image) -> None:
        if bisect_right(self._hidden, image.slot.start) % 2 == 0:
            self._images.append(image)

    def heading_at(self, position: int) -> str:
        return self._headings[bisect_right(self._headings, position, key=lambda one: one[0]) - 1][1]

    def images(self) -> list[Image]:
        def placed(image: Image) -> Image:
            at = image.slot.start
            figure = self._figures[bisect_right(self._figures, at, key=lambda one: one.start) - 1]
            caption = figure.caption or image.figure_caption
            return replace(
                image, heading=self.heading_at(at), figure_caption=caption, language=self._language
            )

        return [placed(image) for image in sorted(self._images, key=lambda image: image.slot.start)]

    def _take(self, match: re.Match[str]) -> int:
        """Returns where to go on from."""
        start, end = match.span("token")
        if match["hiding"]:
            closing = next(
                shut for opening, shut in _HIDING.items() if re.match(opening, match["hiding"], re.I)
            )
            return self._hide(start, end, closing)
        # Of parameters with no names, any may be the alt text. Hugo takes a caption for it.
        if "=" in (call := match["shortcode"] or "") and not re.search(
            r"\b(alt|caption|description)\s*=", call
        ):
            self._images.append(by_hand(" ".join(call.split()), start))
        if match["unclosed"] and (tag := Tag.read(self._text, *match.span("unclosed"))).get("src"):
            self._images.append(replace(self._image(tag), by_hand=True, obstacle=IRREGULAR))
        if not match["name"]:
            return end
        name, tag = match["name"].lower(), Tag.read(self._text, *match.span("attributes"))
        if name == "img":
            self._images += [self._image(tag)] if tag.attributes else []  # A bare <img> is prose about tags.
        elif name in ("image", "input"):  # The first is MDX's <Image>. SVG's has no `src`.
            if tag.get("src") and (name == "image" or tag.get("type").lower() == "image"):
                doubt = "it is a button, so say what it does" if name == "input" else ""
                self._images.append(replace(self._image(tag), doubt=doubt))
        elif name == "html":
            self._language = self._language or tag.get("lang") or tag.get("xml:lang")
        elif name == "base":
            self._base = tag.get("href")[:_LONGEST_TEXT]
        elif name in ("figure", "/figure"):
            self._figures.append(_Figure(start))
        elif name == "figcaption":
            if self._figures[-1].start >= 0:
                self._figures[-1].caption = self._words(end, name)
        elif name not in _VERBATIM.split("|"):
            self.add_heading(start, self._words(end, name))
        elif not match["attributes"].endswith("/"):
            again = "|(?=<code>)" if name == "code" else ""  # Then this one was prose about the tag.
            return self._hide(start, end, rf"</{name}\s*>{again}")
        return end

    def _hide(self, start: int, end: int, closing: str) -> int:
        found = None if closing in self._unclosed else re.compile(closing, re.I).search(self._text, end)
        if found is None:
            self._unclosed.add(closing)  # Looking again for each would take the square of the time.
        if found is None or not found[0]:
            return end
        self._hidden += [start, found.end()]
        return found.end()

    def _words(self, start: int, name: str) -> str:
        return plain(re.split(f"(?i)</?{name}", self._text[start : start + _LONGEST_TEXT], maxsplit=1)[0])

    def _image(self, tag: Tag) -> Image:
        # Where a script loads the picture late, `src` is a stand-in.
        named = map(tag.get, ("data-src", "data-lazy-src", "data-original", "src"))
        candidates = (tag.get("srcset") or tag.get("data-srcset")).split() or [""]
        source = next(filter(None, named), candidates[0].rstrip(",")).strip()
        exempt = (
            ("alt" in tag.attributes and not tag.get("alt"))
            or tag.get("role").lower() in ("presentation", "none")
            or tag.get("aria-hidden").lower() == "true"
            or bool(tag.get("aria-label") or tag.get("aria-labelledby") or re.search("[{<]", tag.get("alt")))
            or any(map(_BOUND_ALT.fullmatch, tag.attributes))
        )
        has_code = any(name[0] in "{<" for name in tag.attributes)  # That code may bring an `alt`.
        return Image(
            source=_below(self._base, source),
            alt=tag.get("alt"),
            slot=tag.slot("alt"),
            exempt=exempt,
            by_hand=has_code or tag.runs_on("alt"),
            obstacle=IRREGULAR if tag.runs_on("alt") and not has_code else "",
            figure_caption=tag.get("title"),
        )


def by_hand(source: str, position: int) -> Image:
    return Image(source, "", Slot(position, position, str), by_hand=True)


def plain(markup: str) -> str:
    return " ".join(html.unescape(re.sub(rf"{TEMPLATE}|<[^<>]*>|\ue000", "", markup)).split())


def _below(base: str, source: str) -> str:
    """A path from the site's root stays one: a <base> on a host is nearly always the site's own."""
    if not source or re.match(r"[a-zA-Z][\w+.-]*:|/", source):
        return source
    return base[: base.rfind("/") + 1] + source


def read_html(text: str, budget: Budget) -> list[Image]:
    front, text = split_front_matter(text)
    return Page(text, front, budget).images() if re.search(r"(?i)<i(?:mg|mage|nput)|\{[{%]", text) else []
