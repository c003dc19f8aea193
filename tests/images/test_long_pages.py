import numpy as np
import pytest
from PIL import Image, ImageDraw

from tests.images.pages import page, table
from tests.images.pictures import SQUASH, difference, encode, photo, plain
from tests.images.test_svg import svg
from tests.recognition.drawings import write
from unicap.model.images import decode_image, decode_whole


@pytest.mark.parametrize("image_format", ["PNG", "JPEG"])
@pytest.mark.parametrize(
    ("draw", "opening"),
    [
        (lambda: page(700, 5000), (700, 980)),
        (lambda: page(700, 5000, "#222", "#ddd"), (700, 980)),
        (lambda: table(6000, 600), (840, 600)),
    ],
)
def test_the_encoder_sees_a_long_pages_opening_and_the_reader_all_of_it(draw, opening, image_format):
    data = encode(image := draw(), image_format)
    assert difference(decode_image(data, SQUASH), plain(image.crop((0, 0, *opening)))).mean() < 2
    assert difference(decode_image(data, SQUASH, for_regions=True), plain(image)).mean() < 2
    assert decode_whole(data, 1600).shape == (image.height, image.width, 3)


def test_a_long_pages_pixels_are_bounded():
    height, width, _ = decode_whole(encode(page(700, 14000), "PNG"), 800).shape
    assert 5 * 800**2 < width * height < 6.01 * 800**2


def test_a_long_drawing_is_a_page_too():
    rows = "".join(f'<text x="9" y="{30 * row}">The ferry leaves at dawn</text>' for row in range(1, 99))
    assert decode_whole(svg(rows, 'viewBox="0 0 300 3000"'), 400).shape[1] == pytest.approx(300, abs=1)


def night_skyline():
    lights = np.random.default_rng(0).random((150, 1000)) < np.linspace(-0.2, 0.2, 150)[:, None]
    return Image.fromarray(lights).convert("RGB").resize((4000, 600), Image.Resampling.NEAREST)


def wordmark():
    write(ImageDraw.Draw(image := Image.new("RGB", (2000, 400), "white")), (40, 20), "Northwind", 330)
    return image


@pytest.mark.parametrize(
    "draw", [lambda: photo(4000, 500), lambda: photo(500, 4000), night_skyline, wordmark]
)
def test_other_long_pictures_are_seen_whole(draw):
    data = encode(draw(), "PNG")
    assert np.array_equal(decode_image(data, SQUASH), decode_image(data, SQUASH, for_regions=True))
