"""From `unicap alt --output`, through the page, to `--apply`."""

import csv
import io
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.documents import samples
from tests.documents.samples import html_alts, png, rendered, save
from tests.library.running import unicap

MARKUP = '<img src=x onerror="document.title=1">'
SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="48" height="48"><circle r="99" fill="blue"/></svg>'
HEADER = "document,place,file_name,caption,review,note,id\r\n"
ROW = "a.md,1,a.png,A flag.,false,,i000000000000\r\n"
COLOUR = """image => {
    const context = new OffscreenCanvas(1, 1).getContext("2d");
    context.drawImage(image, 0, 0, 1, 1);
    return [...context.getImageData(0, 0, 1, 1).data].slice(0, 3);
}"""
RED, GREEN, BLUE = [255, 0, 0], [0, 128, 0], [0, 0, 255]


@pytest.fixture
def view(page, running, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page.goto(running.url)
    page.get_by_role("link", name="Review alt text").click()
    page.wait_for_url("**/proposals.html")
    return page


def alt(*arguments):
    with ThreadPoolExecutor(1) as thread:  # Playwright has an event loop in this one.
        return thread.submit(unicap, None, "alt", *arguments).result()


def open_csv(view, content):
    view.locator("#picker").set_input_files(save("opened.csv", content))


def download(view):
    with view.expect_download() as started:
        view.get_by_role("button", name="Download CSV").click()
    started.value.save_as("edited.csv")
    return Path("edited.csv").read_bytes().decode("utf-8-sig")


def card(view, place):
    found = view.get_by_role("listitem").filter(has=view.get_by_role("heading", name=place))
    found.scroll_into_view_if_needed()
    return found


def colour(view, place):
    expect(image := card(view, place).locator("img")).to_be_visible()
    return image.evaluate(COLOUR)


def test_proposals_are_seen_corrected_and_applied(view, running):
    data = f"data:image/png;base64,{b64encode(png('green')).decode()}"
    links = ["a.png", "b/a.png", "c.svg", data, "https://a.example/<b>", "b/%C3%A9%20x.png"]
    page = save("site/a.md", "\n".join(f"![]({link})" for link in links))
    files = {
        "a.png": png(),
        "b/a.png": png("blue"),
        "c.svg": SVG,
        "b/é x.png": png(),
        "b.docx": samples.word(),
    }
    files |= {"c.epub": samples.epub(), "d.ipynb": samples.notebook("![](attachment:a%20b.png)")}
    for name, content in files.items():
        save(f"site/{name}", content)
    assert alt("site", "--output=alt.csv", "--max-tokens=4", "--url", running.url).exit_code == 0
    before = list(csv.DictReader(io.StringIO(Path("alt.csv").read_text("utf-8-sig"))))

    requests = []
    view.on("request", lambda request: requests.append(request.url))
    view.locator("#picker").set_input_files("alt.csv")
    expect(card(view, "a.md:1")).to_contain_text("Open the site's folder")
    save("site/b/é x.png", png("black"))
    view.locator("#folder-picker").set_input_files("site")
    seen = {"a.md:1": RED, "a.md:2": BLUE, "a.md:3": BLUE, "a.md:4": GREEN, "header1": GREEN}
    seen |= {"docx:paragraph 2": RED, "c.epub": RED, "d.ipynb": RED}
    assert {place: colour(view, place) for place in seen} == seen
    expect(card(view, "a.md:5")).to_contain_text("Needs review: remote")
    expect(card(view, "a.md:6")).to_contain_text("The picture has changed")
    assert [url for url in requests if not url.startswith("blob:")] == []

    edits = {"1": '=1+1, "é"\nsaid', "2": MARKUP, "5": "By hand", "6": ""}
    for place, text in edits.items():
        card(view, f"a.md:{place}").get_by_role("textbox").fill(text)
    after = list(csv.DictReader(io.StringIO(download(view))))
    edits["1"] = '\'=1+1, "é" said'
    assert after[:6] == [row | {"caption": edits.get(row["place"], row["caption"])} for row in before[:6]]
    assert after[6:] == before[6:]
    assert alt("site", "--apply=edited.csv").exit_code == 0
    kept = [row["caption"] for row in before[2:4]]
    assert html_alts(rendered(page.read_text())) == ['=1+1, "é" said', MARKUP, *kept, "By hand", ""]
    assert alt("site").stdout.count("\n") == 1


def test_a_spreadsheets_file_keeps_its_cells_and_text_stays_text(view):
    quoted = MARKUP.replace('"', '""')
    text = (
        "Our pictures\r\nID;caption;mine;document;place;review;note;file_name;old_alt\r\n"
        'i000000000000;\'-1 degree;"a;\nb";a.md;1;FALSE;;;\r\n;;;\r\n'
        f'i000000000001;"{quoted}";007;"{quoted}";2;TRUE;"{quoted}";"{quoted}";"{quoted}"\r\n'
    )
    open_csv(view, text)
    expect(view.get_by_role("heading", level=2)).to_have_text([f"{MARKUP}:2", "a.md:1"])
    assert [field.input_value() for field in view.get_by_role("textbox").all()] == [MARKUP, "-1 degree"]
    assert view.locator("#photos img[src]").count() == 0
    assert download(view) == text


def test_edits_are_not_lost_without_a_question(view):
    asked = []
    view.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    open_csv(view, HEADER + ROW)
    view.get_by_role("textbox").click()
    view.get_by_role("textbox").fill("Mine")
    with view.expect_event("dialog"):
        view.evaluate("setTimeout(() => location.reload())")
    with view.expect_event("dialog"):
        open_csv(view, HEADER + ROW)
    assert ",Mine," in download(view)
    view.reload()
    assert asked == ["beforeunload", "confirm"]


def test_a_file_that_cannot_be_used_names_the_cause_and_the_open_one_stays(view):
    open_csv(view, HEADER + ROW)
    expect(view.get_by_role("textbox")).to_be_visible()
    for content, cause in [
        ("file_name,caption\r\na.png,A flag.", "no row with the column names"),
        ((HEADER + ROW.replace("A", "À")).encode("cp1252"), "CSV UTF-8"),
        (HEADER + ROW.replace("A", '"A'), "Row 2 of opened.csv has a stray quote"),
        (HEADER + ROW.replace("A", "A,"), "Row 2 of opened.csv has no id"),
    ]:
        open_csv(view, content)
        expect(view.get_by_role("alert")).to_contain_text(cause)
        expect(view.get_by_role("textbox")).to_have_value("A flag.")
