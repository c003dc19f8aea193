import gc
import json
import shutil
import socket
import subprocess
import sys
from contextlib import nullcontext

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests.servers import wait_until
from tests.toys import WholePipeline
from tests.train.conftest import COLOURS, SHAPES, drawing, history, train, write_recipe, write_wordnet
from unicap.model.bundle.folder import STARTER, load_bundle
from unicap.model.contract.errors import BundleError, DataError
from unicap.model.contract.facts import Name
from unicap.model.contract.options import Options
from unicap.model.contract.reply import Keyword
from unicap.model.encoders.local import local_encoder
from unicap.model.encoders.spec import SIGLIP_SPEC
from unicap.model.encoders.store import ClipStore
from unicap.model.images import decode_image
from unicap.model.runtime.hardware import Hardware
from unicap.model.scoring.metric import load_metric, prompted
from unicap.model.search.generator import Generator
from unicap.train import cli
from unicap.train.cli import add_words
from unicap.train.data.cache import FeatureCache, image_digest
from unicap.train.evaluation.references import read_references
from unicap.train.new_style import add_style
from unicap.train.objectives.scst import reward_words
from unicap.train.sources import Source

NAMES = [(colour, shape) for colour in COLOURS for shape in SHAPES]
CPU = Hardware.choose("cpu")


@pytest.fixture(scope="module")
def caption(trained):
    """Captions the drawings with a bundle, by the path that serves."""
    spec = load_bundle(trained).manifest.clip
    pixels = np.stack([decode_image(drawing(*name), spec.preprocessing) for name in NAMES])
    features = local_encoder(spec, ClipStore(), CPU).encode(pixels)

    class Encoded:
        def encode(self, _):
            return features

    def run(bundle, style=None):
        return WholePipeline(load_bundle(bundle), Encoded(), CPU).caption(pixels, [Options(style=style)] * 6)[
            0
        ]

    return run


def command(recipe, *launcher):
    return [
        sys.executable,
        *launcher,
        "-m",
        "train",
        "run",
        str(recipe),
        "--out",
        str(recipe.with_name("bundle")),
    ]


def torchrun(recipe):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    subprocess.run(command(recipe, *launcher, f"--master-port={port}"), check=True, timeout=600)
    return recipe.with_name("bundle")


def test_a_run_learns_each_style_and_the_text_only_one_without_images(trained, caption):
    assert [one.caption for one in caption(trained)] == [f"A {c} {s} on white paper." for c, s in NAMES]
    assert all(one.caption.startswith("Stock photo of") for one in caption(trained, "web-collected"))


def test_a_run_keeps_its_best_checkpoint_its_curves_and_a_list_of_what_it_skipped(trained):
    manifest, run = load_bundle(trained).manifest, trained.with_suffix(".run")
    scores = [step["validation_cider"] for step in history(trained) if "validation_cider" in step]
    assert len(scores) == 3
    assert manifest.scores == {"validation_cider": round(max(scores), 1)}
    assert [(one.images, one.captions) for one in manifest.sources] == [(6, 6), (0, 6)]
    assert len(EventAccumulator(str(run / "cross-entropy")).Reload().Scalars("loss")) == 120
    assert "broken.png" in (run / "skipped.tsv").read_text()


def test_a_later_worse_score_does_not_replace_the_best(data, tmp_path, monkeypatch):
    scores = iter([10.0, 30.0, 20.0])
    monkeypatch.setattr("unicap.train.task.corpus_cider", lambda *_: next(scores))
    text = f'[validation]\npath = "{data.as_posix()}/shapes"\n[training]\nvalidate_every = 2'
    best = load_bundle(train(write_recipe(tmp_path / "a", data / "small.toml", text)))
    at_four = load_bundle(train(write_recipe(tmp_path / "b", data / "small.toml", "[training]\nsteps = 4")))
    torch.testing.assert_close(best.network.state_dict(), at_four.network.state_dict())


def test_a_run_that_is_killed_and_resumed_repeats_the_uninterrupted_losses(data, tmp_path):
    text = "[training]\nsteps = 40\ncheckpoint_every = 7"
    plain = train(write_recipe(tmp_path / "plain", data / "small.toml", text))
    recipe = write_recipe(tmp_path / "killed", data / "small.toml", text)
    stage = tmp_path / "killed" / "bundle.run" / "cross-entropy"
    with subprocess.Popen(command(recipe)) as process:
        log = stage / "history.jsonl"
        wait_until(
            lambda: process.poll() is not None or (log.exists() and log.read_text().count("\n") > 9), 300
        )
        process.kill()
    assert (stage / "checkpoint.pt").exists()
    assert not recipe.with_name("bundle").exists()
    assert history(train(recipe)) == history(plain)


def test_two_processes_under_torchrun_reach_the_same_weights_as_one(data, tmp_path):
    text = "[model]\ndropout = 0.0\nfeature_dropout = 0.0\n"
    text += "[training]\ncpu_offload = true\nlearning_rate = 0.06\n"
    text += '[scst]\nsources = ["shapes"]\nsteps = 2\nbatch_size = 3\nmicro_batch_size = 1\nbeam_size = 2'
    one = train(write_recipe(tmp_path / "one", data / "small.toml", text))
    two = torchrun(write_recipe(tmp_path / "two", data / "small.toml", text))
    for stage, figure in (("cross-entropy", "loss"), ("scst", "reward")):
        figures = [[step[figure] for step in history(bundle, stage)] for bundle in (one, two)]
        assert figures[1] == pytest.approx(figures[0], rel=1e-3)
    start, *ends = (
        load_bundle(b).network.state_dict() for b in (tmp_path / "one/bundle.run/start", one, two)
    )
    torch.testing.assert_close(*ends, atol=3e-3, rtol=0)
    assert (ends[0]["words.weight"] - start["words.weight"]).abs().max() > 3e-2


def test_a_checkpoint_moves_between_one_process_and_two(data, tmp_path):
    text = '[model]\ndropout = 0.0\nfeature_dropout = 0.0\n[training]\noptimizer = "adamw"\nsteps = '
    plain = train(write_recipe(tmp_path / "plain", data / "small.toml", f"{text}6"))
    for steps, run in ((2, train), (4, torchrun), (6, train)):
        moved = run(write_recipe(tmp_path / "moved", data / "small.toml", f"{text}{steps}"))
    losses = [[step["loss"] for step in history(bundle)] for bundle in (plain, moved)]
    assert losses[1] == pytest.approx(losses[0], rel=1e-3)


def test_accumulation_changes_nothing_and_mixed_precision_little(data, tmp_path):
    losses = []
    for name, setting in enumerate(["", "micro_batch_size = 10", "mixed_precision = true"]):
        text = f"[model]\ndropout = 0.0\nfeature_dropout = 0.0\n[training]\n{setting}"
        bundle = train(write_recipe(tmp_path / str(name), data / "small.toml", text))
        losses.append([step["loss"] for step in history(bundle)])
    assert losses[1] == pytest.approx(losses[0], rel=1e-3)
    assert losses[2] == pytest.approx(losses[0], rel=5e-2)
    assert losses[2] != losses[0]


def test_scst_raises_the_reward_on_real_photos(shared_data, tmp_path):
    # One caption a photo and all of them in each batch, so that only the weights change between steps.
    items = read_references(shared_data / "coco" / "train.json")[:4]
    rows = [json.dumps({"file_name": item.file_name, "text": item.references[0]}) for item in items]
    (tmp_path / "few.jsonl").write_text("\n".join(rows))
    recipe = tmp_path / "scst.toml"
    recipe.write_text(
        f'name = "tuned"\nstart_from = "{STARTER.as_posix()}"\n'
        f'[[sources]]\nname = "coco"\npath = "few.jsonl"\nimages = "{shared_data.as_posix()}/coco/train"\n'
        '[scst]\nsources = ["coco"]\nsteps = 10\nbatch_size = 4\nlearning_rate = 1e-4'
    )
    rewards = [step["reward"] for step in history(train(recipe), "scst")]
    assert np.mean(rewards[-3:]) > 1.15 * rewards[0]


def test_the_starters_methods_teach_a_small_network_to_write_a_marked_word(data, tmp_path):
    text = f'wordnet = "{write_wordnet(tmp_path).as_posix()}"\nnaming_margin = 0.0\n'
    text += "[encoder]\nexact_share = 0.3\n"
    text += '[model]\nmarks = true\nmeshed = true\n[text_only]\nvectors = "tower"\nborrow_share = 0.5\n'
    text += '[training]\nsteps = 200\nmicro_batch_size = 10\nmark_share = 0.6\noptimizer = "adamw"\n'
    text += 'learning_rate = 0.01\n[scst]\nsources = ["text.txt"]\nsteps = 2\nbatch_size = 2\n'
    out = train(
        write_recipe(tmp_path, data / "small.toml", text + "borrowed_references = 2\nrehearsal = 0.1")
    )
    assert history(out, "scst")[0]["reward"] > 0
    bundle = load_bundle(out)
    features = FeatureCache(data / "features.sqlite", bundle.manifest.clip, "fast", 2).images(
        [image_digest(drawing("red", "circle"))] * 2, CPU.device
    )
    keywords = [[kind("square", 1), Keyword("red", 1)] for kind in (Keyword, Name)]
    found = Generator(bundle).generate(features, keywords, [Options()] * 2)
    assert found[1].beams[0].caption == "A red square on white paper."
    assert bundle.manifest.naming_margin == 0


def test_a_scorer_is_tuned_from_a_recipe_and_never_replaces_another_kind_of_file(data, trained, tmp_path):
    recipe, out = tmp_path / "recipe.toml", tmp_path / "scorer.safetensors"
    sources = "".join(
        f'[[sources]]\nname = "{name}"\npath = "{data.as_posix()}/shapes"\n' for name in ("real", "made")
    )
    recipe.write_text(
        f'name = "s"\nstart_from = "{trained.as_posix()}"\n'
        f'encoder.cache = "{data.as_posix()}/features.sqlite"\n{sources}'
        '[scorer]\nsteps = 20\nnear_misses = 1\ngenerated_sources = ["made"]'
    )
    cli.tune_scorer(recipe, out, "cpu")
    metric, cache = load_metric(out), FeatureCache(data / "features.sqlite", SIGLIP_SPEC, "fast", 2)
    images = cache.vectors([image_digest(drawing(*name)) for name in NAMES], CPU.device).numpy()
    texts = cache.texts(prompted([f"A {c} {s} on white paper." for c, s in NAMES]), CPU.device).numpy()
    scores = np.array([metric.score(image, texts, texts[:0]) for image in images])
    assert scores.argmax(1).tolist() == list(range(6))
    assert scores.diagonal().mean() == pytest.approx(0.8, abs=0.02)
    with pytest.raises(BundleError, match="Cannot read the scorer"):
        cli.tune_scorer(recipe, recipe, "cpu")

    further = 'builds_on = "scorer.safetensors"\nlearning_rate = 1e-9\ngenerated_captions = 0'
    recipe.write_text(f"{recipe.read_text()}\n{further}")
    cli.tune_scorer(recipe, tmp_path / "further.safetensors", "cpu")
    assert load_metric(tmp_path / "further.safetensors").layers == pytest.approx(metric.layers, abs=2e-3)


def test_a_source_can_be_kept_to_the_images_of_an_earlier_one(data, tmp_path):
    shutil.copy(data / "shapes" / "red-circle.png", tmp_path / "renamed.png")
    (tmp_path / "few.csv").write_text("image,caption\nrenamed.png,A red disc.\n")
    text = '[training]\nsteps = 1\n[[sources]]\npath = "few.csv"\n'
    text += f'[[sources]]\npath = "{data.as_posix()}/shapes"\nimages_of = ["few.csv"]'
    sources = load_bundle(train(write_recipe(tmp_path, data / "small.toml", text))).manifest.sources
    assert [(one.name, one.images) for one in sources] == [("few.csv", 1), ("shapes", 1)]


def test_the_reward_counts_the_end_of_the_caption():
    assert reward_words("A dog with a.") == ["a", "dog", "with", "a", "<end>"]


def test_new_styles_are_learnt_and_leave_the_old_ones_exactly_as_they_were(data, trained, caption, tmp_path):
    base = trained
    for style, template in (("terse", "a {0} {1}"), ("paper", "white paper of a {0} {1}")):
        table = tmp_path / f"{style}.csv"
        table.write_text(
            "image,caption\n" + "".join(f"{c}-{s}.png,{template.format(c, s)}\n" for c, s in NAMES)
        )
        source, out = Source(path=table, images=data / "shapes"), tmp_path / style
        add_style(style, source, base, out, 200, ClipStore(), CPU)
        expected = [template.format(*name) for name in NAMES]
        assert [one.caption for one in caption(out, style)] == expected
        for old in load_bundle(base).manifest.styles:
            before, after = ([(c.caption, c.confidence) for c in caption(b, old)] for b in (base, out))
            assert after == before
        base = out
    with pytest.raises(DataError, match="already has"):
        add_style("terse", source, base, tmp_path / "again", 1, ClipStore(), CPU)


def test_an_added_word_is_retrieved_with_no_training(trained, caption, tmp_path):
    (tmp_path / "words.txt").write_text("\ufeffBlue Square\r\n\r\nred\r\n")
    add_words(tmp_path / "words.txt", tmp_path / "more", trained)
    assert load_bundle(tmp_path / "more").dictionary.words == (*COLOURS, *SHAPES, "Blue Square")
    assert caption(tmp_path / "more")[-1].keywords[0].word == "Blue Square"


def test_building_on_one_bundle_never_replaces_another(data, trained, tmp_path):
    mine = shutil.copytree(trained, tmp_path / "mine")
    for add in (
        lambda: add_words(data / "words.txt", mine),
        lambda: cli.add_style("x", data / "shapes", mine),
    ):
        with pytest.raises(DataError, match="would be lost"):
            add()
    add_words(data / "words.txt", mine, mine)
    assert load_bundle(mine).manifest.name == "shapes"


SCST = '[scst]\nsources = ["shapes"]\nsteps = 1\nbatch_size = 1\nbeam_size = 2\n'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"seed = 1\n{SCST}", "seed"),
        (f"{SCST}[training]\nlearning_rate = 1", "learning_rate"),
        (f"{SCST}[training]\nsteps = 7", "starting weights"),
        (f'{SCST}optimizer = "lamb"', "optimizer"),
    ],
    ids=lambda _: "",
)
def test_a_change_that_a_checkpoint_cannot_follow_is_refused_by_name(data, tmp_path, text, cause):
    train(write_recipe(tmp_path, data / "small.toml", SCST))
    with pytest.raises(DataError, match=f"other settings \\({cause}"):
        train(write_recipe(tmp_path, data / "small.toml", text))


def test_a_run_carries_on_after_following_each_errors_advice(data, trained, tmp_path):
    def attempt(text, cause=None):
        recipe = write_recipe(tmp_path, data / "small.toml", text)
        with pytest.raises(DataError, match=cause) if cause else nullcontext():
            return train(recipe)

    attempt('[encoder]\nprecision = "exact"', "another encoder")
    attempt('[[sources]]\npath = "mistyped"', "mistyped")
    own_cache = '[encoder]\ncache = "own.sqlite"\n[training]\n'
    run = attempt(own_cache).with_suffix(".run")
    gc.collect()  # Closes the failed attempts' databases.
    for path in tmp_path.glob("own.sqlite*"):
        path.unlink()
    attempt(own_cache + "steps = 8", r"Delete corpus\.sqlite")
    (run / "corpus.sqlite").unlink()
    assert len(history(attempt(own_cache + "steps = 8"))) == 8
    shutil.rmtree(run / "cross-entropy" / "best")  # As if it had been stopped at a checkpoint.
    assert load_bundle(attempt(own_cache + "steps = 8")).manifest.name == "shapes"
    (run / "cross-entropy" / "checkpoint.pt").write_bytes(b"damaged")
    attempt(own_cache, r"checkpoint .* is damaged")


def test_the_command_reports_a_bad_recipe_in_words(tmp_path):
    (tmp_path / "recipe.toml").write_text(json.dumps({"name": "x"}))
    result = subprocess.run(command(tmp_path / "recipe.toml"), capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert result.stderr.startswith("Error: ")
    assert "not valid TOML" in result.stderr
