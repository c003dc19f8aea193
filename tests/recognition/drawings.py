"""Graphics whose kind and words are known, drawn with the typeface that Pillow ships."""

import io

from PIL import Image, ImageDraw, ImageFont


def write(draw, place, text, size, fill="black", anchor="la"):
    draw.text(place, text, fill, ImageFont.load_default(size), anchor)


def png(image):
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def bar_chart(title="Sales by region"):
    draw = ImageDraw.Draw(image := Image.new("RGB", (800, 600), "white"))
    write(draw, (400, 25), title, 34, anchor="ma")
    draw.line([(90, 90), (90, 520), (760, 520)], "black", 2)
    for step in range(5):
        write(draw, (80, 520 - 100 * step), str(20 * step), 16, anchor="rm")
    for step, (name, height) in enumerate({"North": 310, "South": 180, "East": 390, "West": 250}.items()):
        draw.rectangle((130 + 160 * step, 520 - height, 230 + 160 * step, 519), "#1f77b4")
        write(draw, (180 + 160 * step, 530), name, 18, anchor="ma")
    return image


def sign_in_page(heading="Sign in to your account"):
    draw = ImageDraw.Draw(image := Image.new("RGB", (900, 640), "#f6f8fa"))
    draw.rectangle((0, 0, 900, 48), "#24292f")
    for step, item in enumerate(["Home", "Pricing", "Support", "About"]):
        write(draw, (30 + 110 * step, 15), item, 16, "white")
    write(draw, (450, 100), heading, 38, anchor="ma")
    for step, label in enumerate(["Email address", "Password"]):
        write(draw, (280, 190 + 100 * step), label, 16)
        draw.rounded_rectangle((280, 218 + 100 * step, 620, 258 + 100 * step), 6, "white", "#aaa")
    draw.rounded_rectangle((280, 400, 620, 444), 6, "#1f883d")
    write(draw, (450, 422), "Continue", 17, "white", "mm")
    return image
