"""What `unicap caption` tells the model of each file."""

import os
from pathlib import Path

import pytest
from PIL import Image

from tests.library.running import library
from unicap.model.inference import Inference

XMP = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/">
<dc:title><rdf:Alt><rdf:li xml:lang="x-default">Pickled cauliflower</rdf:li></rdf:Alt></dc:title>
<dc:subject><rdf:Bag><rdf:li>jar</rdf:li></rdf:Bag></dc:subject></rdf:Description></rdf:RDF></x:xmpmeta>"""


@pytest.fixture
def told(monkeypatch):
    contexts, see = [], Inference.see

    def noting(self, pixels, options):
        contexts.extend(one.context for one in options)
        return see(self, pixels, options)

    monkeypatch.setattr(Inference, "see", noting)
    return contexts


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], "lacto_2\nPickled cauliflower\njar"),
        (["--context-from=folder,name"], "lacto_2\nrecipes"),
        (["--context-from=metadata", "--context=A food blog"], "A food blog\nPickled cauliflower\njar"),
        (["--context-from=none"], None),
    ],
)
def test_the_context_is_what_the_file_says_of_itself(caption, told, flags, expected):
    Path("recipes").mkdir()
    Image.new("RGB", (16, 16)).save("recipes/lacto_2.jpg", xmp=XMP)
    assert caption("recipes", *flags).exit_code == 0
    assert told == [expected]


def test_a_name_that_is_not_utf_8_and_a_long_context_are_still_sent(caption, server):
    library(os.fsdecode(b"caf\xe9.png"))
    assert caption("photos", "--url", server.url, "--context", "\u00e9" * 2000).exit_code == 0
    assert caption("photos", "--url", server.url).exit_code == 0


def test_another_source_of_context_is_another_job(caption):
    library("a.png")
    assert caption("photos", "-o", "out.csv").exit_code == 0
    assert (
        "another model, format or wording" in caption("photos", "-o", "out.csv", "--context-from=none").stderr
    )
    assert "name, folder and metadata" in caption("photos", "--context-from=none,name").stderr
