"""The replies are made up here, so that each test chooses which need review."""

import csv
import json
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

from tests.page.actions import download, edit, open_with, reply_to
from tests.toys import picture


def answer_with(page, running, fields):
    """`fields` maps each image to what its reply holds. Returns a list that gets each request's `context`."""
    usual, contexts = reply_to(running, picture()), []
    usual.pop("review", None)

    def answer(route):
        query = parse_qs(urlsplit(route.request.url).query, keep_blank_values=True)
        contexts.append(query.get("context"))
        route.fulfill(json=usual | fields[route.request.post_data_buffer])

    page.route("**/caption?*", answer)
    return contexts


def test_the_files_name_is_the_context_until_that_is_turned_off(page, running, tmp_path):
    contexts, name = answer_with(page, running, {picture(): {}}), "Zoë's pickles & jam #2.png"
    (album := tmp_path / "album").mkdir()
    (album / name).write_bytes(picture())
    page.goto(running.url)
    page.locator("#folder-picker").set_input_files(album)
    expect(page.locator("#progress")).to_have_text("1 of 1 photo captioned.")
    with page.expect_response("**/caption?*"):
        page.get_by_label("Use the file's name").uncheck()
    expect(page.locator("#progress")).to_have_text("1 of 1 photo captioned.")
    assert contexts == [[name], None]
    page.reload()
    expect(page.get_by_role("heading", level=2)).to_have_count(1)
    expect(page.get_by_label("Use the file's name")).not_to_be_checked()


def test_review_is_marked_sorted_by_and_exported(page, running, tmp_path):
    replies = {
        "fine.png": {"reliability": 0.5, "review": False},
        "unknown.png": {"reliability": 0.3},
        "thin.png": {"reliability": 0.9, "review": True},
        "false.png": {"reliability": 0.4, "review": True},
    }
    photos = {name: picture(number) for number, name in enumerate(replies)}
    answer_with(page, running, {photos[name]: fields for name, fields in replies.items()})
    open_with(page, running, photos)
    page.get_by_label("Order of the photos").select_option("Least reliable first")
    expect(page.get_by_role("heading", level=2)).to_have_text(
        ["false.png", "thin.png", "unknown.png", "fine.png"]
    )
    marked = page.locator(".card:has(.review:visible) h2")
    expect(marked).to_have_text(["false.png", "thin.png"])
    with download(page, "CSV", tmp_path).open(encoding="utf-8-sig", newline="") as file:
        assert [row["review"] for row in csv.DictReader(file)] == ["true", "true", "", "false"]
    lines = download(page, "JSON Lines", tmp_path).read_text("utf-8").splitlines()
    assert [json.loads(line).get("review") for line in lines] == [True, True, None, False]
    edit(page, "thin.png", "A jar of pickled cauliflower.")
    expect(marked).to_have_text(["false.png"])
