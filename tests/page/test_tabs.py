"""Two tabs on one store."""

import zipfile

import pytest
from playwright.sync_api import expect

from tests.page.actions import download, edit, open_with, pick
from tests.page.stores import DUMP
from tests.toys import STYLES, picture

PHOTOS = {"a.png": picture(1), "b.png": picture(2)}
MINE = "My own words."
# Playwright shows every tab at once. One in the background hears nothing of the others until it is shown.
HIDE = "Object.defineProperty(document, 'hidden', {value: true, configurable: true})"
SHOW = "delete document.hidden; document.dispatchEvent(new Event('visibilitychange', {bubbles: true}))"


@pytest.fixture
def other(page, new_tab, running):
    """A second tab, in the background, that has seen PHOTOS and nothing since."""
    open_with(page, running, PHOTOS)
    (tab := new_tab()).goto(running.url)
    expect(tab.locator("#progress")).to_have_text("2 of 2 photos captioned.")
    tab.evaluate(HIDE)
    return tab


def caption(tab, name="a.png"):
    return tab.get_by_role("textbox", name=f"Caption: {name}, {STYLES[0]}")


def press(tab, name):
    tab.get_by_role("button", name=name).click()


def stored_rows(tab):
    return sum(len(rows) for table, rows in tab.evaluate(DUMP)["tables"].items() if table != "options")


def change_style(tab):
    tab.get_by_role("combobox", name="Style").select_option(STYLES[1])


def caption_again(tab):
    press(tab, "Caption again")


def edit_the_other_photo(tab):
    edit(tab, "b.png", "Theirs.")


def draw_a_box(tab):
    press(tab, "Describe regions: a.png")
    tab.get_by_label("Boxes: a.png").fill("0,0,0.5,1")
    tab.keyboard.press("Enter")


def remove_all_and_undo(tab):
    tab.once("dialog", lambda dialog: dialog.accept())
    press(tab, "Remove all")
    press(tab, "Undo removal")


def look_and_escape(tab):
    caption(tab).focus()
    tab.keyboard.press("Escape")


@pytest.mark.parametrize(
    "act",
    [change_style, caption_again, edit_the_other_photo, draw_a_box, remove_all_and_undo, look_and_escape],
)
def test_nothing_that_a_stale_tab_does_loses_an_edit(page, other, act):
    edit(page, "a.png", MINE)
    page.close()
    act(other)
    expect(other.locator("#progress")).to_have_text("2 of 2 photos captioned.")
    other.reload()
    expect(caption(other)).to_have_text(MINE)


def test_a_tab_opened_during_captioning_loses_no_edit(page, new_tab, running):
    names, held, late = [f"{number:02}.png" for number in range(12)], [], new_tab()
    page.route("**/caption?*", lambda route: held.append(route))
    late.route("**/caption?*", lambda route: held.append(route))
    page.goto(running.url)
    pick(page, {name: picture(number) for number, name in enumerate(names)})
    late.goto(running.url)
    expect(late.locator(".card")).to_have_count(12)
    late.evaluate(HIDE)
    page.unroute("**/caption?*")  # Its requests go on.
    for name in names:
        edit(page, name, f"Mine for {name}")
    late.unroute("**/caption?*")
    expect(late.locator("#progress")).to_have_text("12 of 12 photos captioned.")
    page.reload()
    expect(page.locator(".caption")).to_have_text([f"Mine for {name}" for name in names])


def test_a_tab_shows_the_others_work_even_under_its_cursor(page, other):
    caption(other).focus()
    edit(page, "a.png", MINE)
    press(page, "Remove b.png")
    pick(page, {"c.png": picture(3)})
    other.evaluate(SHOW)
    expect(other.get_by_role("heading", level=2)).to_have_text(["c.png", "a.png"])
    expect(caption(other)).to_have_text(MINE)
    other.keyboard.press("End")
    other.keyboard.type(" More.")
    expect(caption(page)).to_have_text(f"{MINE} More.")
    other.keyboard.press("Escape")
    expect(caption(page)).to_have_text(MINE)
    draw_a_box(page)
    expect(other.get_by_text("describes the boxes")).to_be_visible()


def test_an_edit_of_a_photo_that_was_just_removed_comes_back_with_it(page, other):
    press(page, "Remove a.png")
    expect(page.locator(".card")).to_have_count(1)
    edit(other, "a.png", MINE)
    press(page, "Undo removal")
    expect(caption(page)).to_have_text(MINE)


@pytest.mark.parametrize("button", ["Remove all", "Remove a.png"])
def test_a_removal_asks_about_edits_that_the_tab_has_not_seen(page, other, button):
    edit(page, "a.png", MINE)
    questions = []
    other.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
    press(other, button)
    expect(caption(other)).to_have_text(MINE)
    assert ["with 1 caption that you edited" in question for question in questions] == [True]
    page.reload()
    expect(caption(page)).to_have_text(MINE)


def test_remove_all_leaves_nothing_of_any_tab(page, other):
    pick(page, {"c.png": picture(3)})
    edit(page, "c.png", MINE)
    page.evaluate(HIDE)
    other.on("dialog", lambda dialog: dialog.accept())
    press(other, "Remove all")
    expect(other.get_by_role("status")).to_have_text("Removed 3 photos.")
    caption_again(page)
    expect(page.locator("#progress")).to_have_text("3 of 3 photos captioned.")
    assert stored_rows(page) == 0
    page.evaluate(SHOW)
    expect(page.locator(".card")).to_have_count(0)


def test_a_photo_from_two_tabs_is_one_photo_and_a_namesake_is_another(page, other, tmp_path):
    (file := tmp_path / "c.png").write_bytes(picture(3))
    for tab in (page, other):
        tab.locator("#picker").set_input_files(file)
        expect(tab.locator("#progress")).to_have_text("3 of 3 photos captioned.")
    pick(other, {"c.png": picture(4)})
    expect(page.locator("#progress")).to_have_text("4 of 4 photos captioned.")
    with zipfile.ZipFile(download(page, "Zip of photos", tmp_path)) as archive:
        photos = sorted((name, archive.read(name)) for name in archive.namelist() if name.endswith(".png"))
    assert photos == sorted((PHOTOS | {"c.png": picture(3), "c (2).png": picture(4)}).items())
