"""Turned and long pages, through the decoder and the real reader."""

import pytest
from PIL import Image, ImageDraw

from tests.images.pages import TITLE, page, table
from tests.images.pictures import encode
from tests.recognition.drawings import write
from unicap.model.images import decode_whole
from unicap.model.perception.text.frames import Frame
from unicap.model.perception.text.reader import READING_SIDE, TextReader


@pytest.fixture(scope="module")
def read():
    reader = TextReader()
    return lambda image: reader.read(decode_whole(encode(image, "BMP"), READING_SIDE))


@pytest.mark.parametrize(
    ("draw", "size", "angle"),
    [
        *((page, (760, 400), angle) for angle in (90, 180, 270)),
        *((page, (900, 7000), angle) for angle in (0, 90)),
        (table, (12000, 700), 0),
    ],
)
def test_the_title_comes_first_and_its_frame_knows_its_place(read, draw, size, angle):
    first = read(draw(*size).rotate(angle, expand=True))[0]
    assert (first.text, first.size > 25, first.box[1] < 0.2) == (TITLE, True, True)
    (mask := Image.new("L", size)).paste(255, (45, 45, 630, 105))
    mask = mask.rotate(angle, expand=True)
    box = [edge * side for edge, side in zip(first.frame.in_picture(first.box), mask.size * 2, strict=True)]
    assert box == pytest.approx(mask.getbbox(), abs=70)


def test_a_chart_with_vertical_labels_is_not_turned(read):
    draw = ImageDraw.Draw(image := Image.new("RGB", (400, 600), "white"))
    for row in range(9):
        write(draw, (20, 60 + 58 * row), f"Northern district {row}", 18)
    image = image.rotate(90, expand=True)
    write(ImageDraw.Draw(image), (300, 20), "Rainfall by area", 30, anchor="ma")
    first = read(image)[0]
    assert (first.text, getattr(first, "frame", Frame())) == ("Rainfall by area", Frame())
