import base64
import gzip
import os
import socket
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from model.errors import DamagedImageError, ImageTooLargeError
from model.images import ImageLimits, decode_image, decode_whole
from model.images.svg import MAX_SVG_BYTES
from tests.images.pictures import SMALL, difference, encode

RED, WHITE = (255, 0, 0), (255, 255, 255)
NAMESPACES = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
FILL = '<rect width="200" height="100" fill="red"/>'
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
    "script": svg(FILL + "<script>document.querySelector('rect').remove()</script>"),
}


@pytest.mark.parametrize("name", AS_PEOPLE_SAVE_IT)
def test_a_drawing_is_rendered_at_the_size_asked_for(name):
    pixels = decode_whole(AS_PEOPLE_SAVE_IT[name], 400)
    assert pixels.shape == (200, 400, 3)
    assert difference(pixels, RED).mean() < 2


def test_the_encoder_gets_a_drawing_on_white():
    pixels = decode_image(svg('<rect width="100" height="100" fill="red"/>'), SMALL)
    assert (tuple(pixels[16, 4]), tuple(pixels[16, 28])) == (RED, WHITE)


@pytest.mark.parametrize(
    "label",
    [
        '<text y="50" font-size="30" font-family="No Such Font">Sales</text>',
        '<text y="50" font-size="30" font-family="monospace">Sales</text>',
        '<g font-size="30"><foreignObject width="200" height="100">'
        '<div xmlns="http://www.w3.org/1999/xhtml"><p>Sales</p></div></foreignObject></g>',
    ],
)
def test_text_is_drawn(label):
    assert ink(decode_whole(svg(label), 200)) > 200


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
        body += f'<style>@import url({url});</style><use href="{url}#a"/>'
        nested = image(inline(svg(body), "image/svg+xml"))
        doctype = f'<!DOCTYPE svg SYSTEM "{url}">'
        with pytest.raises(DamagedImageError, match=r"draws nothing.*not loaded"):
            decode_whole(svg(body + nested, before=doctype), 50)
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
