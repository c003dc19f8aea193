import re
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from tests.page.actions import amend_replies, count_requests, open_with, pick, reply_to
from tests.toys import STYLES, picture
from unicap.model.contract.options import Options
from unicap.model.images import IMAGE_SUFFIXES

IMAGE = picture()


def test_picked_photos_get_captions_keywords_and_figures_in_every_style(page, running):
    page.goto(running.url)
    images = {"a.png": picture(1), "b.png": picture(2)}
    pick(page, images)
    replies = [reply_to(running, image) for image in images.values()]
    expect(page.locator(".caption")).to_have_text([reply["caption"] for reply in replies])
    first, card = replies[0], page.locator(".card").first
    expect(card.locator(".keywords li")).to_have_text([one["word"] for one in first["keywords"]])
    expect(card.locator(".figures")).to_have_text(re.compile(r"^\d+% (confidence|reliable) · [1-9]\d* ms$"))
    expect(card.get_by_role("img", name=first["caption"])).to_have_js_property("naturalWidth", 16)
    expect(page.get_by_role("status")).to_have_text("2 of 2 photos captioned.")

    page.get_by_label("Compare all styles").check()
    captions = [reply_to(running, picture(1), style=style)["caption"] for style in STYLES]
    expect(card.locator(".caption")).to_have_text(captions)
    left, right = (result.bounding_box() for result in card.locator(".result").all())
    assert left["y"] == right["y"]
    page.get_by_role("button", name="Remove all").click()
    expect(page.locator(".card")).to_have_count(0)


def test_the_keyboard_is_enough(page, running):
    def tab_to(target):
        for _ in range(30):
            page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        raise AssertionError(f"Tab never reached {target}")

    page.goto(running.url)
    choose = page.get_by_role("button", name="Choose photos")
    with page.expect_file_chooser() as chooser:
        tab_to(choose)
        page.keyboard.press("Enter")
    chooser.value.set_files({"name": "a.png", "mimeType": "image/png", "buffer": IMAGE})
    tab_to(page.get_by_label("Begin with"))
    page.keyboard.type("The red\n")
    caption = reply_to(running, IMAGE, prefix="The red")["caption"]
    expect(page.get_by_role("status")).to_contain_text(caption)
    tab_to(page.get_by_role("button", name="Copy alt text: a.png"))
    page.keyboard.press("Space")
    expect(page.get_by_role("status")).to_have_text(f"Copied: {caption}")
    assert page.evaluate("navigator.clipboard.readText()") == caption
    for key in ("Shift+Tab", "Shift+Tab", "Enter"):  # Back past the caption, to Remove.
        page.keyboard.press(key)
    expect(page.locator(".card")).to_have_count(0)
    expect(choose).to_be_focused()


def test_paste_and_drop(page, running):
    page.goto(running.url)
    page.evaluate(
        """bytes => navigator.clipboard.write(
            [new ClipboardItem({"image/png": new Blob([new Uint8Array(bytes)], {type: "image/png"})})])""",
        list(IMAGE),
    )
    page.keyboard.press("ControlOrMeta+V")
    pasted = reply_to(running, IMAGE, context="image.png")["caption"]
    expect(page.locator(".caption")).to_have_text([pasted])

    dragged = page.evaluate_handle("new DataTransfer()")
    dragged.evaluate("data => data.setData('text/uri-list', location.href)")
    page.dispatch_event("h1", "drop", {"dataTransfer": dragged})
    expect(page.get_by_role("alert")).to_contain_text("not a file")
    dragged.evaluate("(data, b) => data.items.add(new File([new Uint8Array(b)], 'b.png'))", list(picture(1)))
    page.dispatch_event("h1", "drop", {"dataTransfer": dragged})
    expect(page.locator(".caption")).to_have_text([reply_to(running, picture(1))["caption"], pasted])
    expect(page.get_by_role("alert")).to_have_text("")


def test_every_option_has_a_control_that_reaches_the_server(page, running):
    page.goto(running.url)
    page.get_by_text("Length and variety").click()
    page.get_by_role("combobox", name="Style").select_option(STYLES[1])
    page.get_by_label("Gender-neutral").check()
    page.get_by_label("Several sentences").check()
    page.get_by_label("Read text").select_option("Never")
    typed = {
        "Begin with": ("prefix", "The red"),
        "Words to use": ("keyword", "pizza, train"),
        "Words to avoid": ("avoid", "dog"),
        "Captions": ("n", "3"),
        "Most tokens": ("max_tokens", "12"),
        "Beam size": ("beam_size", "2"),
        "Temperature": ("temperature", "1.5"),
        "Top p": ("top_p", "0.95"),
        "Seed": ("seed", "7"),
    }
    for label, (_, value) in typed.items():
        page.get_by_label(label, exact=True).fill(value)
    page.keyboard.press("Enter")
    with page.expect_request("**/caption?*") as request:
        pick(page, {"a.png": IMAGE})
    sent = dict(parse_qsl(urlsplit(request.value.url).query))
    assert sent == dict(typed.values()) | {
        "style": STYLES[1],
        "neutral": "true",
        "detailed": "true",
        "read_text": "never",
        "context": "a.png",
    }
    # The writer's controls are off without one. test_writer.py sends them.
    assert {*sent, "region", "ordered", "writer", "language", "instructions"} == set(Options.model_fields)
    reply = reply_to(running, IMAGE, **sent)
    expect(page.locator(".caption")).to_have_text(reply["caption"])
    expect(page.locator(".alternatives li")).to_contain_text(
        [one["caption"] for one in reply["alternatives"]]
    )


def test_markup_in_names_and_options_stays_text(page, running):
    page.goto(running.url)
    page.get_by_label("Begin with").fill("<i>a")
    page.get_by_label("Words to use").fill("<i>")
    page.keyboard.press("Enter")
    pick(page, {"<i>name.png": IMAGE})
    expect(page.locator(".caption")).to_contain_text("<i>")
    expect(page.locator(".keywords li").first).to_have_text("<i>")
    expect(page.get_by_role("heading", level=2)).to_have_text("<i>name.png")
    expect(page.locator("i")).to_have_count(0)


def test_a_phone_fits_the_page_and_copies_without_the_clipboard_api(page, running):
    page.set_viewport_size({"width": 320, "height": 640})
    page.add_init_script("window.realClipboard = navigator.clipboard; delete Navigator.prototype.clipboard")
    page.goto(running.url)
    for summary in page.locator("#options summary").all():
        summary.click()
    page.get_by_label("Compare all styles").check()
    page.get_by_label("Use the file's name").uncheck()
    pick(page, {f"{'long' * 40}.png": picture(3)})
    expect(page.locator("#progress")).to_have_text("1 of 1 photo captioned.")
    edges = page.locator("body *").evaluate_all("all => all.map(one => one.getBoundingClientRect().right)")
    assert max(edges) <= 320
    page.get_by_role("button", name="Copy alt text").first.click()
    expect(page.get_by_role("status")).to_contain_text("Copied")
    assert page.evaluate("realClipboard.readText()").strip() == reply_to(running, picture(3))["caption"]


def test_a_dropped_or_chosen_folder_gives_its_pictures(page, running, tmp_path):
    album = tmp_path / "album"
    for name in ("10.png", "2.PNG", "inner/3.png", "notes.txt", ".hidden.png", "@eaDir/2.PNG/thumb.png"):
        (album / name).parent.mkdir(parents=True, exist_ok=True)
        (album / name).write_bytes(IMAGE)
    for number in range(120):  # More than a browser lists at a time.
        (album / f"{number}.xmp").touch()
    names = ["album/2.PNG", "album/10.png", "album/inner/3.png"]
    page.goto(running.url)
    browser = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        dragged = {"items": [], "files": [str(album)], "dragOperationsMask": 1}
        browser.send("Input.dispatchDragEvent", {"type": step, "x": 600, "y": 400, "data": dragged})
    expect(page.get_by_role("heading", level=2)).to_have_text(names)
    expect(page.get_by_role("alert")).to_have_text("Passed over 121 files that are not pictures.")
    page.get_by_role("button", name="Remove album/10.png").click()
    page.locator("#folder-picker").set_input_files(album)
    expect(page.locator("#progress")).to_have_text("3 of 3 photos captioned.")
    assert set(page.locator("#picker").get_attribute("accept").split(",")) == {"image/*", *IMAGE_SUFFIXES}


def test_what_the_picture_holds_is_shown_once_and_as_text(page, running):
    box = [0, 0, 1, 1]
    facts = {
        "kind": "chart",
        "reliability": 0.42,
        "tags": [{"word": "graph", "score": 0.9}, {"word": "chart", "score": 0.8}],
        "text": [{"text": "<i>Sales</i>", "box": box, "confidence": 1}],
        "details": [{"caption": "A red bar.", "box": box}],
    }
    amend_replies(page, lambda _: facts)
    open_with(page, running, {"a.png": IMAGE})
    page.get_by_label("Compare all styles").check()
    expect(page.locator(".figures")).to_contain_text(["42% reliable"] * len(STYLES))
    expect(page.locator(".tags li")).to_have_text(["chart", "graph"])
    expect(page.get_by_text("<i>Sales</i>")).to_be_hidden()
    page.get_by_text("1 line of text, 1 part").click()
    expect(page.get_by_text("<i>Sales</i>")).to_be_visible()
    expect(page.get_by_text("A red bar.")).to_be_visible()


def test_the_least_reliable_can_come_first(page, running):
    reliabilities = {picture(1): 0.9, picture(2): 0.2, picture(3): 0.5}
    amend_replies(page, lambda image: {"reliability": reliabilities[image]})
    open_with(page, running, {"a.png": picture(1), "b.png": picture(2)})
    page.get_by_label("Order of the photos").select_option("Least reliable first")
    pick(page, {"c.png": picture(3)})
    expect(page.get_by_role("heading", level=2)).to_have_text(["b.png", "c.png", "a.png"])
    page.reload()
    expect(page.get_by_role("heading", level=2)).to_have_text(["b.png", "c.png", "a.png"])
    page.get_by_label("Order of the photos").select_option("Newest first")
    expect(page.get_by_role("heading", level=2)).to_have_text(["c.png", "a.png", "b.png"])


def test_sorting_goes_on_around_the_caption_that_is_being_typed_in(page, running):
    open_with(page, running, {"a.png": picture(1), "b.png": picture(2)})
    page.get_by_label("Order of the photos").select_option("Least reliable first")
    for order in ([1, 2], [2, 1], [1, 2]):
        held = []
        page.route("**/caption?*", lambda route, _, held=held: held.append(route))
        page.get_by_role("button", name="Caption again").click()
        (field := page.get_by_role("textbox", name="Caption: a.png")).fill("Still")
        while len(held) < 2:
            page.wait_for_timeout(20)
        for route in held:
            first = route.request.post_data_buffer == picture(order[0])
            route.fulfill(json=route.fetch().json() | {"reliability": 0.1 if first else 0.9})
        expect(page.get_by_role("heading", level=2)).to_have_text([f"{' ab'[n]}.png" for n in order])
        page.keyboard.type(" typing")
        expect(field).to_have_text("Still typing")


def test_the_download_menu_opens_inside_a_narrow_screen(page, running):
    open_with(page, running, {"a.png": IMAGE})
    page.get_by_text("Download", exact=True).click()
    for width in range(240, 960, 20):
        page.set_viewport_size({"width": width, "height": 640})
        menu = page.locator("#download .panel").bounding_box()
        assert 0 <= menu["x"] <= width - menu["width"], width


def test_a_double_click_removes_one_photo_and_that_can_be_undone(page, running):
    open_with(page, running, {"a.png": IMAGE, "b.png": IMAGE})
    requests = count_requests(page)
    page.get_by_role("button", name="Remove a.png").dblclick()
    expect(page.get_by_role("heading", level=2)).to_have_text(["b.png"])
    page.get_by_role("button", name="Undo removal").click()
    expect(page.locator("#progress")).to_have_text("2 of 2 photos captioned.")
    expect(page.get_by_role("heading", level=2)).to_have_text(["a.png", "b.png"])
    assert requests == []


@pytest.mark.parametrize(
    ("label", "typed"), [("Begin with", "The red " * 9), ("Words to use", "a,b,c,d,e,f")]
)
def test_the_first_click_on_copy_after_typing_an_option_copies(page, running, label, typed):
    open_with(page, running, {"a.png": IMAGE})
    shown = page.locator(".caption").inner_text()
    page.get_by_label(label).fill(typed)
    page.get_by_role("button", name="Copy alt text").click(delay=250)
    assert page.evaluate("navigator.clipboard.readText()") == shown


def test_on_a_phone_the_first_caption_needs_no_scrolling(page, running):
    page.set_viewport_size({"width": 360, "height": 600})
    open_with(page, running, {"a.png": IMAGE, "b.png": IMAGE})
    expect(page.locator(".caption").first).to_be_in_viewport(ratio=1)


def test_the_page_works_under_a_path_prefix(page, running):
    def proxy(route):
        _, prefix, path = route.request.url.partition("/behind/proxy")
        if prefix:
            route.fulfill(response=route.fetch(url=running.url + path))
        else:
            route.abort()

    page.route(f"{running.url}/**", proxy)
    page.goto(f"{running.url}/behind/proxy/")
    pick(page, {"a.tif": (tiff := picture(kind="TIFF"))})
    expect(page.locator(".caption")).to_have_text(reply_to(running, tiff)["caption"])
    expect(page.locator(".preview img")).to_have_js_property("naturalWidth", 16)
    links = page.get_by_role("link").evaluate_all("links => links.map(link => link.href)")
    assert links == [f"{running.url}/behind/proxy/{path}" for path in ("page/proposals.html", "docs")]
