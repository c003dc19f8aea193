"""Real weights behind a real server, which is too slow for every run. For example:

transformers serve HuggingFaceTB/SmolVLM2-500M-Video-Instruct --port 8080
UNICAP_TEST_WRITER="http://127.0.0.1:8080/v1 HuggingFaceTB/SmolVLM2-500M-Video-Instruct" pytest THIS_FILE
"""

import os

import pytest

import unicap
from tests.recognition.drawings import bar_chart, png
from unicap.train.evaluation.references import read_references

WRITER = os.environ.get("UNICAP_TEST_WRITER", "").split()
# Not collected without a server.
__test__ = bool(WRITER)


@pytest.fixture(scope="module")
def captioner():
    url, model = WRITER
    with unicap.Captioner(threads=1, writer_url=url, writer_model=model, writer_timeout=600) as captioner:
        yield captioner


def test_it_sees_the_photo(captioner, shared_data):
    item = read_references(shared_data / "coco" / "val.json")[0]
    photo = shared_data / "coco" / "val" / item.file_name
    reply = captioner.caption(photo, writer="always")
    assert (reply.written_by, reply.writer_outcome) == ("writer", "kept")
    own, unrelated = captioner.score(photo, [reply.caption, "A bar chart of sales."])
    assert own > unrelated + 0.2


def test_it_says_what_a_chart_is_about(captioner):
    reply = captioner.caption(png(bar_chart()), writer="always")
    assert reply.writer_outcome in ("kept", "rejected")
    assert "sales" in reply.caption.lower()
