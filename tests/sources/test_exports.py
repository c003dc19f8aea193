"""What the page and `unicap caption` write, put in the photos' folder. tests/page reads real downloads."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.sources.reading import json_lines, read, read_clean, write
from unicap.model.contract.errors import DataError
from unicap.model.contract.reply import CaptionReply
from unicap.service.bulk.formats import layout_of
from unicap.service.bulk.job import Format

PAGE_CSV = '\ufefffile_name,caption,style,edited\r\n"a.jpg","One","s","false"\r\n"b.jpg","Two","s","true"\r\n'
PAGE_JSONL = json_lines(
    {"file_name": "b.jpg", "caption": "Two", "edited": True},
    {"file_name": "a.jpg", "caption": "One", "edited": False},
)
EXPECTED = [("a.jpg", "One"), ("b.jpg", "Two")]


@pytest.mark.parametrize(
    "files",
    [
        {"captions.csv": PAGE_CSV},
        {"moved.csv": "Edited,Caption,File Name\nfalse,One,a.jpg\ntrue,Two,b.jpg\n"},
        {"captions (1).jsonl": PAGE_JSONL},
        {"Mine.CSV": PAGE_CSV.replace(",", ";").replace("true", "TRUE"), "exif.csv": "path,iso\na.jpg,100\n"},
        {"captions.csv": PAGE_CSV, "captions.jsonl": PAGE_JSONL, "a.txt": "One", "b.txt": "Two"},
        {"captions.csv": PAGE_CSV + '"b.jpg","The model\'s","other","false"\r\n'},
    ],
)
def test_a_folder_is_read_by_the_download_in_it(photos, files):
    for name, content in files.items():
        write(photos / name, content)
    assert sorted(read_clean(photos)) == EXPECTED


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("captions (1).csv", PAGE_CSV.replace("Two", "Newer")),
        ("b.txt", "Older"),
        ("metadata.csv", "file_name,text\nb.jpg,Older\n"),
    ],
)
def test_captions_that_differ_from_a_download_are_not_chosen_unasked(photos, name, content):
    write(photos / name, content)
    file = write(photos / "captions.csv", PAGE_CSV)
    with pytest.raises(DataError, match=r"captions\.csv.*their captions differ"):
        read(photos)
    assert read_clean(file) == EXPECTED


def test_names_that_begin_with_the_folders_own_are_found_from_inside_it(photos, monkeypatch):
    write(photos / "captions.csv", PAGE_CSV.replace('\n"', f'\n"{photos.name}/'))
    monkeypatch.chdir(photos)
    assert read_clean(Path()) == EXPECTED


@pytest.mark.parametrize("kind", [Format.CSV, Format.JSONL])
@given(start=st.sampled_from(["", "=", "+", "-", "@", "\uff1d", "'"]), rest=st.text("a1 ,'=", max_size=4))
def test_the_output_of_unicap_caption_reads_back_without_its_guard(tmp_path_factory, kind, start, rest):
    folder, layout = tmp_path_factory.mktemp("album"), layout_of(kind)
    name, caption = f"{start}x{rest}.jpg", " ".join(f"{start}5 degrees{rest}".split())
    reply = CaptionReply(caption=caption, style="s", confidence=1, keywords=(), alternatives=(), model="m")
    write(folder / name, name)
    write(folder / f"out.{kind.value}", layout.header + layout.row(SimpleNamespace(path=Path(name)), reply))
    assert read_clean(folder) == [(name, caption)]
