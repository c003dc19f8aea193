"""/docs: a visitor fills in as little as may be, and presses Execute."""

import pytest

from tests.toys import picture

FILE = {"name": "photo.png", "mimeType": "image/png", "buffer": picture()}


def try_out(page, running, route):
    page.goto(f"{running.url}/docs")
    page.locator(f'.opblock-summary-path[data-path="{route}"]').click()
    page.get_by_role("button", name="Try it out").click()


def execute(page, route):
    with page.expect_response(lambda response: route in response.url) as answer:
        page.get_by_role("button", name="Execute").click()
    assert answer.value.status == 200, answer.value.text()
    return answer.value


@pytest.mark.parametrize("route", ["/caption", "/score", "/embed", "/preview"])
def test_a_picture_is_enough(page, running, route):
    try_out(page, running, route)
    page.locator("input[type=file]").set_input_files(FILE)
    execute(page, route)


def test_a_text_alone_is_embedded(page, running):
    try_out(page, running, "/embed")
    page.locator('[data-property-name="text"] input[type=text]').fill("a dog")
    assert execute(page, "/embed").json()["vector"]


def test_each_caption_gets_its_own_score(page, running):
    try_out(page, running, "/score")
    page.locator("input[type=file]").set_input_files(FILE)
    row = page.locator('[data-property-name="caption"]')
    row.get_by_role("button", name="Add string item").click()
    for at, text in enumerate(captions := ["a dog, asleep", "a cat"]):
        row.locator("input[type=text]").nth(at).fill(text)
    assert [one["caption"] for one in execute(page, "/score").json()["scores"]] == captions
