import json

import numpy as np
import torch

from unicap.model.bundle.dictionary import Dictionary
from unicap.model.contract.things import Things
from unicap.model.encoders.features import ImageFeatures
from unicap.train.evaluation.metrics.objects import ObjectNames
from unicap.train.recognition.head import train_head
from unicap.train.recognition.photos import Photo, named_sources, read_photos

RECIPE = """
name = "x"
training.steps = 1
sources = [
    { path = "taught.csv" },
    { path = "listed.csv", images_of = ["taught.csv"], objects = "objects.json" },
    { path = "jokes.csv", style = "humorous" },
]
"""


def test_a_recipes_photos_gather_their_plain_captions_and_only_their_own_sources_objects(tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.png").write_text(name)
    for name, rows in (
        ("taught", "a.png,A dog.\nb.png,A lamp."),
        ("listed", "a.png,A dog and a cat.\nc.png,A cow."),
        ("jokes", "a.png,A dog who thinks it is a cow."),
    ):
        (tmp_path / f"{name}.csv").write_text(f"image,caption\n{rows}\n")
    (tmp_path / "objects.json").write_text(json.dumps({"a.png": ["bed"], "b.png": ["cow"], "c.png": []}))
    (tmp_path / "recipe.toml").write_text(RECIPE)
    sources = list(named_sources([tmp_path / "recipe.toml"], tmp_path / "objects.json"))
    photos = read_photos(sources, ObjectNames(["dog", "cat", "cow", "bed"]), lambda _: True)
    assert list(photos.values()) == [
        Photo(("A dog.", "A dog and a cat."), {"dog", "cat", "bed"}),
        Photo(("A lamp.",), None),
    ]


def test_a_photo_with_no_list_of_objects_teaches_words_and_denies_no_object():
    torch.manual_seed(0)
    things = Things(objects=("dog",), words=("lamp",), object_of={"dog": "dog"}, word_of={"lamp": "lamp"})
    photos = (
        [Photo(("A dog.",), {"dog"})] * 19 + [Photo(("A wall.",), set())] + [Photo(("A lamp.",), None)] * 80
    )
    features = ImageFeatures(torch.randn(100, 4, 8), torch.randn(100, 8))
    dictionary = Dictionary(
        ("red", "blue"), np.eye(2, 8, dtype=np.float32), np.zeros(8, np.float32), "{}", None
    )
    logits, _ = train_head(things, photos, features, dictionary)(features.grid, features.vector)
    assert (logits[20:].sigmoid().mean(dim=0) > 0.7).all()
