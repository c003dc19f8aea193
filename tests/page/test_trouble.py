import re
import threading
from contextlib import nullcontext

import pytest
from playwright.sync_api import expect

from tests.page.actions import count_requests, open_with, pick, reply_to
from tests.servers import Gate, toy_engine, toy_server
from tests.toys import ToyEncoder, picture, toy_pipeline
from unicap.model.contract.errors import OptionError
from unicap.model.contract.options import parse_options

IMAGE = picture()
# Lets a test run a request's deadline at once. Playwright's clock would stay on for the tests that follow.
KEEP_LONG_TIMER = """() => {
    const wait = setTimeout;
    window.setTimeout = (action, ms) => wait(ms > 10_000 ? (window.longTimer = action) : action, ms);
}"""


def test_bad_files_fail_alone_once_and_in_words(page, running):
    page.goto(running.url)
    page.get_by_label("Compare all styles").check()
    files = {"a.pdf": b"%PDF-1.7", "big.png": bytes(100_001), "empty.png": b""}
    pick(page, files | {"a.txt": "Café\n".encode(), "a.json": b'{"a": 1}', "good.png": IMAGE})
    expect(page.get_by_role("status")).to_have_text("1 of 6 photos captioned, 5 failed.")
    errors = page.locator(".error:visible")
    expect(errors).to_contain_text(["PDF", "limit of 100,000 bytes", "empty", "text file", "text file"])
    expect(errors).to_have_count(5)
    assert errors.last.inner_text().count("not a picture") == 1


def test_while_one_option_is_bad_none_is_applied_and_the_page_says_so(page, running):
    open_with(page, running, {"a.png": IMAGE})
    before, requests = page.locator(".caption").inner_text(), count_requests(page)
    page.get_by_text("Length and variety").click()
    expect(page.get_by_label("Most tokens")).to_have_accessible_description("1 to 60")
    for label, typed, sentence in [
        ("Words to use", "a,b,c,d,e,f", "Give at most 5, not 6."),
        ("Words to avoid", "x" * 65, "Keep each to 64 characters or fewer."),
        ("Begin with", "x" * 201, "Keep it to 200 characters or fewer."),
        ("Seed", "-1", "Give a whole number of up to 18 digits."),
        ("Most tokens", "100", "Give a whole number from 1 to 60."),
    ]:
        page.get_by_label(label).fill(typed)
        page.keyboard.press("Tab")
        expect(page.get_by_label(label)).to_have_accessible_description(sentence)
        expect(page.locator("#refused")).to_contain_text(f"{label}: {sentence}")
    for label in ("Words to use", "Words to avoid", "Begin with", "Seed"):
        page.get_by_label(label).clear()
    page.get_by_label("Gender-neutral").check()
    pick(page, {"b.png": IMAGE})
    page.get_by_text("Length and variety").click()
    page.get_by_role("button", name="Caption again").click()
    expect(page.get_by_label("Most tokens")).to_be_focused()
    expect(page.locator("#refused")).to_contain_text("no option is applied")
    expect(page.locator(".caption")).to_have_text([before])
    assert requests == []

    page.keyboard.press("Backspace")
    page.keyboard.press("Enter")
    expect(page.locator("#progress")).to_have_text("2 of 2 photos captioned.")
    assert ["neutral=true" in url and "max_tokens=" in url for url in requests] == [True, True]


def test_the_forms_limits_are_the_servers(page, running):
    page.goto(running.url)
    for field in page.locator("#options input:is([max], [data-characters])").all():
        name, limit = field.get_attribute("name"), field.get_attribute
        for step, refused in ((0, False), (1, True)):
            values = (
                [float(limit("max")) + step]
                if limit("max")
                else [
                    ("de" + "-1996" * 400)[: int(limit("data-characters")) + step]
                ]  # Text that is also a language tag.
            )
            values += [["x"] * (int(limit("data-most")) + step)] if limit("data-most") else []
            for value in values:
                with pytest.raises(OptionError) if refused else nullcontext():
                    parse_options({name: value})


def test_an_option_that_the_server_refuses_is_marked_and_the_caption_stays(page, running):
    open_with(page, running, {"a.png": IMAGE})
    before = page.locator(".caption").inner_text()
    page.get_by_label("Words to use").evaluate("field => delete field.dataset.most")  # As an older page.
    page.get_by_label("Words to use").fill("a,b,c,d,e,f")
    page.keyboard.press("Enter")
    expect(page.locator("#refused")).to_contain_text("Words to use: Give at most 5, not 6.")
    expect(page.get_by_label("Words to use")).to_have_attribute("aria-invalid", "true")
    expect(page.locator(".caption")).to_be_visible()
    expect(page.locator(".caption")).to_have_text(before)


@pytest.mark.parametrize(
    ("typed", "at_fault"),
    [
        ({"keyword": "Dog", "avoid": "cat, dog", "prefix": "The"}, ["keyword", "avoid"]),
        ({"prefix": "Two dogs", "avoid": "dog", "keyword": "cat"}, ["prefix", "avoid"]),
        ({"prefix": "A woman", "neutral": True, "avoid": "cat"}, ["prefix", "neutral"]),
        ({"prefix": "The red dog with", "max_tokens": "2", "avoid": "cat"}, ["prefix", "max_tokens"]),
    ],
)
def test_options_in_conflict_are_marked_and_fail_no_photo(page, running, typed, at_fault):
    open_with(page, running, {"a.png": IMAGE})
    page.get_by_text("Length and variety").click()
    for name, value in typed.items():
        field = page.locator(f"[name={name}]")
        field.check() if value is True else field.fill(value)
    page.keyboard.press("Enter")
    expect(page.locator("#refused")).to_contain_text("no option is applied")
    marked = page.locator("[aria-invalid=true]").evaluate_all("all => all.map(one => one.name)")
    assert marked == at_fault
    pick(page, {"b.png": IMAGE})
    expect(page.locator("#progress")).to_have_text("1 of 2 photos captioned.")
    page.locator(f"[name={at_fault[0]}]").clear()
    page.keyboard.press("Enter")
    expect(page.locator("#progress")).to_have_text("2 of 2 photos captioned.")
    expect(page.locator("[aria-invalid=true]")).to_have_count(0)


@pytest.mark.parametrize("button", ["Load it again", "Caption again"])
def test_a_failed_preview_is_tried_again(page, running, button):
    page.route("**/preview", lambda route: route.abort())
    open_with(page, running, {"a.tif": picture(kind="TIFF")})
    expect(page.get_by_text("No preview")).to_be_visible()
    page.unroute("**/preview")
    page.get_by_role("button", name=button).click()
    expect(page.locator(".preview img")).to_have_js_property("naturalWidth", 16)
    expect(page.get_by_text("No preview")).to_be_hidden()


def test_a_lost_hung_or_proxied_request_fails_in_words_and_only_the_failed_go_again(page, running):
    open_with(page, running, {"good.png": picture(1)})
    requests, error = count_requests(page), page.locator(".error:visible")
    page.route("**/caption?*", lambda route: route.abort(), times=1)
    pick(page, {"a.png": IMAGE})
    expect(error).to_contain_text("cannot be reached")
    for status in (502, 200):
        reply = {"status": status, "body": "<h1>Sign in</h1>"}
        page.route("**/caption?*", lambda route, _, reply=reply: route.fulfill(**reply), times=1)
        page.get_by_role("button", name="Try again").click()
        expect(error).to_contain_text(f"(HTTP {status}) did not come from unicap")
    page.route("**/caption?*", lambda route: None, times=1)
    page.evaluate(KEEP_LONG_TIMER)
    with page.expect_request("**/caption?*"):
        page.get_by_role("button", name="Retry failed").click()
    page.evaluate("longTimer()")
    expect(error).to_contain_text("did not answer within")
    page.get_by_role("button", name="Retry failed").click()
    expect(page.locator("#progress")).to_have_text("2 of 2 photos captioned.")
    assert len(requests) == 5


def test_the_key_is_asked_for_until_it_is_right_and_again_if_it_is_revoked(page):
    with toy_server(api_key="clé") as running:
        page.goto(running.url)
        pick(page, {"a.png": IMAGE})
        for notice, key in (("needs an API key", "wrong"), ("refused that API key", "clé")):
            expect(page.get_by_role("alert")).to_contain_text(notice)
            expect(page.get_by_label("API key")).to_be_focused()
            page.keyboard.type(f"{key}\n")
        expect(page.locator(".caption")).to_have_text(reply_to(running, IMAGE, "clé")["caption"])

        page.route(re.compile(r"/(caption\?|model$)"), lambda route: route.fulfill(status=401), times=2)
        page.locator(".caption").focus()
        pick(page, {"b.png": IMAGE})
        expect(page.get_by_label("API key")).to_be_visible()
        expect(page.get_by_role("textbox", name="Caption: a.png")).to_be_focused()
        page.get_by_label("API key").fill("clé")
        page.keyboard.press("Enter")
        expect(page.locator("#progress")).to_have_text("2 of 2 photos captioned.")
        assert page.evaluate("localStorage.length + sessionStorage.length + document.cookie.length") == 0


def test_photos_wait_for_a_loading_model_and_for_a_full_queue(page):
    loaded, gate = threading.Event(), Gate()
    encoder = ToyEncoder(gate)
    with toy_server(
        encoder, lambda: loaded.wait(60) and toy_engine(toy_pipeline(encoder)), max_queue=2
    ) as run:
        page.goto(run.url)
        expect(page.get_by_role("alert")).to_contain_text("The model is loading")
        pick(page, {f"{number}.png": picture(number) for number in range(7)})
        loaded.set()
        expect(page.get_by_text("The server is busy")).to_have_count(2)
        page.get_by_role("button", name="Remove 6.png").click()
        gate.opened.set()
        expect(page.get_by_role("status")).to_have_text("6 of 6 photos captioned.")
        expect(page.get_by_role("alert")).to_have_text("")
        assert sum(encoder.batches) == 6
