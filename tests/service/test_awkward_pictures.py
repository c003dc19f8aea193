"""Turned and long pages, transparent pictures and SVGs, through the real service, starter and reader."""

import pytest

from tests.recognition.drawings import png, sign_in_page

PAGES = ("screenshot", "document", "chart")


@pytest.fixture(scope="module")
def ask(starter):
    return lambda image, **params: starter.http.post("/caption", content=image, params=params).json()


def test_an_upside_down_pages_boxes_are_where_its_lines_are(ask):
    reply = ask(png(sign_in_page().rotate(180)), detailed=True)
    assert '"Sign in to your account"' in reply["caption"]
    (heading,) = (line for line in reply["text"] if line["text"].startswith("Sign in"))
    assert heading["box"] == pytest.approx([0.28, 0.77, 0.72, 0.84], abs=0.03)
    boxes = [line["box"] for line in reply["text"]]
    whole, *parts = (detail["box"] for detail in reply["details"])
    assert (whole, bool(parts)) == ([0, 0, 1, 1], True)
    assert all(box in boxes for box in parts)


@pytest.mark.parametrize("name", ["rot_180.png", "tall_12000.png", "wide_20000.png"])
def test_the_reported_pages_keep_their_title(ask, shared_data, name):
    reply = ask((shared_data / "cases" / "text" / name).read_bytes())
    assert reply["kind"] in PAGES
    assert '"Community Garden Report"' in reply["caption"]


@pytest.mark.parametrize("name", ["logo_oklch", "logo_white_text", "nested_child", "nested_text"])
def test_the_reported_logos_are_read(ask, shared_data, name):
    assert "Northwind" in ask((shared_data / "cases" / "svg" / f"{name}.svg").read_bytes())["caption"]


@pytest.mark.parametrize("suffix", ["png", "svg"])
def test_the_reported_dark_chart_keeps_its_title(ask, shared_data, suffix):
    reply = ask((shared_data / "cases" / "svg" / f"mpl_dark_transparent.{suffix}").read_bytes())
    assert reply["kind"] == "chart"
    assert f'"{reply["text"][0]["text"]}"' in reply["caption"]
    assert reply["text"][0]["box"][3] < 0.15


def test_the_reported_linked_photo_is_named(ask, shared_data):
    assert "'photo.jpg'" in ask((shared_data / "cases" / "svg" / "linked_photo.svg").read_bytes())["detail"]
