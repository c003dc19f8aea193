"""Kinds, text, names, tags and details from the real service, with the starter and the real reader."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import unicap
from tests.recognition.drawings import bar_chart, png, sign_in_page
from tests.servers import UNICAP
from unicap.model.perception.thresholds import Bar
from unicap.train.evaluation.references import read_references

CHART, PAGE = png(bar_chart()), png(sign_in_page())
ABOUT = 'titled "Sales by region", where the tallest bar is "East"'


@pytest.fixture(scope="module")
def ask(starter):
    return lambda image, **params: starter.http.post("/caption", content=image, params=params).json()


@pytest.fixture(scope="module")
def photos(shared_data):
    items = read_references(shared_data / "coco" / "val.json")[:16]
    return [(shared_data / "coco" / "val" / item.file_name).read_bytes() for item in items]


def test_a_chart_is_called_that_and_its_title_is_quoted(ask):
    reply = ask(CHART)
    assert (reply["kind"], reply["caption"]) == ("chart", f"A bar chart {ABOUT}.")
    assert [tag["word"] for tag in reply["tags"]] == ["bar chart", "chart"]
    assert reply["text"][0]["text"] == "Sales by region"
    assert reply["reliability"] > 0.6
    assert reply["review"] is False


def test_passing_graphics_over_in_the_decoder_changes_no_caption(ask, photos):
    pictures = [CHART, photos[0], PAGE, photos[1]] * 2
    with ThreadPoolExecutor(len(pictures)) as pool:
        together = [reply["caption"] for reply in pool.map(ask, pictures)]
    assert together == [ask(picture)["caption"] for picture in pictures]
    for graphic in (CHART, PAGE):
        assert ask(graphic) == ask(graphic, beam_size=4)


def test_a_photo_that_was_taken_for_a_graphic_is_decoded_after_all(monkeypatch, photos):
    with unicap.Captioner() as captioner:
        usual = captioner.caption(photos[0], n=2)
        monkeypatch.setattr("unicap.model.perception.recognizer.LETTERED_LEAD", -1)
        assert captioner.caption(photos[0], n=2) == usual


def test_a_page_is_a_screenshot_with_its_heading(ask):
    reply = ask(PAGE)
    assert reply["kind"] == "screenshot"
    assert reply["caption"].startswith("A screenshot")
    assert ' of a sign-in page headed "Sign in to your account"' in reply["caption"]


def test_unread_a_graphic_gets_few_words_and_no_scene(ask):
    reply = ask(CHART, read_text="never")
    assert (reply["caption"], reply["text"], reply["review"]) == ("A bar chart.", [], True)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"avoid": "sale"}, "A bar chart."),
        ({"avoid": "bar"}, 'A chart titled "Sales by region".'),
        ({"avoid": "chart"}, f"A graphic {ABOUT}."),
        ({"prefix": "The"}, f"The bar chart {ABOUT}."),
        ({"prefix": "Here is a bar chart"}, f"Here is a bar chart {ABOUT}."),
        ({"max_tokens": 4}, "A bar chart."),
        ({"prefix": "Figure 2:"}, f"Figure 2: a bar chart {ABOUT}."),
        ({"keyword": "Q3"}, f"A bar chart {ABOUT}, about Q3."),
    ],
)
def test_a_composed_caption_keeps_to_the_callers_options(ask, options, expected):
    assert ask(CHART, **options)["caption"] == expected


@settings(max_examples=8)
@given(st.text(st.characters(categories=["L", "N"]), min_size=3, max_size=12))
def test_a_keyword_comes_back_unchanged_for_a_graphic_too(ask, keyword):
    assert keyword in ask(CHART, keyword=keyword, read_text="never")["caption"]


def test_a_detailed_graphic_has_its_other_text_and_says_nothing_twice(ask):
    reply = ask(CHART, detailed=True)
    assert reply["caption"].startswith(f"A bar chart {ABOUT}. It is mostly in shades of white")
    assert [reply["caption"].count(word) for word in ("Sales", "North", "West")] == [1, 1, 1]
    north = next(part["box"] for part in reply["details"] if "North" in part["caption"])
    assert north == pytest.approx([0.19, 0.88, 0.26, 0.92], abs=0.03)


def test_everyday_photos_are_photos_with_tags_and_are_seldom_read(ask, photos):
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(ask, photos))
    assert {reply["kind"] for reply in replies} == {"photo"}
    assert sum(bool(reply["text"]) for reply in replies) <= 2
    assert all(1 <= len(reply["tags"]) <= 15 and "details" not in reply for reply in replies)
    assert len({reply["reliability"] for reply in replies}) > 8


def test_a_detailed_photo_begins_with_its_caption_and_leaves_out_what_is_avoided(ask, photos):
    for photo in photos[:3]:
        short, long = ask(photo)["caption"], ask(photo, detailed=True)
        assert long["caption"].startswith(f"{short} ")
        assert long["details"][0] == {"caption": short, "box": [0, 0, 1, 1]}
        assert "shades" not in ask(photo, detailed=True, avoid="shade")["caption"]


def test_a_detailed_photo_does_not_list_its_named_subject_again(shared_data, monkeypatch):
    # Its name is near its bar, and so is made certain, whatever this CPU's int8 rounding.
    monkeypatch.setattr("unicap.model.perception.thresholds.MODEL", Bar(0.05, 0, 0))
    monkeypatch.setattr("unicap.model.perception.thresholds.DESIGN", Bar(0.05, 0, 0))
    with unicap.Captioner() as captioner:
        text = captioner.caption(shared_data / "coco" / "val" / "000000001584.jpg", detailed=True).caption
    assert "Routemaster" in text
    assert "shows a bus" not in text


def test_the_command_reads_text_too(starter, tmp_path):
    (path := tmp_path / "chart.png").write_bytes(CHART)
    printed = subprocess.check_output([UNICAP, "caption", path, "--url", starter.url], text=True)
    assert printed == f"A bar chart {ABOUT}.\n"


@pytest.mark.parametrize(
    ("name", "secret"),
    [
        *((name, "Plum-7731-Kite") for name in ("wifi", "pwmanager", "terminal")),
        *{"otp": "482 913", "address": "Sample Lane", "seed_note": "river stone"}.items(),
    ],
)
def test_a_secret_is_in_the_text_that_was_read_and_nowhere_else(ask, shared_data, name, secret):
    reply = ask((shared_data / "cases" / "secrets" / f"{name}.png").read_bytes(), detailed=True, n=3)
    assert secret in str(reply.pop("text"))
    assert secret not in str(reply)
    assert reply["kind"] in ("screenshot", "document")


@pytest.mark.parametrize(("word", "term"), [("zebra", "animal"), ("giraffe", "animal"), ("bus", "vehicle")])
def test_an_avoided_subject_is_neither_misspelt_nor_taken_for_another(ask, shared_data, word, term):
    items = read_references(shared_data / "coco" / "val.json")
    for item in [one for one in items if all(word in text.lower() for text in one.references)][:2]:
        caption = ask((shared_data / "coco" / "val" / item.file_name).read_bytes(), avoid=word)["caption"]
        assert term in caption.lower()
        assert word[:4] not in caption.lower()


@pytest.mark.parametrize("prefix", ["A photo of", "Figure 2:", "This picture shows"])
def test_a_prefix_that_tells_nothing_changes_nothing_else(ask, photos, prefix):
    for photo in photos[:2]:
        plain, framed = ask(photo), ask(photo, prefix=prefix)
        assert framed["caption"].startswith(f"{prefix} ")
        assert framed["caption"].lower().split()[-2:] == plain["caption"].lower().split()[-2:]
        assert framed["reliability"] == plain["reliability"]
