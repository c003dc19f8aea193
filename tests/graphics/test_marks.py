"""What is said of a chart's marks is true, or nothing is said."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from tests.graphics.lines import NODES
from unicap.model.contract.graphic import Marks
from unicap.model.perception.highlights import framed_boxes
from unicap.model.perception.marks import find_marks


def marks(paint):
    draw = ImageDraw.Draw(image := Image.new("RGB", (800, 600), "white"))
    draw.line([(80, 40), (80, 520), (780, 520)], "black", 2)
    paint(draw)
    return find_marks(np.asarray(image.resize((224, 224), Image.Resampling.BICUBIC)))


def bars(heights, colour="#1f77b4", base=520, left=110, width=70):
    def paint(draw):
        for step, height in enumerate(heights):
            draw.rectangle((left + 110 * step, base - height, left + width + 110 * step, base), colour)

    return paint


def curve(levels, colour="#d62728"):
    points = list(zip(np.linspace(100, 760, len(levels)), 520 - np.array(levels), strict=True))
    return lambda draw: draw.line(points, colour, 4)


@settings(max_examples=30)
@given(st.lists(st.integers(5, 460), min_size=2, max_size=6))
def test_a_bar_that_is_found_is_the_tallest(heights):
    found = marks(bars(heights))
    if found.column:
        assert heights[round((800 * found.column[0] - 110) / 110)] == max(heights) > sorted(heights)[-2]
    assert found.direction == 0


def test_the_longest_bar_is_found_upright_or_level():
    assert marks(bars([100, 400, 250])).column == pytest.approx((0.275, 0.2, 0.36, 0.87), abs=0.015)

    def level(draw):
        for step, length in enumerate([200, 300, 600]):
            draw.rectangle((82, 80 + 140 * step, 82 + length, 170 + 140 * step), "green")

    assert marks(level).row == pytest.approx((0.1, 0.6, 0.85, 0.75), abs=0.015)


@pytest.mark.parametrize(
    "painters",
    [
        [bars([400, 390, 200])],
        [bars([400, 200, 300]), bars([100, 150, 120], "orange")],
        [bars([400, 200, 300], width=35), bars([100, 150, 120], "orange", left=145, width=35)],
        [bars([100, 150, 60], base=220), bars([220, 100, 60])],
        [bars([100, 300]), bars([450], "silver", left=330)],
        [curve([50, 200, 400]), curve([400, 200, 50], "green")],
        [curve([50, 400, 100, 300])],
        [curve([200, 205, 210])],
    ],
    ids=["tied", "stacked", "grouped", "panels", "gray", "two lines", "zigzag", "flat"],
)
def test_a_chart_that_leaves_doubt_has_no_marks(painters):
    assert marks(lambda draw: [paint(draw) for paint in painters]) == Marks()


def test_a_lone_line_has_its_direction():
    assert [marks(curve(levels)).direction for levels in ([50, 200, 190, 400], [400, 150, 60])] == [1, -1]


@pytest.mark.parametrize(("degrees", "top"), [(260, 200), (90, 260), (180, None)])
def test_a_pies_legend_is_pointed_to_only_for_a_clear_majority(degrees, top):
    def paint(draw):
        for step, (colour, ends) in enumerate({"#1f77b4": (0, degrees), "#ff7f0e": (degrees, 360)}.items()):
            draw.pieslice((120, 80, 520, 480), *ends, colour)
            draw.rectangle((600, 200 + 60 * step, 622, 222 + 60 * step), colour)

    swatch = marks(paint).swatch
    assert (swatch and swatch[1]) == (top and pytest.approx(top / 600, abs=0.01))


@pytest.mark.parametrize(
    ("style", "framed"),
    [
        ({"outline": "red"}, True),
        ({"outline": "magenta"}, True),
        ({"outline": "gray"}, False),
        ({"fill": "red"}, False),
    ],
)
def test_only_a_frame_in_a_markers_colour_is_a_highlight(style, framed):
    ImageDraw.Draw(image := Image.new("RGB", (800, 600), "white")).ellipse(
        (330, 240, 470, 300), width=3, **style
    )
    pixels = np.asarray(image.resize((224, 224), Image.Resampling.BICUBIC))
    assert framed_boxes(NODES, pixels) == (NODES[1].box,) * framed
