"""What users stored or built with a release still works. The write_*.py scripts made the files."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.released.behaviour import behaviour
from tests.released.captions import captions
from tests.servers import UNICAP, toy_server
from tests.toys import CPU, picture, toy_pixels
from tests.train.conftest import history, train
from unicap.model.bundle.folder import load_bundle, save_bundle
from unicap.model.contract.errors import DataError
from unicap.model.encoders.spec import SIGLIP_SPEC
from unicap.train.data.cache import FeatureCache, image_digest

FILES = Path(__file__).with_name("e81b142")
EXPECTED = json.loads((FILES / "expected.json").read_text())
FORMAT_2 = Path(__file__).with_name("72546e6") / "bundle"
FORMAT_2_EXPECTED = json.loads(FORMAT_2.with_suffix(".json").read_text())
WRITTEN_IN = "/tmp/unicap-released/training"

CLIENT = """
import sys, grpc, unicap_pb2, unicap_pb2_grpc
with grpc.insecure_channel(sys.argv[1]) as channel:
    stub = unicap_pb2_grpc.CaptionerStub(channel)
    request = unicap_pb2.CaptionRequest(image=sys.stdin.buffer.read(), id="a", max_tokens=6)
    (streamed,) = stub.CaptionStream(iter([request]))
    model = stub.GetModel(unicap_pb2.GetModelRequest())
    print(stub.Caption(request).caption, streamed.response.caption, model.name, sep="\\n")
"""


@pytest.fixture(scope="module")
def server():
    with toy_server() as running:
        yield running


@pytest.fixture
def recipe(tmp_path):
    """The released run, moved here. Its record of the recipe holds absolute paths."""
    folder = shutil.copytree(FILES / "training", tmp_path.resolve() / "training")
    record = folder / "bundle.run" / "recipe.json"
    here = json.dumps(f"{folder}{os.sep}").strip('"')
    record.write_text(record.read_text().replace(f"{WRITTEN_IN}/", here))
    return folder / "recipe.toml"


def edit(recipe, old, new):
    assert old in recipe.read_text()
    recipe.write_text(recipe.read_text().replace(old, new))
    return recipe


@pytest.mark.parametrize(
    ("folder", "expected"), [(FILES / "bundle", EXPECTED), (FORMAT_2, FORMAT_2_EXPECTED)]
)
def test_a_bundle_gives_the_keywords_and_probabilities_that_it_gave_and_is_saved_whole(
    folder, expected, tmp_path
):
    stored = load_bundle(folder)
    save_bundle(stored, tmp_path / "again")
    again = load_bundle(tmp_path / "again")
    for found in map(behaviour, (stored, again)):
        assert found["keywords"] == expected["keywords"]
        assert found["log_probs"] == pytest.approx(expected["log_probs"], abs=1e-3)
    assert again.manifest == stored.with_manifest(format_version=2, sha256=again.manifest.sha256).manifest


def test_a_bundle_of_format_1_gives_the_captions_that_it_gave():
    """As e81b142 wrote them. Its weights are random, and elsewhere it stutters, which the search now bans."""
    assert captions(load_bundle(FILES / "bundle"), toy_pixels(3)[1:], beam_size=1, max_tokens=3) == {
        "human-annotated": ["Man cat woman.", "Man dog beach."],
        "web-collected": ["Man cat woman.", "Dog man woman."],
    }


@pytest.mark.parametrize("precision", ["exact", "fast"])
def test_a_bundle_of_format_2_gives_the_captions_that_it_gave_in_its_own_spelling(precision):
    assert captions(load_bundle(FORMAT_2), toy_pixels(2), precision) == FORMAT_2_EXPECTED["captions"]


def test_a_bundle_of_format_2_keeps_its_names():
    (name,) = load_bundle(FORMAT_2).manifest.names
    assert (name.phrase, name.kind, name.group) == ("the Turning Torso", "tower", "landmark")


def test_a_feature_cache_gives_its_images_and_texts(recipe):
    digests = [image_digest(path.read_bytes()) for path in recipe.parent.glob("shapes/*.png")]
    with closing(FeatureCache(recipe.with_name("features.sqlite"), SIGLIP_SPEC, "fast", 1)) as cache:
        features = cache.images(digests, CPU)
        assert cache.texts(["red"], CPU).half().numpy().tobytes()[:8].hex() == EXPECTED["red"]
    assert features.grid.shape == (3, 1, 768)
    assert features.vector.norm(dim=1).tolist() == pytest.approx([1] * 3, abs=1e-2)


def test_a_checkpoint_resumes_with_the_losses_of_an_uninterrupted_run(recipe):
    shutil.rmtree(recipe.parent / "bundle.run" / "scst")
    shutil.rmtree(recipe.parent / "shapes")  # So that nothing can be made again.
    steps = history(train(edit(recipe, "steps = 3", "steps = 6")))
    assert [step["loss"] for step in steps] == pytest.approx(EXPECTED["losses"], rel=1e-3)


def test_a_run_resumes_in_its_second_stage_though_recipes_have_gained_keys(recipe):
    before = history(recipe.with_name("bundle"), "scst")
    after = history(train(edit(recipe, "steps = 1,", "steps = 2,")), "scst")
    assert (after[:1], len(after)) == (before, 2)


def test_a_new_key_that_is_set_is_a_change(recipe):
    with pytest.raises(DataError, match=r"other settings \(sources\)"):
        train(edit(recipe, '[{ path = "shapes"', '[{ encoding = "cp1250", path = "shapes"'))


def test_a_journal_spares_the_pictures_that_it_has(server, tmp_path):
    folder = shutil.copytree(FILES / "library", tmp_path / "library")
    for path in folder.glob("photos/*"):
        os.utime(path, (1_700_000_000, 1_700_000_000))
    rows = (folder / "out.jsonl").read_text().splitlines()
    (folder / "out.jsonl").write_text("")  # The rows have to come from the journal.
    (folder / "photos" / "new.png").write_bytes(picture(9))
    command = [UNICAP, "caption", "--max-tokens=6", "photos", "--url", server.url, "--output", "out.jsonl"]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert "1 captioned, 3 already done" in result.stderr
    assert (folder / "out.jsonl").read_text().splitlines()[:3] == rows


def test_a_client_built_from_the_proto_captions(server, tmp_path):
    outputs = [f"--python_out={tmp_path}", f"--grpc_python_out={tmp_path}"]
    subprocess.run(
        [sys.executable, "-m", "grpc_tools.protoc", f"-I{FILES}", *outputs, "unicap.proto"], check=True
    )
    said = subprocess.check_output([sys.executable, "-c", CLIENT, server.grpc], cwd=tmp_path, input=picture())
    caption = server.http.post("/caption?max_tokens=6", content=picture()).json()["caption"]
    assert said.decode().splitlines() == [caption, caption, "toy"]
