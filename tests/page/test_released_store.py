"""The store as the page of commit 72546e6 wrote it from two tabs, taken with `stores.DUMP`."""

import base64
import json
import zipfile
from pathlib import Path

from playwright.sync_api import expect

from tests.page.actions import count_requests, download
from tests.page.stores import FILL
from tests.toys import STYLES

STORE = json.loads((Path(__file__).parents[1] / "released/72546e6/page/store.json").read_text("utf-8"))
EDITS = {
    "Zoë's café, in the first style.",
    "Zoë's café, in the second style.",
    "Two halves.",
    "Added in another tab.",
}


def fill(tab, running, store=STORE):
    tab.goto(f"{running.url}/page/icon.svg")
    tab.evaluate(FILL, store)


def test_it_opens_whole(page, running, tmp_path):
    fill(page, running)
    requests = count_requests(page)
    for _ in range(2):  # As it is upgraded, and afterwards.
        page.goto(running.url)
        expect(page.locator("#progress")).to_have_text("5 of 5 photos captioned.")
        names = ["waiting.png", "café.png", "boxed.png", "twice.png", "twice.png"]
        expect(page.get_by_role("heading", level=2)).to_have_text(names)
        expect(page.get_by_role("combobox", name="Style")).to_have_value(STYLES[1])
        expect(page.get_by_label("Words to avoid")).to_have_value("zebra")
        expect(page.get_by_label("Boxes: boxed.png")).to_have_value("0,0,0.5,1; 0.5,0,1,1")
        expect(page.locator(".card").nth(2).get_by_label("Keep their order")).not_to_be_checked()
        rows = map(json.loads, download(page, "JSON Lines", tmp_path).read_text("utf-8").splitlines())
        assert {row["caption"] for row in rows if row["edited"]} == EDITS
    expect(page.get_by_label("Use the file's name")).to_be_checked()
    expect(page.locator(".card").nth(3).get_by_text("Needs review")).to_be_hidden()
    assert len(requests) == 1  # For the photo that had never been sent.
    with zipfile.ZipFile(download(page, "Zip of photos", tmp_path)) as archive:
        assert len(set(archive.namelist())) == len(archive.namelist()) == 10
        files = sorted(archive.read(name) for name in archive.namelist() if name.endswith(".png"))
    assert files == sorted(
        base64.b64decode(row["file"]["$file"]["base64"]) for _, row in STORE["tables"]["photos"]
    )


def test_one_file_that_two_tabs_added_is_zipped_once_with_its_edit(page, running, tmp_path):
    store = json.loads(json.dumps(STORE))
    for _, row in store["tables"]["photos"]:
        row["file"]["$file"]["lastModified"] = 1e12
    fill(page, running, store)
    page.goto(running.url)
    expect(page.locator("#progress")).to_have_text("5 of 5 photos captioned.")
    with zipfile.ZipFile(download(page, "Zip of photos", tmp_path)) as archive:
        assert [name for name in archive.namelist() if "twice" in name] == ["twice.png", "twice.txt"]
        assert archive.read("twice.txt") == b"Added in another tab.\n"


def test_the_page_waits_for_a_tab_of_the_release_to_close(page, new_tab, running):
    fill(old := new_tab(), running)
    page.goto(running.url)
    expect(page.get_by_text("Another tab has an earlier version")).to_be_visible()
    old.close()
    expect(page.locator(".card")).to_have_count(5)
    expect(page.get_by_text("Another tab has an earlier version")).to_be_hidden()
