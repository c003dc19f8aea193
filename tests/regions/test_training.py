import io
import json
from types import SimpleNamespace

import pytest
from PIL import Image

from tests.train.conftest import train
from unicap.model.bundle.folder import load_bundle
from unicap.model.contract.boxes import WHOLE
from unicap.model.contract.errors import DataError
from unicap.model.contract.options import Options
from unicap.model.encoders.local import local_encoder
from unicap.model.encoders.store import ClipStore
from unicap.model.images import Preprocessing, decode_image
from unicap.model.regions.describer import Describer
from unicap.model.runtime.hardware import Hardware
from unicap.train.regions.chunks import Chunked, chunked, plain, well_boxed
from unicap.train.regions.task import Regions
from unicap.train.sources import Sample, Skipped, Source, read_source

LEFT, RIGHT = (0.0, 0.0, 0.5, 1.0), (0.5, 0.0, 1.0, 1.0)
RECIPE = """
name = "flags"
vocabulary_size = 530
encoder.cache = "features.sqlite"
sources = [{ path = "flags.jsonl", format = "entities" }]
validation = { path = "flags.jsonl", format = "entities" }
[training]
steps = 150
batch_size = 6
optimizer = "adamw"
schedule = "linear"
learning_rate = 0.01
warmup_steps = 5
[model]
regions = 3
width = 32
heads = 2
decoder_layers = 1
encoder_layers = 0
dropout = 0.0
keywords = 0
grid_side = 1
vector_tokens = 1
"""


def flag(left, right):
    image, file = Image.new("RGB", (64, 32), left), io.BytesIO()
    image.paste(right, (32, 0, 64, 32))
    image.save(file, "PNG")
    return file.getvalue()


def entities(name, sentences):
    boxes = {"1": [[0, 0, 32, 20], [4, 10, 30, 32]], "2": [[32, 0, 70, 32]]}
    return (
        json.dumps({"image": name, "width": 64, "height": 32, "boxes": boxes, "sentences": sentences}) + "\n"
    )


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        (
            "[0,0,.5,1 A man] by [0.5,0,1,1 a dog] now .",
            Chunked((LEFT, RIGHT), ("A man", " by a dog", " now")),
        ),
        ("[0.5,0,0.5,1 A line] by [0,0,0.5,1 a man]", Chunked((LEFT,), ("A line by a man", ""))),
        ("[0,0,.5,1 a] [0,0,.5,1 b] [0,0,.5,1 c]", Chunked((LEFT, LEFT), ("a", " b", " c"))),
        ("A red bus driving [sic] by.", Chunked((WHOLE,), ("A red bus", "driving [sic] by"))),
    ],
)
def test_a_caption_is_cut_after_each_phrase_that_has_a_box(caption, expected):
    assert chunked(caption, 2) == expected


@pytest.mark.parametrize("box", ["10,20,200,300", "0,0,1", "0 0 1 1", "-0.1,0,1,1", "0;0;1;1", " 0,0,1,1"])
def test_an_unreadable_box_is_skipped_and_not_learnt_as_words(box):
    good = Sample("good", ("[0, 0, 0.5, 1 A man] in [2] hats",), b"")
    kept, skipped = well_boxed([good, Sample("bad", (f"[{box} A man]",), b"")])
    assert chunked(kept.captions[0], 2).boxes == (LEFT,)
    assert "fractions" in skipped.reason


def test_an_encoder_that_crops_is_refused():
    spec = SimpleNamespace(label="cropper", preprocessing=Preprocessing(8, "crop", "bicubic"))
    with pytest.raises(DataError, match="cropper sees only the middle"):
        Regions().prepare(SimpleNamespace(spec=spec))


def test_entities_become_boxes_at_their_first_mention(tmp_path):
    (tmp_path / "a.png").write_bytes(flag("red", "blue"))
    sentence = "[/EN#1/people Two men] in [/EN#9/scene a park] wash [/EN#1/people themselves]"
    (tmp_path / "e.jsonl").write_text('{"image": "a.png"}\n' + entities("a.png", [sentence]))
    skipped, sample = read_source(Source(path=tmp_path / "e.jsonl", format="entities"))
    assert isinstance(skipped, Skipped)
    assert chunked(sample.captions[0], 8).boxes == (LEFT,)
    assert plain(sample.captions[0]) == "Two men in a park wash themselves"


def test_a_recipe_learns_to_follow_regions_and_to_order_them(tmp_path):
    rows = ""
    for left, right in (("red", "blue"), ("blue", "green"), ("green", "red")):
        (tmp_path / f"{left}.png").write_bytes(flag(left, right))
        sentences = [f"[/EN#1/x {left}] then [/EN#2/x {right}]"] * 2 + [
            f"[/EN#2/x {right}] then [/EN#1/x {left}]"
        ]
        rows += entities(f"{left}.png", sentences)
    (tmp_path / "flags.jsonl").write_text(rows)
    (tmp_path / "recipe.toml").write_text(RECIPE)
    bundle, hardware = load_bundle(train(tmp_path / "recipe.toml")), Hardware.choose("cpu")
    spec = bundle.manifest.clip
    describer = Describer(bundle, local_encoder(spec, ClipStore(), hardware), hardware.device)
    vectors = describer.encode(decode_image(flag("red", "blue"), spec.preprocessing), (LEFT, RIGHT))
    asked = [
        Options(region=(LEFT, RIGHT)),
        Options(region=(RIGHT, LEFT)),
        Options(region=(RIGHT, LEFT), ordered=False),
    ]
    captions = [describer.describe(vectors, options).beams[0].caption for options in asked]
    assert captions == ["Red then blue.", "Blue then red.", "Red then blue."]
    assert bundle.manifest.scores["validation_cider"] > 0
