"""Images in Markdown and MDX. markdown-it says what is an image and what is code; this says where."""

import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.utils import EnvType

from unicap.service.bulk.documents.budget import Budget
from unicap.service.bulk.documents.front_matter import FrontMatter, split_front_matter
from unicap.service.bulk.documents.html import Page, by_hand, plain
from unicap.service.bulk.documents.image import IRREGULAR, DocumentError, Image, Slot
from unicap.service.bulk.documents.tags import ATTRIBUTES
from unicap.service.bulk.documents.text import as_references, line_starts

_MAY_HAVE_IMAGES = re.compile(r"!\[|<(?i:img|image|input)|\{[%<\s-]*+(?:include\s+)?(?:figure|image|img)")
# A template in a link's address has spaces until the site is built, and is then no link to the parser.
_TEMPLATE = re.compile(
    r"\{\{(?:(?!\{\{)[^\r\n`]){0,400}?\}\}\}?"
    r"|\{%(?:(?!\{%)[^`]){0,2000}?%\}|\{\{<(?:(?!\{\{)[^`]){0,2000}?>\}\}"
)
# An image to Jekyll, MkDocs or Obsidian, but not to CommonMark: in a <div>, say, or with spaces in its path.
_NEARLY_IMAGE = re.compile(
    r"""(?<![\\"'])!\[(?:(?P<alt>[^\[\]]{0,200})\]\((?P<link>[^()]{1,500})\)"""
    r"|\[(?P<embed>[^\[\]|]{1,500}\.(?i:png|jpe?g|gif|svg|webp|avif|bmp))(?:\|[\dx]+)?\]\])"
)
_MYST_IMAGE = re.compile(r"(?::::+)?\{(?:figure|image)\}.*")
_MYST_NOTE = re.compile(
    r"\{(?:admonition|attention|caution|danger|hint|important|note|seealso|tip|warning)\}"
)
_JSX_TAG = re.compile(rf"<[A-Za-z][^\s<>/]*+{ATTRIBUTES}>")
_DEEPEST = 100
# MkDocs' notes and tabs, and footnotes: what is indented below them is no code, as below a list's marker.
_CONTAINER = re.compile(r"""(?m)^([ \t]*)((?:!!!|\?\?\?\+?|===[+!]?) (?=["\w])|\[\^[^\]\s]+\]:)""")
_OWN_ATTRIBUTES = re.compile(r"\{[^{}\n]*\b(?:alt=|role=.?(?:presentation|none)|aria-hidden)")
_ITALIC_LINE = re.compile(r"\s{1,8}([*_])([^*_\s][^\r\n]{0,500}?)\1[ \t]*(?:[\r\n]|\Z)")
_Rule = Callable[[StateInline, bool], bool]


def read_markdown(text: str, budget: Budget, mdx: bool = False) -> list[Image]:
    front, text = split_front_matter(text)
    return markdown_page(text, front, budget, mdx).images() if _MAY_HAVE_IMAGES.search(text) else []


def markdown_page(text: str, front: FrontMatter, budget: Budget, mdx: bool = False) -> Page:
    masked = _masked(text)
    parser, lines, cursor = _parser(mdx), line_starts(text), 0
    env: EnvType = {"budget": budget}
    tokens = parser.parse(masked, env)
    live = [" "] * len(text)  # The text without its code and its markers of lists and quotes.
    images, headings = [], []
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.level >= _DEEPEST - 1:  # The parser drops what is deeper.
            raise DocumentError("It is nested too deeply.")
        if token.map is None:
            continue
        start, content = lines[token.map[0]], token.content
        if before and before.type == "heading_open":
            headings.append((start, plain(re.sub(r"!?\[|\]\([^)]*\)|[*`\0]|\{[:#].*", "", content[:500]))))
        directive = _MYST_IMAGE.match(content if token.type == "inline" else token.info)
        if directive and ":alt:" not in content:
            images.append(by_hand(directive[0], start))
        if _MYST_NOTE.match(token.info) and "`" not in content:  # It is fenced, but is no code.
            start = lines[min(token.map[0] + 1, len(lines) - 1)]
        elif token.type not in ("inline", "html_block"):
            continue
        if not re.search(r"[<>{}\ue000]|!\[", content):
            continue
        if mdx and token.level == 1 and content.startswith(("import ", "export ")):  # JavaScript
            continue
        where = _positions(content, masked, max(start, cursor))
        cursor = where[-1] + 1
        for position, character in zip(where, content, strict=True):
            if not character.isspace():
                live[position] = text[position]
        if token.type == "inline" or re.search(r"<[^<>]*\smarkdown\b", content):
            for found in _inline(parser, content, env):
                first, last = (where[at] for at in found.meta["span"])
                if found.type == "image":
                    images.append(_image(found, text, where))
                live[first : last + 1] = "\ue000" * (last + 1 - first)
    page = Page(rest := "".join(live), front, budget)
    for match in _NEARLY_IMAGE.finditer(rest):
        image = by_hand(match["link"] or match["embed"], match.start())
        images.append(replace(image, alt=match["alt"] or "", obstacle=IRREGULAR))
    for position, heading in headings:
        page.add_heading(position, heading)
    for image in images:
        page.add_image(image)
    return page


def _masked(text: str) -> str:
    """The same length, so that positions hold."""
    text = _TEMPLATE.sub(lambda match: re.sub(r"[^\r\n]", "\ue000", match[0]), text.replace("\0", "\ufffd"))
    text = _CONTAINER.sub(lambda match: match[1] + "-   ".ljust(len(match[2]), "x"), text)
    return " " + text[1:] if text.startswith("\ufeff") else text


def _positions(content: str, text: str, cursor: int) -> Sequence[int]:
    """Where each character of a block is in the text. The parser took out only markers and spaces."""
    where = array("q")  # A data URL has millions.
    for word in re.finditer(r"[^\s|]+|\|", content):
        where.extend([cursor] * (word.start() - len(where)))
        start = text.index(word[0], cursor)
        cursor = start + len(word[0])
        where.extend(range(start, cursor))
    where.extend([cursor - 1] * (len(content) - len(where)))
    return where


def _inline(parser: MarkdownIt, content: str, env: EnvType) -> Iterator[Token]:
    """Images, and what only looks like a tag: code, and a "<" after a backslash."""
    return (token for token in parser.inline.parse(content, parser, env, []) if "span" in token.meta)


def _image(token: Token, text: str, where: Sequence[int]) -> Image:
    first, last = token.meta["span"]
    start, close, end = where[first + 1] + 1, where[first + 2 + len(token.content)], where[last] + 1
    if text[close:end] in ("]", "][]"):  # The alt text was also the name of the reference, which must stay.
        name = text[start:close]
        slot = Slot(start, end, lambda alt: f"{_escaped(alt)}][{name}]")
    else:
        slot = Slot(start, close, _escaped)
    source, italic = str(token.attrs["src"]), _ITALIC_LINE.match(text, end)
    if "\ue000" in source:
        source = text[close + 2 : end - 1] if text[end - 1] == ")" else re.sub("\ue000+", "{{ }}", source)
    return Image(
        source=source,
        alt=_as_text(token),
        slot=slot,
        exempt="\ue000" in token.content or bool(_OWN_ATTRIBUTES.match(text, end)),
        figure_caption=plain(italic[2]) if italic else str(token.attrs.get("title", "")),
    )


def _as_text(image: Token) -> str:
    return "".join(
        _as_text(token) if token.type == "image" else "\n" if "break" in token.type else token.content
        for token in image.children or ()
    )


def _escaped(alt: str) -> str:
    """A backslash would not stop a template, a table or code that began earlier. A reference does."""
    return re.sub(r"[\\\[\]*_]", r"\\\g<0>", as_references(alt, r"&(?=#?\w+;)|[<>{}|`$~^\t\n\r]"))


@cache
def _parser(mdx: bool) -> MarkdownIt:
    """It parses blocks only: most have no image, and the rest is slow."""
    parser = (
        MarkdownIt("commonmark", {"maxNesting": _DEEPEST}).enable("table").disable(["inline", "text_join"])
    )
    if mdx:  # There, indentation means nothing, and Markdown goes on inside tags.
        parser.disable(["code", "html_block"])
        parser.inline.ruler.before("html_inline", "jsx", _pass_jsx_tag)
    parser.block.ruler.before("table", "budget", _in_time, {"alt": ["paragraph", "reference", "blockquote"]})
    parser.inline.ruler.before("newline", "budget", _in_time)
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    parser.normalizeLink = lambda url: url  # type: ignore[method-assign]
    rules = {"image": rules_inline.image, "backticks": rules_inline.backtick, "escape": rules_inline.escape}
    for name, rule in rules.items():
        parser.inline.ruler.at(name, _with_span(rule))
    return parser


def _in_time(state: StateBlock | StateInline, *_: int) -> bool:
    """A rule that matches nothing."""
    state.env["budget"].check()
    return False


def _pass_jsx_tag(state: StateInline, silent: bool) -> bool:
    """What is in its attributes is not Markdown."""
    if match := _JSX_TAG.match(state.src, state.pos, state.posMax):
        state.pos = match.end()
    return bool(match)


def _with_span(rule: _Rule) -> _Rule:
    """The rule's token then has the positions of its first and last characters."""

    def spanned(state: StateInline, silent: bool) -> bool:
        start, count = state.pos, len(state.tokens)
        matched = rule(state, silent)
        if matched and len(state.tokens) > count:
            token = state.tokens[-1]
            if token.type in ("image", "code_inline") or token.markup == "\\<":
                token.meta["span"] = (start, state.pos - 1)
        return matched

    return spanned
