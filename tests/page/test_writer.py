import pytest
from playwright.sync_api import expect

from tests.page.actions import edit, open_with
from tests.servers import toy_server
from tests.toys import picture
from tests.writer.stand_in import CAPTION, GERMAN, refused, stand_in

FILES = {f"{name}.png": picture(seed) for seed, name in enumerate("abc")}


@pytest.fixture
def both():
    with stand_in() as big, toy_server(read=lambda _: (), **big.settings) as running:
        yield big, running


def test_without_a_writer_nothing_offers_one(page, running):
    open_with(page, running, FILES)
    expect(page.get_by_role("button", name="Rewrite")).to_have_count(0)
    expect(page.locator("#writer:visible, .author:visible")).to_have_count(0)


def test_rewriting_one_card_and_then_all_that_need_review(page, both):
    big, running = both
    big.usual = refused(500)
    open_with(page, running, FILES)
    expect(page.locator(".author")).to_have_text(
        ["Written by the fast model. The large model did not answer."] * 3
    )
    big.reset()
    edit(page, "c.png", "My own words.")
    page.get_by_role("button", name="Rewrite: a.png").click()
    expect(page.locator(".caption").first).to_have_text(CAPTION)
    expect(page.locator(".author").first).to_have_text("Written by the large model.")
    page.locator("#rewrite").click()
    expect(page.locator(".caption")).to_have_text([CAPTION, CAPTION, "My own words."])
    expect(page.locator("#progress")).to_contain_text("3 of 3")

    big.usual = refused(500)
    page.get_by_role("button", name="Rewrite: a.png").click()
    expect(page.locator(".author").first).to_contain_text("did not answer")
    sent = len(big.bodies)
    page.reload()
    expect(page.locator(".caption")).to_have_text([CAPTION, CAPTION, "My own words."])
    assert len(big.bodies) == sent


def test_a_caption_is_marked_with_its_language(page, both):
    big, running = both
    open_with(page, running, {"a.png": picture()})
    big.usual = GERMAN
    page.get_by_label("Language").fill("de")
    page.keyboard.press("Tab")
    expect(page.locator(".caption:lang(de)")).to_have_text(GERMAN)
    page.get_by_label("Instructions").fill("Be dry.")
    with page.expect_request(lambda sent: "writer=always&language=de&instructions=Be+dry." in sent.url):
        page.get_by_label("Ask the large model").select_option("Always")
        page.get_by_role("button", name="Caption again").click()
