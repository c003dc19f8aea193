import io
import json

import pytest
from PIL import Image, ImageDraw

from unicap.model.encoders.store import ClipStore
from unicap.model.runtime.hardware import Hardware
from unicap.train.recipe import load_recipe
from unicap.train.run import run_recipe

COLOURS = ("red", "green", "blue")
SHAPES = ("circle", "square")

SMALL_RECIPE = """
name = "shapes"
vocabulary_size = 540
[encoder]
cache = "features.sqlite"
[model]
width = 32
heads = 2
decoder_layers = 2
encoder_layers = 1
memory_slots = 2
grid_side = 2
vector_tokens = 1
tie_embeddings = true
copy_keywords = true
[dictionary]
lists = ["words.txt"]
[[sources]]
path = "shapes"
weight = 3
[[sources]]
path = "text.txt"
style = "web-collected"
weight = 1
[training]
steps = 6
batch_size = 10
micro_batch_size = 3
schedule = "constant"
learning_rate = 0.02
warmup_steps = 0
words_from_keywords = true
"""


def drawing(colour, shape):
    image, file = Image.new("RGB", (64, 64), "white"), io.BytesIO()
    draw = ImageDraw.Draw(image)
    (draw.ellipse if shape == "circle" else draw.rectangle)((12, 12, 52, 52), fill=colour)
    image.save(file, "PNG")
    return file.getvalue()


def write_wordnet(folder):
    """A few nouns in WordNet's own format: each word, its lexicographer file and its link."""
    nouns = [
        ("ethnic_slur", "10", ""),
        ("cracker", "13", ";u ethnic_slur"),
        ("baker", "18", ""),
        ("freedom", "26", ""),
    ]
    nouns += [
        ("bird", "05", ""),
        ("toucan", "05", "@ bird"),
        ("owl", "05", "@ bird"),
        ("killer_whale", "05", ""),
    ]
    nouns += [
        ("branch", "20", ""),
        ("shape", "06", ""),
        ("circle", "06", "@ shape"),
        ("square", "06", "@ shape"),
    ]
    offsets = {word: f"{at:08}" for at, (word, _, _) in enumerate(nouns)}
    data = index = "  1 The licence's lines are indented.\n"
    for word, kind, link in nouns:
        links = f"001 {link.split()[0]} {offsets[link.split()[1]]} n 0000" if link else "000"
        data += f"{offsets[word]} {kind} n 01 {word} 0 {links} | a gloss\n"
        index += f"{word} n 1 1 @ 1 0 {offsets[word]}\n"
    (folder / "data.noun").write_text(data)
    (folder / "index.noun").write_text(index)
    return folder


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """Six drawings with captions, and a recipe for them. They go through the real encoder once."""
    folder = tmp_path_factory.mktemp("data")
    (folder / "shapes").mkdir()
    for colour in COLOURS:
        for shape in SHAPES:
            (folder / "shapes" / f"{colour}-{shape}.png").write_bytes(drawing(colour, shape))
            (folder / "shapes" / f"{colour}-{shape}.txt").write_text(f"A {colour} {shape} on white paper.")
    (folder / "shapes" / "broken.png").write_bytes(b"not a picture")
    (folder / "shapes" / "broken.txt").write_text("Nothing.")
    (folder / "text.txt").write_text("".join(f"stock photo of {c} {s}\n" for c in COLOURS for s in SHAPES))
    (folder / "words.txt").write_text("\n".join(COLOURS + SHAPES))
    (folder / "small.toml").write_text(SMALL_RECIPE)
    return folder


def write_recipe(folder, extends, text=""):
    folder.mkdir(exist_ok=True)
    (folder / "recipe.toml").write_text(f"extends = {json.dumps(str(extends))}\n{text}")
    return folder / "recipe.toml"


def train(recipe):
    """In this process, to `bundle` and `bundle.run` beside the recipe."""
    out = recipe.with_name("bundle")
    run_recipe(load_recipe(recipe), out, out.with_suffix(".run"), ClipStore(), Hardware.choose("cpu"))
    return out


def history(bundle, stage="cross-entropy"):
    text = (bundle.with_suffix(".run") / stage / "history.jsonl").read_text()
    return [json.loads(line) for line in text.splitlines()]


@pytest.fixture(scope="session")
def trained(data, tmp_path_factory):
    text = '[validation]\npath = "../{}/shapes"\n[training]\nsteps = 120\nvalidate_every = 40\n'
    text += 'optimizer = "adamw"\nlearning_rate = 0.01'
    return train(
        write_recipe(tmp_path_factory.mktemp("trained"), data / "small.toml", text.format(data.name))
    )
