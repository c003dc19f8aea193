import csv
import io
import shlex
import subprocess
import sys
from base64 import b64encode
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
import yaml

from tests.documents import samples
from tests.documents.samples import png, save
from tests.library.running import unicap
from tests.servers import toy_engine, toy_server
from tests.toys import toy_pipeline
from unicap.model.api.client import Failure
from unicap.model.contract.errors import OptionError, UnicapError
from unicap.model.contract.reply import CaptionReply
from unicap.service.bulk.backend import Capacity
from unicap.service.commands import folders

ROOT = Path(__file__).parents[2]
COLOURS = {png(colour): colour for colour in ("red", "blue", "green", "black")}


class Colours:
    """A backend that names the colour. It is unsure of blue, goes away at black, and has no writer."""

    capacity = Capacity(1, 2**20)

    def __init__(self):
        self.asked = []

    async def check(self, options):
        if options.model_dump().get("language", "en") != "en":
            raise OptionError("That needs a writer.")

    async def caption(self, image, options):
        self.asked.append(options)
        if (colour := COLOURS.get(image)) is None:
            return Failure("unsupported", "It is no picture.")
        if colour == "black":
            raise UnicapError("The service is away.")
        rest = {"style": "", "confidence": 1, "keywords": (), "alternatives": (), "model": ""}
        return CaptionReply(caption=f"A {colour} flag.", review=colour == "blue", reliability=0.5, **rest)


@pytest.fixture(autouse=True)
def _site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("UNICAP_URL", raising=False)
    for data, colour in COLOURS.items():
        save(f"site/{colour}.png", data)


@pytest.fixture
def backend(monkeypatch):
    @asynccontextmanager
    async def connect():
        yield colours

    colours = Colours()
    monkeypatch.setattr(folders, "connector", lambda *_: connect)
    return colours


def alt(*arguments):
    return unicap(None, "alt", *arguments)


def rows():
    return list(csv.DictReader(io.StringIO(Path("alt.csv").read_text("utf-8-sig"))))


def save_rows(rows, encoding="utf-8", title="", **dialect):
    writer = csv.DictWriter(text := io.StringIO(), sorted(rows[0]), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    save("alt.csv", (title + text.getvalue()).encode(encoding))


def test_check_lists_every_image_and_what_it_cannot_read():
    save(
        "site/a.md",
        "![A flag](red.png)\n![](red.png)\n![image](https://a.example/b)\n![]({{ a }})\n![](c.png)",
    )
    for name in ("b.pdf", "node_modules/c.md", ".git/d.md", "~$e.docx", "old/f.md"):
        save(f"site/{name}", "![](red.png)")
    result = alt("site", "--check", "--exclude=old")
    assert result.exit_code == 1
    assert result.stdout.splitlines() == [
        "site/a.md:2: no alt text: site/red.png",
        'site/a.md:3: useless alt text "image": https://a.example/b (remote)',
        "site/a.md:4: no alt text: {{ a }} (templated)",
        "site/a.md:5: no alt text: c.png (missing)",
    ]
    assert result.stderr.splitlines() == [
        "site/b.pdf: Passed over: its format is not read.",
        "Documents: 1, images that need alt text: 4, remote: 1, templated: 1, missing: 1, passed over: 1.",
    ]


def test_the_hook_runs_without_torch():
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    save("site/a.docx", samples.word())
    script = "import sys; sys.modules['torch'] = None; from unicap.service.cli import main; main()"
    command = [sys.executable, "-c", script, *shlex.split(hook["entry"])[1:], "site/a.docx"]
    result = subprocess.run(command, capture_output=True, text=True, env={"PYTHONPATH": str(ROOT)})
    assert (result.returncode, result.stdout.count("no alt text")) == (1, 3), result.stderr


def test_write_does_what_is_sure_and_a_second_run_nothing(backend):
    data = f"data:image/png;base64,{b64encode(png()).decode()}"
    text = f"# Flags\r\n![@](red.png 'Ours') ![](blue.png) ![Mine](red.png) ![@]({data}) ![@](/r%65d.png?v=1)"
    (page := save("site/a.md", text.replace("@", ""))).chmod(0o640)
    result = alt("site", "--write")
    assert result.exit_code == 0
    assert page.read_bytes().decode() == text.replace("@", "A red flag.")
    assert page.stat().st_mode & 0o777 == 0o640
    assert [options.context for options in backend.asked] == ["red.png\nFlags\nOurs", "blue.png\nFlags"]
    assert "A blue flag." in result.stdout
    before = page.stat()
    alt("site", "--write")
    assert (page.stat().st_ino, page.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert alt("site").stdout == "site/a.md:2: no alt text: site/blue.png\n"
    alt("site", "--write", "--min-reliability=0.6")
    assert alt("site").exit_code == 1
    alt("site", "--write", "--min-reliability=0.5")
    assert alt("site").exit_code == 0


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("<figure><img src=red.png><figcaption>Fig. 1: the red flag</figcaption></figure>", "repeats"),
        ("<html lang=de><img src=red.png>", "needs a writer"),
        ('<img src=red.png alt="Ann Description automatically generated">', "a person's"),
        ('<img src=red.png alt=" ">', "a person's"),
        ('<img src=red.png alt="Figure 3">', "a person's"),
        ("<p>Это флаг нашего порта.<img src=red.png>", "--language"),
    ],
)
def test_what_is_held_for_review(backend, text, reason):
    page = save("site/a.html", text)
    alt("site", "--write", "--output=alt.csv")
    assert page.read_text() == text
    assert [(row["caption"], reason in row["note"]) for row in rows()] == [("A red flag.", True)]


@pytest.mark.parametrize("alt_text", [" ", "Figure  3", "-Ann\r\n\tDescription automatically generated"])
def test_a_reviewed_row_replaces_the_old_text_that_it_shows(backend, alt_text):
    page = save("site/a.html", f'<img src=red.png alt="{alt_text}">')
    alt("site", "--output=alt.csv")
    assert alt("site", "--apply=alt.csv").exit_code == 0
    assert page.read_text() == '<img src=red.png alt="A red flag.">'


def test_a_page_in_an_unnamed_encoding_is_held_and_its_cause_is_named(backend):
    save("site/é.png", png())
    text = "<img src=red.png><img src=é.png>Größe, Füße, Bäume, Äpfel, Türen, Öl, Bär, Tür".encode("cp1252")
    page = save("site/a.html", text)
    held, missing = alt("site", "--write").stdout.splitlines()
    assert ("--language" in held, "UTF-8" in missing, page.read_bytes()) == (True, True, text)


def test_a_row_that_cannot_be_applied_says_so(backend):
    page = save("site/a.md", "![[red.png]]")
    alt("site", "--output=alt.csv")
    assert "in the document itself" in rows()[0]["note"]
    save_rows([rows()[0] | {"caption": "Mine"}])
    assert (alt("site", "--apply=alt.csv").exit_code, page.read_text()) == (1, "![[red.png]]")


def test_links_that_no_file_can_have_are_missing():
    save("site/a.ipynb", samples.notebook(f"![](\ud800.png) ![](a%00.png) ![]({'a/' * 3000})"))
    assert alt("site").stdout.count("(missing)") == 3


def test_proposals_are_as_private_as_their_pictures(backend):
    save("site/a.md", "![](red.png)")
    Path("site/red.png").chmod(0o600)
    alt("site", "--output=alt.csv")
    assert Path("alt.csv").stat().st_mode & 0o077 == 0


def test_nothing_outside_the_paths_is_opened(backend, tmp_path):
    save("private/a.png", png("green"))
    other = save("private/b.md", "![](../site/red.png)")
    Path("site/link.png").symlink_to(tmp_path / "private/a.png")
    Path("site/link.md").symlink_to(tmp_path / other)
    Path("site/folder").symlink_to(tmp_path / "private")
    links = ["../private/a.png", "%2e%2e/private/a.png", "/../private/a.png", "link.png", "folder/a.png"]
    save("site/a.md", " ".join(f"![]({link})" for link in links))
    result = alt("site", "--write")
    assert (backend.asked, result.stdout.count("outside"), result.stderr.count(": Passed over:")) == (
        [],
        5,
        2,
    )
    alt("private", "--root=site", "--output=alt.csv")
    assert "outside" in alt("site", "--apply=alt.csv").stderr
    assert other.read_text() == "![](../site/red.png)"
    assert "written: 4" in alt("site", "--root=.", "--write").stderr


@pytest.mark.parametrize(
    "saving",
    [
        {"encoding": "utf-8-sig"},
        {"delimiter": ";", "title": "sep=;\r\nOur pictures\r\n;;\r\n"},
        {"delimiter": "\t", "encoding": "utf-16", "quoting": csv.QUOTE_ALL},
    ],
)
def test_corrected_proposals_are_applied_once(backend, saving):
    page = save("site/a.md", "![](red.png) ![](red.png) ![](blue.png) ![](https://a.example/b)")
    alt("site", "--output=alt.csv")
    captions = ["'=é; a", "", "Two\r\nlines", "By hand"]
    save_rows([row | {"caption": one} for row, one in zip(rows(), captions, strict=True)][::-1], **saving)
    for summary in ("written: 3", "already there: 3"):
        result = alt("--apply=alt.csv")
        assert (result.exit_code, summary in result.stderr.lower()) == (0, True)
        assert (
            page.read_text()
            == "![=é; a](red.png) ![](red.png) ![Two lines](blue.png) ![By hand](https://a.example/b)"
        )
    assert "--force" in alt("site", "--output=alt.csv").stderr


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.md", "\n![](red.png)", "now at 2"),
        ("a.md", "![](green.png)", "gone"),
        ("a.md", "![Mine](red.png)", "a person"),
        ("a.md", "![Figure 3](red.png)", "a person"),
        ("red.png", png("green"), "picture has changed"),
    ],
    ids=range(5),
)
def test_a_row_whose_place_has_changed_is_refused(backend, name, content, reason):
    page, other = save("site/a.md", "![](red.png)"), save("site/b.md", "![](blue.png)")
    alt("site", "--output=alt.csv")
    save(f"site/{name}", content)
    before, result = page.read_text(), alt("site", "--apply=alt.csv")
    assert (result.exit_code, reason in result.stderr, page.read_text()) == (1, True, before)
    assert other.read_text() == "![A blue flag.](blue.png)"


@pytest.mark.parametrize(
    ("change", "encoding", "cause"),
    [
        ({"caption": "é"}, "cp1252", "CSV UTF-8"),
        ({"caption": "#NAME?"}, "utf-8", "formula"),
        ({"document": "a\0.md"}, "utf-8", "null"),
        ({"id": ""}, "utf-8", ":2"),
    ],
)
def test_a_spoilt_file_changes_nothing(backend, change, encoding, cause):
    page = save("site/a.md", "![](red.png)")
    alt("site", "--output=alt.csv")
    save_rows([rows()[0] | change], encoding)
    result = alt("site", "--apply=alt.csv")
    assert (result.exit_code, cause in result.stderr, page.read_text()) == (2, True, "![](red.png)")


def test_bad_files_do_not_stop_the_run_and_a_stopped_run_keeps_its_captions(backend):
    save("site/a.docx", "no archive")
    save("site/b.md", "![](green.png)").chmod(0o444)
    page = save("site/c.md", "![](b.md) ![](data:;base64,a) ![](red.png) ![](black.png)")
    result = alt("site", "--write")
    assert result.exit_code == 2
    assert all(
        cause in result.output for cause in ("zip", "read-only", "no picture", "cannot be read", "away")
    )
    assert page.read_text().count("flag") == 1


@pytest.mark.parametrize("remote", [False, True])
def test_every_format_with_a_toy_model(remote):
    save("site/a.docx", samples.word())
    save("site/a.pptx", samples.slides())
    save("site/a.epub", samples.epub())
    save("site/a.ipynb", samples.notebook("![](attachment:a%20b.png)"))
    save("site/a.html", "<html lang=de><img src=red.png>")
    arguments = ("site", "--output=alt.csv", "--max-tokens=6")
    if remote:
        with toy_server() as server:
            result = alt(*arguments, "--url", server.url)
    else:
        result = unicap(lambda settings: toy_engine(toy_pipeline()), "alt", *arguments)
    assert result.exit_code == 0, result.output
    assert ["needs a writer" in row["note"] for row in rows()].count(True) == 1
    assert alt("site", "--apply=alt.csv").stderr == "Written: 9.\n"
    assert alt("site").exit_code == 0
