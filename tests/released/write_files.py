"""Wrote the folder e81b142. It runs only on that commit's code, from the root of a checkout of it:

PYTHONPATH=. python PATH/TO/write_files.py /tmp/unicap-released
"""

import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from behaviour import behaviour

from tests.library.running import caption, numbered
from tests.servers import toy_server
from tests.toys import toy_bundle
from tests.train.conftest import drawing, history, train
from unicap.model.bundle.folder import load_bundle, save_bundle

RECIPE = """name = "shapes"
vocabulary_size = 530
encoder.cache = "features.sqlite"
dictionary.lists = ["words.txt"]
sources = [{ path = "shapes" }]
validation = { path = "shapes" }
scst = { sources = ["shapes"], steps = 1, batch_size = 2, beam_size = 2 }

[model]
width = 8
heads = 2
decoder_layers = 1
encoder_layers = 1
memory_slots = 2
dropout = 0.0
feature_dropout = 0.0
max_length = 30
grid_side = 1
tie_embeddings = true

[training]
steps = 3
batch_size = 2
schedule = "constant"
learning_rate = 0.05
warmup_steps = 0
"""


def main(root):
    root.mkdir()
    shutil.copy("service/rpc/unicap.proto", root)
    os.chdir(root)
    save_bundle(toy_bundle(width=16, decoder_layers=1), root / "bundle")
    expected = behaviour(load_bundle(root / "bundle"))

    folder = root / "training"
    (folder / "shapes").mkdir(parents=True)
    for colour, shape in (("red", "circle"), ("blue", "square"), ("green", "circle")):
        (folder / "shapes" / f"{colour}.png").write_bytes(drawing(colour, shape))
        (folder / "shapes" / f"{colour}.txt").write_text(f"A {colour} {shape}.")
    (folder / "words.txt").write_text("red\nblue\ncircle\n")
    (folder / "recipe.toml").write_text(RECIPE.replace("steps = 3", "steps = 6"))
    expected["losses"] = [step["loss"] for step in history(train(folder / "recipe.toml"))]
    shutil.rmtree(folder / "bundle.run")
    (folder / "recipe.toml").write_text(RECIPE)
    shutil.rmtree(train(folder / "recipe.toml"))
    for curves in folder.rglob("events.*"):
        curves.unlink()
    with closing(sqlite3.connect(folder / "features.sqlite")) as cache:
        (vector,) = cache.execute("SELECT vector FROM texts WHERE text = 'red'").fetchone()
        expected["red"] = vector[:8].hex()

    for path in numbered(3, "library/photos"):
        os.utime(path, (1_700_000_000, 1_700_000_000))
    os.chdir("library")
    with toy_server() as server:
        caption("photos", "--url", server.url, "--output", "out.jsonl")
    (root / "expected.json").write_text(json.dumps(expected, indent=2) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
