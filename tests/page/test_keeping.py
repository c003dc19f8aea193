"""Editing captions, keeping them, and taking them away."""

import csv
import json
import shutil
import zipfile

import pytest
from playwright.sync_api import expect

from tests.page.actions import (
    amend_replies,
    clipboard,
    count_requests,
    download,
    edit,
    open_with,
    pick,
    reply_to,
)
from tests.page.conftest import LOOPBACK_ONLY
from tests.page.stores import DUMP, HOLD
from tests.toys import STYLES, picture
from unicap.train.sources import Source, read_source

IMAGE = picture()
MINE = 'Zoë\'s "red" bus, at dusk'
ASKS_BEFORE_LEAVING = "!dispatchEvent(new Event('beforeunload', {cancelable: true}))"


def learned(path):
    return {sample.image.name: list(sample.captions) for sample in read_source(Source(path=path))}


def test_an_edit_outlasts_new_options_and_can_be_undone(page, running):
    open_with(page, running, {"a.png": IMAGE})
    caption = page.locator(".caption")
    page.get_by_role("button", name="Edit: a.png").click()
    page.keyboard.type(" Mine.\n")
    mine = f"{reply_to(running, IMAGE)['caption']} Mine."
    page.get_by_role("button", name="Copy alt text").click()
    assert clipboard(page) == mine
    other = reply_to(running, IMAGE, style=STYLES[1])["caption"]
    for style, texts in ((STYLES[1], [other, mine]), (STYLES[0], [mine])):
        page.get_by_role("combobox", name="Style").select_option(style)
        expect(caption).to_have_text(texts)
    page.get_by_label("Begin with").fill("The red")
    page.keyboard.press("Enter")
    written = reply_to(running, IMAGE, prefix="The red")["caption"]
    expect(page.locator(".original")).to_contain_text(written)
    expect(caption).to_have_text(mine)
    page.get_by_role("button", name="Undo edit").click()
    expect(caption).to_have_text(written)


def test_a_reload_loses_nothing_even_with_the_server_down(page, running):
    open_with(page, running, {"a.png": IMAGE, "b.png": picture(1), "gone.png": picture(2)})
    page.get_by_role("combobox", name="Style").select_option(STYLES[1])
    captions = [MINE, reply_to(running, picture(1), style=STYLES[1])["caption"]]
    expect(page.locator(".caption").nth(1)).to_have_text(captions[1])
    expect(page.locator("#progress")).to_have_text("3 of 3 photos captioned.")
    page.get_by_role("button", name="Remove gone.png").click()
    edit(page, "a.png", MINE)
    expect(page.get_by_role("link", name="API reference")).to_have_attribute("target", "_blank")

    requests = count_requests(page)
    page.route("**/model", lambda route: route.abort())
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(page.locator(".caption")).to_have_text(captions)
    expect(page.locator(".preview img").first).to_have_js_property("naturalWidth", 16)
    page.unroute("**/model")
    expect(page.get_by_role("combobox", name="Style")).to_have_value(STYLES[1])
    expect(page.locator("#progress")).to_have_text("2 of 2 photos captioned.")
    assert requests == []
    page.get_by_role("button", name="Caption again").click()
    expect(page.get_by_role("status")).to_have_text("2 of 2 photos captioned.")
    assert len(requests) == 2


@pytest.mark.parametrize(
    ("button", "outcome", "left"),
    [("Remove b.png", "Removed 1 photo.", ["a"]), ("Undo removal", "Brought back 1 photo.", ["a", "b", "c"])],
)
def test_a_slow_button_does_not_take_the_keys_from_a_caption(page, running, button, outcome, left):
    open_with(page, running, {"a.png": IMAGE, "b.png": picture(1), "c.png": picture(2)})
    page.get_by_role("button", name="Remove c.png").click()
    expect(page.get_by_role("button", name="Remove b.png")).to_be_focused()
    page.evaluate(HOLD, "cards")
    page.get_by_role("button", name=button).click()
    caption = page.get_by_role("textbox", name="Caption: a.png")
    caption.fill("A red")
    page.evaluate("holding = false")
    expect(page.get_by_role("status")).to_have_text(outcome)
    expect(caption).to_be_focused()
    page.keyboard.type(" bus\n")
    expect(caption).to_have_text("A red bus")
    expect(page.locator("#photos h2")).to_have_text([f"{name}.png" for name in left])


def test_an_edit_is_shown_as_back_only_once_it_is_stored_again(page, running):
    open_with(page, running, {"a.png": IMAGE})
    edit(page, "a.png", MINE)
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Remove all").click()
    expect(page.locator(".card")).to_have_count(0)
    page.evaluate(HOLD, "photos")
    page.get_by_role("button", name="Undo removal").click()
    page.wait_for_function(f"() => ({ASKS_BEFORE_LEAVING})")
    assert page.locator(".card").count() == 0
    page.evaluate("holding = false")
    expect(page.locator(".caption")).to_have_text(MINE)
    page.reload()
    expect(page.locator(".caption")).to_have_text(MINE)


def test_leaving_is_questioned_while_photos_are_being_stored(page, running):
    open_with(page, running, {"a.png": IMAGE})
    page.evaluate(HOLD, "photos")
    pick(page, {"b.png": picture(1)})
    edit(page, "b.png", MINE)
    assert page.evaluate(ASKS_BEFORE_LEAVING)
    page.evaluate("holding = false")
    page.wait_for_function(f"() => !({ASKS_BEFORE_LEAVING})")
    page.reload()
    expect(page.get_by_role("textbox", name="Caption: b.png")).to_have_text(MINE)


def test_a_browser_that_stores_nothing_is_warned_of_and_still_works(page, running):
    page.add_init_script("IDBFactory.prototype.open = () => { throw new DOMException('', 'SecurityError') }")
    open_with(page, running, {"a.png": IMAGE})
    expect(page.get_by_text("cannot keep your work")).to_be_visible()
    edit(page, "a.png", MINE)
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Remove all").click()
    page.get_by_role("button", name="Undo removal").click()
    expect(page.locator(".caption")).to_have_text(MINE)


def test_an_edit_that_the_browser_refuses_stays_on_the_page(page, running):
    open_with(page, running, {"a.png": IMAGE})
    page.evaluate("void (IDBObjectStore.prototype.put = function () { this.transaction.abort() })")
    edit(page, "a.png", MINE)
    expect(page.get_by_text("cannot keep your work")).to_be_visible()
    pick(page, {"b.png": IMAGE})  # The page reads the store first.
    expect(page.locator(".caption")).to_have_text([reply_to(running, IMAGE)["caption"], MINE])


def test_escape_cancels_and_shift_enter_goes_on(page, running):
    open_with(page, running, {"a.png": IMAGE})
    caption = page.locator(".caption")
    for before in (reply_to(running, IMAGE)["caption"], "One line and two"):
        caption.fill("A slip")
        page.keyboard.press("Escape")
        expect(caption).to_have_text(before)
        page.reload()
        expect(caption).to_have_text(before)
        caption.fill("One line")
        page.keyboard.press("Shift+Enter")
        page.keyboard.type("and two\n")
    page.reload()
    assert caption.text_content() == "One line and two"


def test_edits_in_other_styles_stay_on_show_and_in_every_download(page, running, tmp_path):
    open_with(page, running, {"a.png": IMAGE})
    (tmp_path / "a.png").write_bytes(IMAGE)
    edit(page, "a.png", MINE)
    page.get_by_role("combobox", name="Style").select_option(STYLES[1])
    expect(page.locator(".caption:visible")).to_have_count(2)
    download(page, "CSV", tmp_path)
    assert learned(tmp_path) == {"a.png": [MINE]}
    edit(page, f"a.png, {STYLES[1]}", "Another.")
    with zipfile.ZipFile(download(page, "Zip of .txt", tmp_path)) as archive:
        assert archive.read("a.txt").decode() == f"Another.\n{MINE}\n"


def zip_after_moving_a_file(page, running, folder):
    for name in ("a.png", "b.png"):
        (folder / name).write_bytes(IMAGE)
    page.goto(running.url)
    page.locator("#picker").set_input_files([folder / "a.png", folder / "b.png"])
    expect(page.locator("#progress")).to_have_text("2 of 2 photos captioned.")
    page.evaluate(DUMP)  # It waits for the photos to be stored.
    (folder / "a.png").unlink()
    with zipfile.ZipFile(download(page, "Zip of photos", folder)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_a_moved_file_is_zipped_from_the_browsers_copy(browser, running, tmp_path):
    with browser.browser_type.launch_persistent_context(
        tmp_path / "profile", executable_path=shutil.which("chromium"), args=LOOPBACK_ONLY
    ) as profile:
        assert zip_after_moving_a_file(profile.pages[0], running, tmp_path)["a.png"] == IMAGE


def test_a_private_window_has_no_copy_and_names_the_moved_file(page, running, tmp_path):
    assert set(zip_after_moving_a_file(page, running, tmp_path)) == {"a.txt", "b.txt", "b.png"}
    expect(page.get_by_role("alert")).to_have_text(
        "photos.zip leaves out 1 file moved or changed since: a.png."
    )


def test_with_nothing_to_copy_the_clipboard_is_left_alone(page, running):
    page.goto(running.url)
    page.evaluate("navigator.clipboard.writeText('kept')")
    pick(page, {"empty.png": b""})
    expect(page.get_by_role("status")).to_contain_text("1 failed")
    page.get_by_role("button", name="Copy all").click()
    expect(page.get_by_role("status")).to_have_text("There is no caption to copy.")
    assert page.evaluate("navigator.clipboard.readText()") == "kept"


def test_add_style_reads_every_download(page, running, tmp_path):
    photos = {"café.png": IMAGE, "twin.png": picture(1), "twin.jpg": picture(2)}
    expected = {name: [reply_to(running, data, context=name)["caption"]] for name, data in photos.items()} | {
        "café.png": [MINE]
    }
    (album := tmp_path / "album").mkdir()
    for name, data in (photos | {"broken.png": b"\0"}).items():
        (album / name).write_bytes(data)
    page.goto(running.url)
    page.locator("#folder-picker").set_input_files(album)
    expect(page.locator("#progress")).to_have_text("3 of 4 photos captioned, 1 failed.")
    (album / "broken.png").unlink()
    edit(page, "album/café.png", MINE)

    for label in ("CSV", "JSON Lines"):
        file = download(page, label, album)
        assert learned(album) == learned(file) == expected
        file.unlink()
    expect(page.get_by_role("alert")).to_contain_text("leaves out 1 photo")
    for label, folder in (("Zip of .txt", tmp_path), ("Zip of photos", tmp_path / "elsewhere")):
        with zipfile.ZipFile(download(page, label, tmp_path)) as archive:
            archive.extractall(folder)
        assert learned(folder / "album") == expected
    assert (tmp_path / "elsewhere" / "album" / "café.png").read_bytes() == IMAGE
    page.get_by_role("button", name="Copy all").click()
    assert sorted(clipboard(page).splitlines()) == sorted(
        f"album/{name}\t{text}" for name, (text,) in expected.items()
    )


def test_text_from_a_picture_is_no_formula_and_pasted_photos_get_names(page, running, tmp_path):
    formula = '=HYPERLINK("x"),\r\n@A1'
    line = {"text": formula, "box": [0, 0, 1, 1], "confidence": 1}
    amend_replies(page, lambda _: {"caption": "+1 for this", "text": [line]})
    open_with(page, running, {"-image.png": IMAGE})
    pick(page, {"-image.png": picture(kind="BMP")})
    expect(page.locator("#progress")).to_have_text("2 of 2 photos captioned.")
    with download(page, "CSV", tmp_path).open(encoding="utf-8-sig", newline="") as file:
        cells = [(row["file_name"], row["caption"], row["text"]) for row in csv.DictReader(file)]
    assert cells == [
        (name, "'+1 for this", '\'=HYPERLINK("x"),  @A1') for name in ("'-image (2).png", "'-image.png")
    ]
    for name in (names := ("-image.png", "-image (2).png")):
        (tmp_path / name).write_bytes(IMAGE)
    assert learned(tmp_path) == {name: ["+1 for this"] for name in names}
    first = download(page, "JSON Lines", tmp_path).read_text(encoding="utf-8").splitlines()[0]
    assert json.loads(first)["text"] == [line]
