import base64
import gzip
import io
import os
import socket
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from tests.images.pictures import SMALL, difference, encode
from unicap.model.contract.errors import DamagedImageError, ImageTooLargeError
from unicap.model.images import ImageLimits, decode_image, decode_whole
from unicap.model.images.svg import MAX_SVG_BYTES
from unicap.model.images.svg_child import _Painter

RED, WHITE = (255, 0, 0), (255, 255, 255)
NAMESPACES = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
FILL = '<rect width="200" height="100" fill="red"/>'
BARE = '<rect width="200" height="100"/>'
HALF = '<rect width="100" height="100" fill="red"/>'
HTML = '<div xmlns="http://www.w3.org/1999/xhtml">{}</div>'
RED_PNG = encode(Image.new("RGB", (2, 1), RED), "PNG")


def svg(body, size='viewBox="0 0 200 100"', before=""):
    return f"{before}<svg {NAMESPACES} {size}>{body}</svg>".encode()


def image(href, attribute="href"):
    return f'<image width="200" height="100" {attribute}="{href}"/>'


def inline(data, media_type):
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def ink(pixels):
    return np.count_nonzero(pixels.min(axis=2) < 128)


AS_PEOPLE_SAVE_IT = {
    "viewBox": svg(FILL),
    "millimetres": svg('<rect width="100%" height="100%" fill="red"/>', 'width="20mm" height="10mm"'),
    "huge": svg(FILL, 'width="2000000" height="1000000" viewBox="0 0 200 100"'),
    "svgz": gzip.compress(svg(FILL)),
    "UTF-16": svg(FILL).decode().encode("utf-16"),
    "BOM and licence": svg(FILL, before=f'\ufeff<?xml version="1.0"?>\n<!-- <html> {"terms " * 900}-->'),
    "out of a web page": f'\n<svg width="100%" viewBox="0 0 200 100">{FILL}</svg>'.encode(),
    "Illustrator": svg(FILL.replace("red", "&ink;"), before='<!DOCTYPE svg [<!ENTITY ink "red">]>'),
    "CSS variable": svg("<style>:root{--ink: red}</style>" + FILL.replace("red", "var(--ink, blue)")),
    "draw.io": svg(FILL.replace('fill="red"', 'style="fill: light-dark(rgb(255, 0, 0), rgb(0, 0, 9))"')),
    "embedded picture": svg(image(inline(RED_PNG, "image/png"), "xlink:href")),
    "oklch": svg(FILL.replace("red", "oklch(62.8% 0.2577 29.23)")),
    "spaces and a slash": svg(FILL.replace('fill="red"', 'style="fill:rgb(255 0 0 / 100%)"')),
    "hsl with a unit": svg("<style>rect{fill:hsl(0deg 100% 50%)}</style>" + BARE),
    "color()": svg(FILL.replace("red", "color(display-p3 1 0 0)")),
    "variable of a variable": svg(
        "<style>svg{--a:lab(54.3 80.8 69.9);--b:var(--a)}rect{fill:var(--b)}</style>" + BARE
    ),
    "themes": svg(
        "<style>@media (prefers-color-scheme: light){:root rect{fill:red}}"
        "@media (prefers-color-scheme: dark){:root rect{fill:blue}}</style>" + BARE
    ),
    "dark theme first": svg(
        "<style>@media (prefers-color-scheme: dark){:root{--a:blue}}"
        ":root{--a:red} rect{fill:var(--a)}</style>" + BARE
    ),
    "a variable set twice": svg(
        f'<g style="--a:blue"/><g style="--a:red">{FILL.replace("red", "var(--a)")}</g>'
    ),
    "an import in a comment": svg("<style>/* @import 'old.css'; */</style>" + FILL),
    "Inkscape for print": svg(FILL.replace("red", "#f00 icc-color(FOGRA39, 0, 1, 1, 0)")),
    "growing in": svg(
        '<rect width="0" height="100" fill="red">'
        '<animate attributeName="width" values="0;200" dur="1s" fill="freeze"/></rect>'
    ),
    "fading in": svg("<style>rect{opacity:0;animation:appear 1s forwards}</style>" + FILL),
    "moved by CSS": svg(FILL.replace("fill", 'x="-200" style="transform:translate(200px, 0px)" fill')),
    "CSS background": svg("", 'viewBox="0 0 200 100" style="background-color: red"'),
    "web font": svg("<style>@import url('fonts/inter.css');</style>" + FILL),
    "mislabelled picture": svg(image(inline(RED_PNG, "image/jpeg"))),
    "picture in an SVG in an SVG": svg(image(inline(svg(image(inline(RED_PNG, ""))), "image/svg+xml"))),
    "oklch in an SVG in an SVG": svg(
        image(inline(svg(FILL.replace("red", "oklch(62.8% 0.2577 29.23)")), "image/svg+xml"))
    ),
}


@pytest.mark.parametrize("name", AS_PEOPLE_SAVE_IT)
def test_a_drawing_is_rendered_at_the_size_asked_for(name):
    pixels = decode_whole(AS_PEOPLE_SAVE_IT[name], 400)
    assert pixels.shape == (200, 400, 3)
    assert difference(pixels, RED).mean() < 2


@pytest.mark.parametrize(
    "harmless",
    [
        "",
        "<script>document.querySelector('rect').remove()</script>",
        f'<g style="display:none">{image("traced.jpg")}</g>',
        '<a href="about.html"><path fill="undefined"/></a>',
    ],
)
def test_the_encoder_gets_a_drawing_on_white(harmless):
    pixels = decode_image(svg(HALF + harmless), SMALL)
    assert (tuple(pixels[16, 4]), tuple(pixels[16, 28])) == (RED, WHITE)


@pytest.mark.parametrize(
    "label",
    [
        '<text y="50" font-size="30" font-family="No Such Font">Sales</text>',
        '<text y="50" font-size="30" font-family="monospace">Sales</text>',
        '<g font-size="30"><foreignObject width="200" height="100">'
        '<div xmlns="http://www.w3.org/1999/xhtml"><p>Sales</p></div></foreignObject></g>',
        image(inline(svg('<text y="50" font-size="30">Sales</text>'), "image/svg+xml")),
        '<image href="{}"/>'.format(
            inline(gzip.compress(svg('<text y="50" font-size="30">Sales</text>')), "")
        ),
    ],
)
def test_text_is_drawn(label):
    assert ink(decode_whole(svg(label), 200)) > 200


def test_an_html_label_keeps_its_colour():
    label = HTML.format('<b style="font-size:30px; color: white">Sales</b>')
    pixels = decode_whole(
        svg(f'{BARE}<foreignObject width="200px" height="100px">{label}</foreignObject>'), 400
    )
    assert np.count_nonzero(pixels.min(axis=2) > 200) > 100


NOT_WHOLE = [
    (HALF + image("photo.jpg"), "links to 'photo.jpg'"),
    (HALF + '<use href="icons.svg#cart"/>', "links to 'icons.svg#cart'"),
    (image(inline(svg(HALF + image("inner.png")), "image/svg+xml")), "links to 'inner.png'"),
    (HALF + "<style>@import 'theme.css';</style>", "style sheet"),
    (HALF + image(inline(encode(Image.new("RGB", (2, 1)), "BMP"), "image/bmp")), "no PNG, JPEG"),
    (HALF + image(inline(RED_PNG[:40], "image/png")), "picture that is damaged"),
    (HALF.replace("red", "color-mix(in srgb, red, blue)"), "colour 'color-mix"),
    (HALF + f'<foreignObject width="100%" height="100%">{HTML.format("Hello")}</foreignObject>', "HTML"),
    (HALF + f'<foreignObject width="99" height="99">{HTML.format("<img/>")}</foreignObject>', "HTML"),
    ('<text y="50">\U00017000\U00017001\U00017002</text>', r"no font.*U\+17000"),
    (FILL + "<script>drawChart()</script>", "blank.*scripts"),
    (FILL + '<text y="50" opacity="0">Sales<set attributeName="opacity" to="1"/></text>', "blank"),
    ("", "draws nothing"),
]


@pytest.mark.parametrize(("body", "cause"), NOT_WHOLE, ids=[cause for _, cause in NOT_WHOLE])
def test_a_drawing_that_cannot_be_drawn_whole_is_refused_with_the_cause(body, cause):
    with pytest.raises(DamagedImageError, match=cause):
        decode_image(svg(body), SMALL)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have fonts")
def test_text_is_drawn_on_a_machine_with_no_fonts(tmp_path):
    (tmp_path / "fonts.conf").write_text("<fontconfig/>")
    no_fonts = dict.fromkeys(("XDG_DATA_HOME", "XDG_DATA_DIRS"), str(tmp_path))
    no_fonts["FONTCONFIG_FILE"] = str(tmp_path / "fonts.conf")
    drawing = svg('<text y="50" font-size="30" font-family="DejaVu Serif">Sales</text>')
    script = (
        f"import sys, model.images as images; sys.stdout.buffer.write(images.decode_whole({drawing}, 200));"
        "assert 'torch' not in sys.modules"
    )
    run = subprocess.run([sys.executable, "-c", script], env=os.environ | no_fonts, capture_output=True)
    assert run.returncode == 0, run.stderr
    assert ink(np.frombuffer(run.stdout, np.uint8).reshape(100, 200, 3)) > 200


def test_no_file_or_url_is_loaded(tmp_path, monkeypatch):
    path = tmp_path / "private.png"
    path.write_bytes(RED_PNG)
    monkeypatch.chdir(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/private.png"
        links = [path, path.name, path.as_uri(), f"../../../..{path}", f"data:/../../../..{path}", url]
        body = "".join(image(link, name) for link in links for name in ("href", "xlink:href"))
        body += f'<filter id="f"><feImage href="{path}"/></filter>'
        body += '<rect width="200" height="100" fill="white" opacity=".5" filter="url(#f)"/>'
        body += f'<use href="{url}#a"/>'
        nested = image(inline(svg(body), "image/svg+xml"))
        doctype = f'<!DOCTYPE svg SYSTEM "{url}">'
        for drawing in (body, nested, f"<style>@import url({url});</style>"):
            with pytest.raises(DamagedImageError, match="not loaded"):
                decode_whole(svg(drawing, before=doctype), 50)
        # A link that was followed would show in the painter's own picture, which the refusal hides.
        painter = _Painter(50, "", str(tmp_path))
        assert Image.open(io.BytesIO(painter.paint(painter.prepare(svg(body + nested))))).getbbox() is None
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    entity = f'<!DOCTYPE svg [<!ENTITY private SYSTEM "{path.as_uri()}">]>'
    with pytest.raises(DamagedImageError, match="entity"):
        decode_whole(svg("<text>&private;</text>", before=entity), 50)


def tenfold(template):
    return "".join(template(level) for level in range(1, 10))


ENTITIES = tenfold(lambda level: f'<!ENTITY e{level} "{f"&e{level - 1};" * 10}">')
COPIES = tenfold(lambda level: f'<g id="g{level}">' + f'<use href="#g{level - 1}"/>' * 10 + "</g>")
TOO_MUCH = {
    "entities": lambda: svg(
        "<text>&e9;</text>", before=f'<!DOCTYPE svg [<!ENTITY e0 "{"a" * 999}">{ENTITIES}]>'
    ),
    "<use> copies": lambda: svg(f'<rect id="g0"/>{COPIES}'),
    "deep": lambda: svg("<g>" * 5000 + "</g>" * 5000),
    "bytes of XML": lambda: gzip.compress(svg(" " * MAX_SVG_BYTES), 1),
}


@pytest.mark.parametrize("cause", TOO_MUCH)
def test_a_drawing_past_a_limit_is_refused_with_the_cause(cause):
    with pytest.raises(ImageTooLargeError, match=cause):
        decode_image(TOO_MUCH[cause](), SMALL)


def test_a_slow_drawing_is_stopped():
    noise = '<filter id="f"><feTurbulence baseFrequency=".5" numOctaves="999999"/></filter>'
    with pytest.raises(ImageTooLargeError, match=r"more than 0\.2 s"):
        decode_whole(
            svg(noise + FILL.replace("fill", 'filter="url(#f)" fill')), 500, ImageLimits(max_svg_seconds=0.2)
        )


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (svg(FILL)[:-9], "line 1"),
        (svg("", 'width="0" height="0"'), "size"),
        (gzip.compress(svg(FILL))[:-9], "cut short"),
    ],
)
def test_a_broken_drawing_is_refused_with_the_cause(data, cause):
    with pytest.raises(DamagedImageError, match=cause):
        decode_image(data, SMALL)
