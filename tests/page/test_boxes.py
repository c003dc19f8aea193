import pytest
from playwright.sync_api import expect

from tests.images.pictures import encode, photo
from tests.page.actions import count_requests, edit, open_with, reply_to
from tests.toys import STYLES, picture

IMAGE = picture()
HALVES = ["0,0,0.5,1", "0.5,0,1,1"]


def drag(page, start, end):
    area = page.locator(".boxes").bounding_box()
    for (x, y), press in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(area["x"] + x * area["width"], area["y"] + y * area["height"])
        press()


def type_boxes(page, text):
    page.get_by_label("Boxes: a.png").fill(text)
    page.keyboard.press("Enter")


@pytest.mark.parametrize("image_format", ["PNG", "HEIC"])
def test_a_box_is_drawn_on_a_large_view_of_the_photo(page, running, image_format):
    open_with(page, running, {"a.png": (image := encode(photo(256, 64), image_format))})
    page.get_by_role("button", name="Describe regions").click()
    expect(page.locator(".boxes")).to_be_visible()
    area = page.locator(".boxes").bounding_box()
    assert area["width"] == pytest.approx(4 * area["height"], abs=1)
    assert area["width"] > 700
    drag(page, (0.75, 0.5), (0.25, -0.1))
    expect(page.get_by_label("Boxes: a.png")).to_have_value("0.250,0.000,0.750,0.500")
    expect(page.locator(".caption")).to_have_text(
        reply_to(running, image, region="0.25,0,0.75,0.5")["caption"]
    )


def test_boxes_stay_until_they_are_removed_and_the_page_says_that_style_does_not_apply(page, running):
    open_with(page, running, {"a.png": IMAGE})
    toggle = page.get_by_role("button", name="Describe regions")
    toggle.click()
    type_boxes(page, "0,0,0.5,1; 0.5, 0, 1, 1")
    page.get_by_label("Keep their order").uncheck()
    both = reply_to(running, IMAGE, region=HALVES, ordered=False)["caption"]
    expect(page.locator(".caption")).to_have_text(both)
    expect(page.get_by_text("have a style of their own")).to_be_visible()
    expect(page.get_by_text("This caption describes the boxes")).to_be_visible()
    toggle.click()
    page.get_by_role("combobox", name="Style").select_option(STYLES[1])
    page.reload()
    expect(page.locator(".boxes span")).to_have_text(["1", "2"])
    expect(page.locator(".caption")).to_have_text(both)

    toggle.click()
    page.get_by_role("button", name="Remove box 1").click()
    expect(page.get_by_label("Boxes: a.png")).to_have_value(HALVES[1])
    page.get_by_role("button", name="Clear boxes").click()
    expect(page.locator(".caption")).to_have_text(reply_to(running, IMAGE, style=STYLES[1])["caption"])
    expect(page.get_by_text("have a style of their own")).to_be_hidden()


def test_a_card_claims_only_the_boxes_that_its_caption_was_written_for(page, running):
    open_with(page, running, {"a.png": IMAGE})
    note = page.locator(".boxed:visible")
    page.get_by_role("button", name="Describe regions").click()
    page.get_by_label("Words to use").fill("a,b,c,d,e,f")
    type_boxes(page, HALVES[0])
    expect(note).to_contain_text("for the whole photo, not the boxes")
    page.get_by_label("Words to use").clear()
    page.keyboard.press("Enter")
    expect(note).to_contain_text("describes the boxes")
    page.route("**/caption?*", lambda route: route.abort(), times=1)
    type_boxes(page, HALVES[1])
    expect(page.locator(".error")).to_contain_text("cannot be reached")
    expect(note).to_contain_text("for other boxes")
    page.get_by_role("button", name="Try again").click()
    expect(note).to_contain_text("describes the boxes")
    edit(page, "a.png", "The right half.")
    type_boxes(page, HALVES[0])
    expect(page.locator(".original")).to_contain_text(reply_to(running, IMAGE, region=HALVES[0])["caption"])
    expect(note).to_contain_text("for other boxes")
    page.get_by_role("button", name="Clear boxes").click()
    expect(note).to_contain_text("boxes that are gone")


def test_bad_boxes_are_explained_and_the_good_ones_stay(page, running):
    open_with(page, running, {"a.png": IMAGE})
    page.get_by_role("button", name="Describe regions").click()
    with page.expect_response("**/caption?*"):
        type_boxes(page, "; ".join(HALVES * 4))
    requests, problem = count_requests(page), page.locator(".regions .problem")
    drag(page, (0.2, 0.2), (0.6, 0.6))
    expect(problem).to_contain_text("can cover 8 boxes")
    for typed, sentence in [
        ("0,0,1,1; left", "Box 2 needs four numbers"),
        ("0,0,640,480", "Box 1 needs fractions"),
        ("1,1,0,0", "left and top edges first"),
    ]:
        type_boxes(page, typed)
        expect(problem).to_contain_text(sentence)
    expect(page.locator(".boxes span")).to_have_count(8)
    assert requests == []
