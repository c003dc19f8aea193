"""Pages of any length, with a known title."""

from PIL import Image, ImageDraw

from tests.recognition.drawings import write

TITLE = "Harbour Ferry Timetable"
_SENTENCES = (
    "The first boat leaves the north pier at dawn.",
    "Bicycles travel free outside the rush hour.",
    "Tickets are sold on board and at the kiosk.",
)


def page(width, height, ground="white", ink="black"):
    draw = ImageDraw.Draw(image := Image.new("RGB", (width, height), ground))
    write(draw, (50, 50), TITLE, 56, ink)
    for row, top in enumerate(range(180, height - 80, 56)):
        write(draw, (50, top), _SENTENCES[row % 3], 28, ink)
    return image


def table(width, height):
    draw = ImageDraw.Draw(image := Image.new("RGB", (width, height), "white"))
    write(draw, (40, 30), TITLE, 48)
    for row, top in enumerate(range(130, height - 60, 60)):
        for column, left in enumerate(range(0, width, 300)):
            draw.rectangle((left, top, left + 300, top + 60), outline="#999")
            write(draw, (left + 12, top + 16), f"Pier {column} stop {row}", 24)
    return image
