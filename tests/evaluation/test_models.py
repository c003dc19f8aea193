"""The paths that run a network: a bundle, CLIP-S and the entity tagger."""

import json

import numpy as np
import pytest
import torch

from tests.evaluation.benchmark import COLOURS, write_captions
from unicap.model.bundle.dictionary import Dictionary
from unicap.model.bundle.folder import Bundle, Manifest, save_bundle
from unicap.model.contract.errors import DataError, OptionError
from unicap.model.encoders.features import ImageFeatures
from unicap.model.encoders.spec import SIGLIP_SPEC
from unicap.model.network import Architecture, Captioner
from unicap.model.text.tokenizer import Tokenizer
from unicap.train.evaluation.metrics import clip_score
from unicap.train.evaluation.metrics.entities import TAGGER
from unicap.train.sources.decoding import read_json


class ColourEncoder:
    """An image's vector is its colour."""

    runtime = "colours"

    def encode(self, pixels):
        vector = torch.nn.functional.normalize(torch.from_numpy(pixels[:, 0, 0]).float())
        return ImageFeatures(vector[:, None].repeat(1, 4, 1), vector)


@pytest.fixture(scope="module")
def saved_bundle(tmp_path_factory):
    torch.manual_seed(0)
    manifest = Manifest(
        name="random",
        architecture=Architecture(width=16, heads=2, decoder_layers=1, encoder_layers=1, max_length=28),
        styles=("plain", "web"),
        clip=SIGLIP_SPEC.model_copy(update={"grid_side": 2, "grid_width": 3, "vector_width": 3}),
    )
    tokenizer = Tokenizer().trimmed(COLOURS.values(), 600)
    network = Captioner(manifest.architecture, manifest.sizes(len(tokenizer)))
    dictionary = Dictionary(tuple(COLOURS), np.eye(3, dtype=np.float32), np.zeros(3, np.float32))
    folder = tmp_path_factory.mktemp("bundle")
    save_bundle(Bundle(manifest, network, tokenizer, dictionary), folder)
    return folder


@pytest.fixture
def bundle(saved_bundle, monkeypatch):
    monkeypatch.setattr("unicap.model.encoders.local.local_encoder", lambda *_: ColourEncoder())
    return saved_bundle


def test_a_bundles_saved_captions_score_as_it_did(score, references, bundle, tmp_path, monkeypatch):
    common = ("--references", references, "--metrics", "cider,diversity", "--device", "cpu")
    saved = tmp_path / "out" / "captions.json.gz"
    scores = score(*common, "--model", bundle, "--save-captions", saved)
    assert [entry["image_id"] for entry in read_json(saved)] == [0, 1, 2]
    assert scores["vocabulary"] > 0
    assert score(*common, "--captions", saved) == scores
    monkeypatch.setattr("unicap.train.evaluation.settings.STARTER", bundle)
    assert score(*common) == scores


def test_missing_and_damaged_images_are_skipped_and_listed(run, references, bundle, tmp_path):
    (tmp_path / "val" / "red.png").unlink()
    (tmp_path / "val" / "blue.png").write_text("not a picture")
    result = run("--references", references, "--model", bundle, "--metrics", "diversity", "--json")
    assert json.loads(result.stdout)["skipped"] == 2
    assert "red.png: It is not in" in result.stderr
    assert "blue.png: " in result.stderr


def test_an_unknown_style_and_a_wrong_folder_are_refused(run, references, bundle):
    with pytest.raises(OptionError, match="plain, web"):
        run("--references", references, "--model", bundle, "--style", "poem")
    with pytest.raises(DataError, match="Set --images"):
        run("--references", references, "--model", bundle, "--images", bundle)


class ColourWords:
    def __init__(self, *_):
        self.vectors = {"red": [1, 0, 0], "green": [0, 1, 0], "blue": [0, 0, 1], "olive": [0.8, 0.6, 0]}
        self.vectors["yellow"] = [0.6, 0, -0.8]

    def encode(self, texts):
        return np.array(
            [next(v for word, v in self.vectors.items() if word in text.lower()) for text in texts]
        )


def test_clip_scores_follow_their_formulas_and_name_the_backbone(score, references, tmp_path, monkeypatch):
    monkeypatch.setattr(clip_score, "local_encoder", lambda *_: ColourEncoder())
    monkeypatch.setattr(clip_score, "local_text_encoder", ColourWords)
    captions = write_captions(tmp_path / "c.json", "red", "olive", "yellow")  # cosines 1, 0.6 and -0.8
    flags = ("--references", references, "--captions", captions, "--metrics", "clip")
    scores = score(*flags)
    assert scores["clip_s"] == pytest.approx(100 * (7 + 4.2 + 0) / 3)
    assert scores["refclip_s"] == pytest.approx(100 * (2 * 7 / 8 + 2 * 4.2 * 0.6 / 4.8 + 0) / 3)
    assert scores["measured_with"]["clip_s"] == f"7.0 x cosine x 100; {SIGLIP_SPEC.name}; colours"
    (tmp_path / "val" / "red.png").unlink()
    assert "needs the image red.png" in score(*flags)["left_out"]["clip"]


def test_a_tagger_that_cannot_be_loaded_is_named(run, references, perfect, tmp_path):
    with pytest.raises(OptionError, match="set --entity-model"):
        run(
            "--references",
            references,
            "--captions",
            perfect,
            "--metrics=entities",
            "--entity-model",
            tmp_path,
        )


def test_the_tagger_counts_distinct_names_in_any_case(score, references, tmp_path):
    texts = ("two tesla cars parked in london.", "A bridge in London", "A giraffe eats a pizza")
    scores = score(
        *("--references", references, "--captions", write_captions(tmp_path / "c.json", *texts)),
        *("--metrics", "entities", "--entity-model", TAGGER),
    )
    assert scores["named_entities"] == 2
