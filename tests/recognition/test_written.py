"""An SVG's own strings mend what the reader made of them."""

import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.images.test_svg import HTML, svg
from tests.servers import toy_server
from tests.toys import picture
from unicap.model.contract.reply import TextLine
from unicap.model.images import written_texts
from unicap.model.perception.text.reader import TextReader
from unicap.model.perception.text.written import as_written

PAGE = 'viewBox="0 0 600 300" font-size="24"'


def lines(*texts):
    return tuple(TextLine(text, (0, 0, 1, 1), 0.9, doubt=0.3) for text in texts)


@pytest.mark.parametrize(
    ("read", "written", "expected"),
    [
        (["lopt", "Chin①"], ["/opt", "China"], ["/opt", "China"]),
        (["wc -1 *.pdb"], ["wc -l *.pdb"], ["wc -l *.pdb"]),
        (["Cats", "Cars"], ["Cars"], ["Cats", "Cars"]),
        (["Brazi0", "Brazi0"], ["Brazil"], ["Brazil", "Brazi0"]),
        (["Hello world"], ["Helloworld"], ["Hello world"]),
        (["Summer sale 2024"], ["Summer sale 2023"], ["Summer sale 2024"]),
        (["Meet in room 12A"], ["Meet in room 13B"], ["Meet in room 12A"]),
        (["It weighs 15 kg"], ["It weighs 15.5 kg"], ["It weighs 15 kg"]),
        (["Only 15 left"], ["Only 150 left"], ["Only 15 left"]),
        (["The great summer sale"], ["The great winter sale"], ["The great summer sale"]),
        (["Signed by"], ["Signed by Ann Lee"], ["Signed by"]),
    ],
)
def test_only_a_misreading_is_mended(read, written, expected):
    assert [line.text for line in as_written(lines(*read), written)] == expected


@given(*[st.lists(st.text("ab1 ", min_size=1, max_size=8), max_size=6)] * 2)
def test_a_line_stays_as_it_was_read_or_is_surely_one_of_the_strings(read, written):
    for before, after in zip(lines(*read), as_written(lines(*read), written), strict=True):
        assert after == before or (after.text in written and (after.confidence, after.doubt) == (1, 0))


@given(*[st.from_regex(r"[1-9][0-9AB.,]{0,3}", fullmatch=True)] * 2)
def test_no_string_gives_a_line_other_digits_in_the_place_of_its_own(read, written):
    (line,) = as_written(lines(f"The price is {read}"), [f"The price is {written}"])
    assert list(filter(str.isdigit, line.text)) == list(filter(str.isdigit, read))


@pytest.mark.parametrize(
    "save", [bytes, gzip.compress, lambda data: data.decode().encode("utf-16"), b"\xef\xbb\xbf".__add__]
)
def test_every_way_to_write_a_line_gives_its_string(save):
    drawing = svg(
        '<text>\n  Zoë <tspan font-weight="bold">&amp;</tspan> Co<title>A tip</title></text>'
        '<text><tspan x="0" y="9">One</tspan><tspan x="0" dy="1em">Two</tspan></text>'
        f'<foreignObject width="99" height="99">{HTML.format("Three<br/>Four")}</foreignObject>'
    )
    assert written_texts(save(drawing)) == ["Zoë & Co", "One", "Two", "Three", "Four"]
    assert written_texts(picture()) == []


@pytest.mark.parametrize(
    "notice", ["Text is not SVG - cannot display", "Viewer does not support full SVG 1.1"]
)
def test_the_real_reader_gives_what_can_be_seen_as_it_is_written(notice):
    seen = ["/opt", "Il1egal cac0ca", "wc -l *.pdb"]
    drawing = svg(
        "".join(f'<text x="40" y="{60 + 60 * row}">{text}</text>' for row, text in enumerate(seen))
        + '<text x="300" y="60" opacity="0">A hidden remark</text>'
        + f'<switch><a><text x="40" y="280">{notice}</text></a></switch>',
        PAGE,
    )
    assert [(line.text, line.confidence) for line in TextReader().read_file(drawing)] == [
        (t, 1) for t in seen
    ]


def test_the_service_mends_its_reading():
    with toy_server(read=lambda _: lines("lopt")) as running:
        drawing = svg('<text x="40" y="60">/opt</text>', PAGE)
        reply = running.http.post("/caption?read_text=always", content=drawing).json()
    assert [line["text"] for line in reply["text"]] == ["/opt"]
