"""Real graphics, through the starter and the reader."""

import json
import re

import pytest

import unicap


@pytest.fixture(scope="module")
def captioner(shared_data):
    with unicap.Captioner() as loaded:
        yield loaded


def test_no_chart_says_one_of_its_texts_twice(captioner, shared_data):
    truth = json.loads((shared_data / "everyday" / "truth.json").read_text("utf-8"))
    charts = [shared_data / "everyday" / one["file_name"] for one in truth if one["group"] == "chart"]
    for reply in captioner.caption_many(charts):
        assert all(reply.caption.count(text) == 1 for text in re.findall('"([^"]+)"', reply.caption))


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("161", ["screenshot", '"Create a new repository"']),
        ("182", ["bar chart", '"Do you use Rust?"', 'tallest bar is "Yes"']),
        ("183", ["word cloud", "syntax"]),
        ("194", ["bar chart of Population (millions)", 'longest bar is "United States"']),
        ("215", ["meme", "woman yelling at a cat", "ABSOLUTELY CRITICAL TASK"]),
        ("238", ["German", '"Benachrichtigung & Ton"']),
    ],
)
def test_a_graphic_says_its_form_and_what_it_is_about(captioner, shared_data, name, words):
    caption = captioner.caption(shared_data / "everyday" / f"{name}.webp").caption
    assert [word for word in words if word not in caption] == []
