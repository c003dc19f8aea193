import base64
import io
import re
from html import escape

from PIL import Image

from tests.evaluation.benchmark import COLOURS, write_captions, write_json


def render(run, references, captions):
    page = references.with_name("report.html")
    run("--references", references, "--captions", captions, "--metrics", "cider", "--html", page)
    return page.read_text()


def photos(page):
    return [Image.open(io.BytesIO(base64.b64decode(data))) for data in re.findall('base64,([^"]+)', page)]


def test_shows_the_worst_caption_first_beside_its_photo_and_as_text(run, references, tmp_path):
    marked_up = '<b>Tom & "Jerry"</b>'
    page = render(run, references, write_captions(tmp_path / "c.json", COLOURS["red"], "grass", marked_up))
    assert re.findall("<h3>(.*?)</h3>", page) == [escape(marked_up), "grass", COLOURS["red"]]
    assert "<b>" not in page
    assert photos(page)[0].size == (64, 32)
    assert photos(page)[0].getpixel((9, 9))[2] > 250


def test_a_turned_photo_is_upright_and_a_damaged_one_is_named(run, references, perfect, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (64, 32)).save(tmp_path / "val" / "red.png", "JPEG", exif=exif)
    (tmp_path / "val" / "blue.png").write_bytes(b"")
    page = render(run, references, perfect)
    assert sorted(photo.size for photo in photos(page)) == [(32, 64), (64, 32)]
    assert "No photo. The image is empty" in page


def test_a_long_report_spans_the_ranking_and_needs_no_photos(run, tmp_path):
    texts = [f"word{number} here" for number in range(600)]
    references = write_json(tmp_path / "long.json", {number: [text] for number, text in enumerate(texts)})
    shown = re.findall(
        "<h3>(.*?)</h3>", render(run, references, write_captions(tmp_path / "c.json", *texts[:-1], "no"))
    )
    assert (len(shown), shown[0], shown[-1]) == (500, "no", texts[-2])
