import io
import re
import tarfile

import pytest

from tests.sources.reading import read, read_clean, write
from unicap.model.contract.errors import DataError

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
@pytest.mark.parametrize(
    ("caption", "encoding"),
    [("Mały pies", "cp1250"), ("走る犬", "shift_jis"), ("A café", "utf-16"), ("A café", "utf-32")],
)
def test_every_format_follows_the_encoding_key(photos, name, caption, encoding):
    assert read_clean(saved(photos, name, caption, encoding), encoding=encoding)[0][1] == caption


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize(
    ("caption", "encoding"), [("A café", "cp1252"), ("A dog", "utf-16"), ("A dog", "utf-16-le")]
)
def test_what_is_not_utf8_is_refused_with_the_keys_name(photos, name, caption, encoding):
    path, message = saved(photos, name, caption, encoding), "is not UTF-8.*`encoding`"
    if name == "t.tar":  # Among millions of samples, one bad one does not stop the run.
        samples, [(_, reason)] = read(path)
        assert not samples
        assert re.search(message, reason)
    else:
        with pytest.raises(DataError, match=message):
            read(path)


def test_the_line_at_fault_is_named_and_joined_files_keep_no_mark(tmp_path):
    data = b"Plain\n" * 20_000 + "A café\n".encode("utf-8-sig")
    assert read_clean(write(tmp_path / "t.txt", data))[-1] == (None, "A café")
    with pytest.raises(DataError, match=r"t\.txt:20002 is not UTF-8"):
        read(write(tmp_path / "t.txt", data + "A piñata\n".encode("cp1252")))
