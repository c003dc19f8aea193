import numpy as np
import pytest
from PIL import Image, ImageDraw

from tests.images.pictures import SMALL, difference, encode, photo, plain
from tests.recognition.drawings import write
from unicap.model.images import decode_image, decode_whole


def logo(fill, outline=None, side=64):
    image = Image.new("RGBA", (side, side), (0, 255, 0, 0))
    ImageDraw.Draw(image).rectangle([side // 4] * 2 + [3 * side // 4] * 2, fill, outline, width=2)
    return image


@pytest.mark.parametrize("image_format", ["PNG", "WEBP", "GIF", "TIFF", "AVIF", "HEIC"])
@pytest.mark.parametrize(("subject", "background"), [(0, 255), (255, 0)])
def test_the_background_is_white_unless_the_subject_is(image_format, subject, background):
    pixels = decode_image(encode(logo((subject,) * 3), image_format), SMALL)
    assert difference(pixels[0, 0], background).max() < 8
    assert difference(pixels[16, 16], subject).max() < 8


@pytest.mark.parametrize(("fill", "outline"), [("white", "black"), ("red", "white"), ("#ffd0dc", None)])
def test_a_partly_white_subject_that_shows_on_white_stays_there(fill, outline):
    assert decode_image(encode(logo(fill, outline), "PNG"), SMALL)[0, 0].tolist() == [255] * 3


def test_a_logo_in_white_and_black_goes_on_grey():
    image = logo("white")
    ImageDraw.Draw(image).rectangle([52, 10, 60, 40], "black")
    assert decode_image(encode(image, "PNG"), SMALL)[0, 0].tolist() == [128] * 3


def lettered(ink, mark, grid=None):
    """A large mark with small letters beside it."""
    draw = ImageDraw.Draw(image := Image.new("RGBA", (600, 300)))
    for y in range(10, 300, 20) if grid else ():
        draw.line((0, y, 600, y), grid)
    draw.ellipse((10, 10, 290, 290), mark)
    write(draw, (320, 130), "Northwind", 32, ink)
    return encode(image, "PNG")


@pytest.mark.parametrize("mark", ["#e8590c", "#1f3a5f", "#444", "black", "white", "yellow"])
@pytest.mark.parametrize("ink", ["white", "#c9d1d9", "#ffffff99", "black", "#666"])
def test_letters_and_the_mark_beside_them_both_stand_out_from_the_ground(ink, mark):
    pixels = decode_whole(lettered(ink, mark), 600)
    assert difference(pixels[130:170, 320:], pixels[0, 0]).max() >= 45
    assert difference(pixels[150, 150], pixels[0, 0]).max() >= 45


@pytest.mark.parametrize("grid", ["white", "#eee", "#0000001a"])
def test_pale_grid_lines_do_not_take_a_chart_off_white(grid):
    assert decode_whole(lettered("#666", "#1f77b4", grid), 600)[0, 0].tolist() == [255] * 3


def test_hidden_colours_do_not_bleed_when_a_large_picture_is_reduced():
    image = logo("red", side=1001)
    expected = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    assert difference(decode_image(encode(image, "PNG"), SMALL), plain(expected, 32)).max() <= 6


def test_an_alpha_channel_of_zeros_is_ignored():
    image = photo()
    image.putalpha(0)
    assert np.array_equal(decode_image(encode(image, "PNG"), SMALL), plain(photo(), 32))


@pytest.mark.parametrize("panel", ["white", "#eee", "#ccc"])
def test_pale_panels_with_something_on_them_stay_on_white(panel):
    draw = ImageDraw.Draw(image := Image.new("RGBA", (600, 300)))
    for left in (20, 220, 420):
        draw.rounded_rectangle((left, 40, left + 160, 200), 30, panel)
        write(draw, (left + 30, 100), "Server", 28, "black")
    write(draw, (20, 240), "Fig. 1", 20, "black")
    assert decode_whole(encode(image, "PNG"), 600)[0, 0].tolist() == [255] * 3


def test_a_shaded_white_product_stays_on_white():
    draw = ImageDraw.Draw(image := Image.new("RGBA", (300, 300)))
    draw.ellipse((20, 20, 280, 280), "#f4f4f4")
    draw.ellipse((90, 110, 250, 260), "#aaa")
    assert decode_whole(encode(image, "PNG"), 300)[0, 0].tolist() == [255] * 3


def test_white_letters_whose_rims_were_darkened_by_a_resize_leave_white():
    write(ImageDraw.Draw(ink := Image.new("L", (300, 100))), (20, 30), "Northwind", 32, 255)
    assert decode_whole(encode(Image.merge("RGBA", [ink] * 4), "PNG"), 300)[0, 0].tolist() == [0] * 3
