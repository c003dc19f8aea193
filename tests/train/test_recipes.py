import gzip
import io
import json
import math
import shutil
import tarfile
from pathlib import Path

import pytest
from safetensors import safe_open

import train as train_package
from tests.train.conftest import drawing, history, train, write_recipe
from unicap.model.bundle.folder import REGIONS, STARTER, load_manifest
from unicap.model.contract.errors import DataError
from unicap.model.encoders.spec import SIGLIP
from unicap.model.network import PRESETS
from unicap.model.scoring.metric import SCORER
from unicap.train.recipe import DECODING, ScorerStage, load_recipe

RECIPES = Path(train_package.__file__).with_name("recipes")
MINIMAL = 'name = "x"\n[training]\nsteps = 1\n[[sources]]\npath = "photos"\n'


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    """The paper's eight sources in their real formats, with one drawing each."""
    root, image = tmp_path_factory.mktemp("paper"), drawing("red", "circle")
    for name, folder, splits in (
        ("coco", "coco", ["train", "restval", "val"]),
        ("flickr30k", "flickr30k/images", ["train"]),
    ):
        (root / folder).mkdir(parents=True)
        for split in splits:
            (root / folder / f"{split}.png").write_bytes(image)
        rows = [{"filename": f"{s}.png", "split": s, "sentences": [{"raw": "A red circle."}]} for s in splits]
        (root / name / f"dataset_{name}.json").write_text(json.dumps({"images": rows}))
    for name in ("open-images", "sbu", "wit", "cc3m", "cc12m", "yfcc100m"):
        (root / name).mkdir()
        with tarfile.open(root / name / "00000.tar", "w") as shard:
            for member, content in (("0.png", image), ("0.txt", b"red circle icon")):
                info = tarfile.TarInfo(member)
                info.size = len(content)
                shard.addfile(info, io.BytesIO(content))
    (root / "text").mkdir()
    for name in ("visual_genome", "openwebtext"):
        (root / "text" / f"{name}.txt").write_text("a red circle\n" * 3)
    return root


@pytest.mark.parametrize("path", sorted((RECIPES / "paper").glob("*.toml")), ids=lambda path: path.stem)
def test_each_paper_recipe_runs_a_few_steps(path, stand_in, tmp_path, monkeypatch):
    monkeypatch.setenv("DATA", str(stand_in))
    text = "vocabulary_size = 520\n"
    text += "[training]\nsteps = 2\nbatch_size = 2\n[scst]\nsteps = 1\nbatch_size = 1\nbeam_size = 2\n"
    text += (
        f'[encoder]\nname = "{SIGLIP}"\ncache = "features.sqlite"\n[model]\ngrid_side = 2\nmax_length = 26'
    )
    text += "\ndecoder_layers = 1\nencoder_layers = 1"  # test_network.py counts the presets' whole weights.
    bundle = train(write_recipe(tmp_path, path, text))
    manifest = load_manifest(bundle)
    assert all(math.isfinite(step["loss"]) for step in history(bundle))
    assert "validation_cider" in history(bundle, "scst")[0]
    assert manifest.architecture.width == PRESETS.get(path.stem, PRESETS["tiny"]).width
    assert len(manifest.sources) == (1 if path.stem == "no-web" else 8)
    shutil.rmtree(tmp_path)


def test_open_clip_knows_the_papers_encoder(monkeypatch):
    import open_clip

    monkeypatch.setenv("DATA", "data")
    encoder = load_recipe(RECIPES / "paper" / "base.toml").encoder
    assert (encoder.name, encoder.pretrained) in open_clip.list_pretrained()


@pytest.fixture
def folders(monkeypatch):
    for name in ("DATA", "BULK", "WORDNET", "FIRST"):
        monkeypatch.setenv(name, name.lower())


@pytest.mark.usefixtures("folders")
def test_the_ablations_and_the_scorer_have_valid_recipes():
    ablations = [load_recipe(path) for path in (RECIPES / "ablations").glob("*.toml")]
    assert len({one.model for one in ablations}) == 4
    assert {(one.training.steps, one.scst) for one in ablations} == {(1100, None)}
    with safe_open(SCORER, "numpy") as file:
        settings = json.loads(file.metadata()["unicap"])["about"]["settings"]
    assert ScorerStage(**settings) == load_recipe(RECIPES / "scorer.toml").scorer


@pytest.mark.usefixtures("folders")
def test_the_labels_that_ship_are_all_read_by_a_recipe_and_say_who_wrote_them():
    files = set((RECIPES / "labels").iterdir())
    assert files <= {source.path for source in load_recipe(RECIPES / "starter-taught.toml").sources}
    for file in files:
        rows = map(json.loads, gzip.decompress(file.read_bytes()).splitlines())
        assert {row["origin"] for row in rows} == {"model-labelled"}


@pytest.mark.usefixtures("folders")
@pytest.mark.parametrize("bundle", [STARTER, REGIONS], ids=lambda path: path.name)
def test_a_shipped_bundle_is_what_its_recipe_describes(bundle):
    recipe, manifest = load_recipe(RECIPES / f"{bundle.name}.toml"), load_manifest(bundle)
    assert (recipe.model, recipe.styles) == (manifest.architecture, manifest.styles)
    assert [getattr(recipe, key) for key in DECODING] == [getattr(manifest, key) for key in DECODING]
    stages = [recipe, *[load_recipe(RECIPES / "starter-taught.toml")] * (bundle == STARTER)]
    names = [source.name.removesuffix(" (model-labelled)") for source in manifest.sources]
    assert [source.name for stage in stages for source in stage.sources] == names


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8-sig", "\r\n"), ("utf-8", "\n")])
def test_a_recipe_reads_the_same_however_it_was_saved(tmp_path, encoding, line_end):
    text = MINIMAL.replace('"photos"', r"'café\photos'")
    (tmp_path / "recipe.toml").write_bytes(text.replace("\n", line_end).encode(encoding))
    assert load_recipe(tmp_path / "recipe.toml").sources[0].path == tmp_path / "café" / "photos"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (MINIMAL + "wieght = 2", "sources.0.wieght"),
        (MINIMAL + "weight = 0", "sources.0.weight"),
        (MINIMAL + 'weight = 1\n[[sources]]\npath = "more"', "every source a `weight`"),
        (MINIMAL + '[[sources]]\npath = "photos"', "same name"),
        (MINIMAL + '[model]\npreset = "huge"', "tiny, small, base"),
        (MINIMAL + '[scst]\nsteps = 1\nsources = ["other"]', "other"),
        (MINIMAL + 'images = "${NO_SUCH_VARIABLE}"', "NO_SUCH_VARIABLE"),
        (MINIMAL + r'images = "C:\photos"', "single quotes"),
        (MINIMAL + r'images = "C:\new"', "single quotes"),
        (MINIMAL + "images = \u201cphotos\u201d", "curly quotes"),
        (MINIMAL + "limit =\u00a05", "non-breaking spaces"),
        (MINIMAL + "images = photos", r"line 6, column 10\)\.$"),
        (MINIMAL + 'images = "photos', r"end of document\)\.$"),
        (MINIMAL.replace('"x"', '"café"'), r"name: 'café' cannot be a name\. Use [\w ,]+\.$"),
        (MINIMAL + 'style = "zły"', r"sources.0.style: 'zły' cannot be a name\. Use [\w ,]+\.$"),
        (MINIMAL + '[dictionary]\ntemplate = "a photo"', "needs one {}"),
        (MINIMAL + '[scst]\nsteps = 1\nsources = ["photos"]\ninvented_penalty = 1', "needs scst.synonyms"),
        (MINIMAL + 'images_of = ["photos"]', "no earlier source: photos"),
        ('skip_sources = ["other"]\n' + MINIMAL, "skip_sources"),
        ('start_from = "b"\nvocabulary_size = 600\n' + MINIMAL, "decides vocabulary_size"),
        ('extends = "recipe.toml"', "extends itself"),
        ('extends = "missing.toml"', "missing.toml"),
    ],
    ids=lambda _: "",
)
def test_a_bad_recipe_names_its_cause(tmp_path, text, cause):
    (tmp_path / "recipe.toml").write_text(text, "utf-8")
    with pytest.raises(DataError, match=cause):
        load_recipe(tmp_path / "recipe.toml")
