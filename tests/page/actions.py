"""What a visitor does on the page, and what the page should then say."""

from playwright.sync_api import expect


def pick(page, files):
    """`files` maps names to bytes."""
    payloads = [{"name": name, "mimeType": "image/png", "buffer": data} for name, data in files.items()]
    page.locator("#picker").set_input_files(payloads)


def reply_to(running, image, key="none", **options):
    """The page also sends the file's name, so pass `context` for a name that has a word in it."""
    headers = {"authorization": f"Bearer {key}".encode()}
    return running.http.post("/caption", content=image, params=options, headers=headers).json()


def open_with(page, running, files):
    """Returns once every file has its caption."""
    page.goto(running.url)
    pick(page, files)
    expect(page.locator("#progress")).to_contain_text(f"{len(files)} of {len(files)} photo")


def edit(page, name, text):
    page.get_by_role("textbox", name=f"Caption: {name}").fill(text)
    page.keyboard.press("Enter")


def download(page, label, folder):
    page.get_by_text("Download", exact=True).click()
    with page.expect_download() as started:
        page.get_by_role("button", name=label).click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def amend_replies(page, amend):
    """`amend(image)` gives fields that replace those of the server's reply."""

    def answer(route):
        route.fulfill(json=route.fetch().json() | amend(route.request.post_data_buffer))

    page.route("**/caption?*", answer)


def count_requests(page):
    """A list that grows with each request for a caption."""
    requests = []
    page.on("request", lambda request: "/caption?" in request.url and requests.append(request.url))
    return requests


def clipboard(page):
    expect(page.get_by_role("status")).to_contain_text("Copied")
    return page.evaluate("navigator.clipboard.readText()")
