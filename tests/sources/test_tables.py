import csv
import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.sources.reading import read, read_clean, write
from unicap.model.contract.errors import DataError

CLEAN = 'image,caption\na.jpg,"A café, at night."\nb.jpg,A dog.\na.jpg,Two chairs.\n'
EXPECTED = [("a.jpg", "A café, at night.", "Two chairs."), ("b.jpg", "A dog.")]
SAVED_AS = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "gzip": gzip.compress(CLEAN.encode()),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": "sep=;\nimage;caption\na.jpg;A café, at night.\nb.jpg;A dog.\na.jpg;Two chairs.\n",
    "header case": CLEAN.replace("image,caption", "File Name, CAPTION "),
    "blank rows": CLEAN.replace("\n", "\n\n,\n"),
    "title": "Captions\nFrom,https://example.com\n\n" + CLEAN,
    "no header": CLEAN.partition("\n")[2],
    "title and no header": "Captions\n" + CLEAN.partition("\n")[2],
    "header twice": CLEAN.replace("b.jpg", "image,caption\nb.jpg"),
    "trailing commas": CLEAN.replace("\n", ",,\n"),
    "line break in a cell": CLEAN.replace(", at", ",\nat"),
    "separate accents": CLEAN.replace("é", "e\u0301"),
    "windows paths": CLEAN.replace("a.jpg", r"C:\Users\Ana\A.JPG", 1).replace("b.jpg", r".\b.jpg"),
    "no suffixes": CLEAN.replace(".jpg", ""),
    "foreign image header": CLEAN.replace("image", "Bild"),
    "flickr30k": "image_name| comment_number| comment\na.jpg| 0| A café, at night.\na.jpg| 1| Two chairs.\n"
    "b.jpg| 0| A dog.\n",
    "numbered captions": 'image,caption_1,caption_2\na.jpg,"A café, at night.",Two chairs.\nb.jpg,A dog.,\n',
    "pandas lists": ",image,captions\n0,a.jpg,\"['A café, at night.', 'Two chairs.']\"\n1,b.jpg,['A dog.']\n",
}


@pytest.mark.parametrize("name", ["captions.csv", "captions.txt"])
@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(photos, name, content):
    assert read_clean(write(photos / name, content)) == EXPECTED


def test_bad_rows_are_skipped_with_their_lines(photos):
    rows = "image,caption\na.jpg,\ngone.jpg,A cat.\nb.jpg,Red, white\n,A cow.\nb.jpg,N/A\nc.png,A hen.\n"
    samples, skipped = read(write(photos / "t.csv", rows))
    assert samples == [("c.png", "A hen.")]
    assert dict(skipped) == {
        "t.csv:2": "the caption is empty",
        "t.csv:3": f"the image gone.jpg is not in {photos}",
        "t.csv:4": "the row has more cells than the header; put quotes around text with ','",
        "t.csv:5": "the row names no image",
        "t.csv:6": "the caption is empty",
    }


def test_stray_quotes_do_not_swallow_rows(photos):
    rows = 'image\tcaption\na.jpg\t"Open sign\nb.jpg\tA pipe of 5"\nc.png\t"Stop" on a wall\n'
    assert read_clean(write(photos / "t.tsv", rows)) == [
        ("a.jpg", '"Open sign'),
        ("b.jpg", 'A pipe of 5"'),
        ("c.png", '"Stop" on a wall'),
    ]


def test_one_column_is_text_alone_and_keeps_its_commas(tmp_path):
    file = write(tmp_path / "t.csv", 'caption\na poster, text, logo\n"red, white"\n')
    assert read_clean(file) == [(None, "a poster, text, logo"), (None, "red, white")]


def test_columns_can_be_chosen_by_name_or_number(photos):
    named = write(photos / "n.csv", "Vorher;Nachher;Satz\na.jpg;b.jpg;A dog.\n")
    assert read_clean(named, image_column="nachher", caption_column="satz") == [("b.jpg", "A dog.")]
    bare = write(photos / "b.csv", "a.jpg,Ana,A dog.\n")
    assert read_clean(bare, caption_column="3") == [("a.jpg", "A dog.")]


def test_where_and_split_choose_rows(photos):
    rows = "image,text,Style,split\na.jpg,One,Funny,train\nb.jpg,Two,dry,train\nc.png,Three,funny,test\n"
    file = write(photos / "t.csv", rows)
    assert read_clean(file, where={"style": "funny"}, split="train") == [("a.jpg", "One")]
    assert read_clean(file, split=["test"], image_column="") == [(None, "Three")]
    with pytest.raises(DataError, match="at once"):
        read(file, where={"style": "dry"}, split="test")
    with pytest.raises(DataError, match=r"split = trian.*test, train"):
        read(file, split=["test", "trian"])


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        ("image,Satz\na.jpg,A dog.\n", {}, "Set `caption_column` to one of: image, Satz"),
        ("image,text,sentence\na.jpg,A,B\n", {}, "more than one caption column: text, sentence"),
        ("left,right,text\na.jpg,b.jpg,A\n", {}, "more than one image column: left, right"),
        ("image,text,Text\na.jpg,A,B\n", {}, "two columns named text"),
        ("a.jpg,Ana,A dog.\n", {}, "has no header"),
        ("A dog.\thttps://example.com/1\n", {}, "img2dataset"),
        ("image,text\ngone.jpg,A\n", {}, "such as gone.jpg.*Set `images`"),
        (CLEAN, {"where": {"style": "dry"}}, "no column style, which `where` needs"),
        (CLEAN, {"split": "train"}, "no column split"),
        (CLEAN, {"images": "no such folder"}, "is not a folder"),
        (CLEAN, {"format": "folder"}, "is a file"),
        (CLEAN, {"format": "jsonl"}, "does not start with any usable row"),
        ("image,caption\n", {}, "holds no captions"),
        (",,\n", {}, "holds no captions"),
        (b"", {}, "holds no captions"),
        (b"PK\x03\x04", {}, "Save it as CSV"),
        (gzip.compress(CLEAN.encode())[:-12], {}, "cut-off gzip"),
        (CLEAN, {"encoding": "polish"}, "unknown encoding: polish. Correct `encoding`"),
        (b"\xff\xd8\xff\xe0", {}, "not a text file"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_file_that_cannot_be_understood_says_why(photos, content, settings, message):
    with pytest.raises(DataError, match=message):
        read(write(photos / "t.csv", content), **settings)


@given(
    rows=st.lists(
        st.tuples(st.sampled_from(["a.jpg", "b.jpg", "c.png"]), st.text("abé ,;|\t\n\"'", max_size=12)),
        min_size=1,
        max_size=8,
    ),
    delimiter=st.sampled_from("\t,;|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_whatever_a_csv_writer_saves_is_read_back(tmp_path_factory, rows, delimiter, quoting, encoding):
    folder = tmp_path_factory.mktemp("table")
    rows = [(name, f"A {text}") for name, text in rows]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([("image", "caption"), *rows])
    expected = {}
    for name, caption in rows:
        write(folder / name, name)
        expected.setdefault(name, [name]).append(" ".join(caption.split()))
    file = write(folder / "t.csv", text.getvalue().encode(encoding))
    assert read_clean(file, encoding=encoding if encoding == "utf-16" else None) == [
        tuple(sample) for sample in expected.values()
    ]
