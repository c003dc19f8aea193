import io
import tarfile

import pytest

from tests.sources.reading import read_clean, write

LAYOUTS = {
    "t.csv": "image,caption\na.jpg,{}\n",
    "t.jsonl": '{{"image": "a.jpg", "text": "{}"}}\n',
    "t.json": '{{"images": [{{"filename": "a.jpg", "sentences": [{{"raw": "{}"}}]}}]}}',
    "t.token.txt": "a.jpg#0\t{}\n",
    "plain.txt": "{}\n",
    "folder/a.txt": "{}",
    "folder/metadata.csv": "file_name,text\na.jpg,{}\n",
    "t.tar": "{}",
}


def saved(photos, name, caption, encoding):
    """The path to give as a source."""
    data = LAYOUTS[name].format(caption).encode(encoding)
    if name == "t.tar":
        with tarfile.open(photos / name, "w") as shard:
            for member, content in (("a.jpg", b"a.jpg"), ("a.txt", data)):
                header = tarfile.TarInfo(member)
                header.size = len(content)
                shard.addfile(header, io.BytesIO(content))
    else:
        write(photos / name, data)
    write(photos / "folder" / "a.jpg", "a.jpg")
    return photos / name.partition("/")[0]


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize(("caption", "encoding"), [("Mały pies", "cp1250"), ("走る犬", "shift_jis")])
def test_every_format_follows_the_encoding_key(photos, name, caption, encoding):
    assert read_clean(saved(photos, name, caption, encoding), encoding=encoding)[0][1] == caption


@pytest.mark.parametrize("name", LAYOUTS)
def test_windows_1252_is_assumed_with_a_warning_that_names_the_key(photos, name):
    with pytest.warns(UnicodeWarning, match="`encoding`"):
        assert read_clean(saved(photos, name, "A café", "cp1252"))[0][1] == "A café"


def test_joined_files_need_not_agree(tmp_path):
    data = b"Plain\n" * 20_000 + "A café\n".encode("utf-8-sig") + "A piñata\n".encode("cp1252")
    with pytest.warns(UnicodeWarning, match="t.txt:20002 is not UTF-8"):
        assert read_clean(write(tmp_path / "t.txt", data))[-2:] == [(None, "A café"), (None, "A piñata")]
