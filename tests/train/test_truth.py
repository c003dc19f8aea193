"""SCST's penalty for invented objects, and averaged checkpoints."""

import json

import pytest
import torch

from tests.train.conftest import COLOURS, SHAPES, history, train, write_recipe
from unicap.model.bundle.folder import load_bundle
from unicap.model.contract.errors import DataError
from unicap.train.loop.averaging import averaged


def test_scst_learns_to_name_fewer_objects_that_are_not_there(data, trained, tmp_path):
    # No reference names a shape, and the labels deny it, so the penalty alone tells against the habit.
    files = [f"{colour}-{shape}.png" for colour in COLOURS for shape in SHAPES]
    (tmp_path / "t.csv").write_text("image,caption\n" + "".join(f"{name},Zzz\n" for name in files))
    (tmp_path / "objects.json").write_text(json.dumps({name: [] for name in files}))
    (tmp_path / "synonyms.txt").write_text("circle\n")
    text = f"""name = "true"
        start_from = '{trained}'
        encoder.cache = '{data / "features.sqlite"}'
        sources = [{{ path = "t.csv", images = '{data / "shapes"}', objects = "objects.json" }}]
        [scst]
        sources = ["t.csv"]
        synonyms = "synonyms.txt"
        invented_penalty = 2
        steps = 8
        batch_size = 6
        beam_size = 8
        learning_rate = 0.01
        """
    (tmp_path / "recipe.toml").write_text(text)
    rewards = [step["reward"] for step in history(train(tmp_path / "recipe.toml"), "scst")]
    assert rewards[0] < -0.5
    assert rewards[-1] > rewards[0] + 0.5


def test_labels_that_fit_no_image_are_refused(data, tmp_path):
    (tmp_path / "objects.json").write_text('{"other.png": ["dog"]}')
    text = f"[[sources]]\npath = '{data / 'shapes'}'\nobjects = 'objects.json'"
    with pytest.raises(DataError, match="lists no image of the source shapes"):
        train(write_recipe(tmp_path, data / "small.toml", text))


def test_a_resumed_run_ends_with_the_mean_of_its_last_snapshots(data, tmp_path):
    reached = []
    for steps in (2, 4, 6):
        text = f"[training]\nsteps = {steps}\nvalidate_every = 2\naverage = 2"
        out = train(write_recipe(tmp_path, data / "small.toml", text))
        reached.append(torch.load(tmp_path / "bundle.run" / "cross-entropy" / "checkpoint.pt")["weights"])
    mean = {name: (reached[1][name] + reached[2][name]) / 2 for name in reached[2]}
    torch.testing.assert_close(load_bundle(out).network.state_dict(), mean, atol=1e-4, rtol=1e-3)
    assert (mean["words.weight"] - reached[2]["words.weight"]).abs().max() > 2e-3


def test_what_is_kept_is_blended_with_the_start_even_after_a_resume(data, tmp_path):
    (tmp_path / "first").mkdir()
    first = train(write_recipe(tmp_path / "first", data / "small.toml", "[training]\nsteps = 1"))
    for steps in (3, 6):
        (tmp_path / "recipe.toml").write_text(
            f'name = "further"\nstart_from = "{first.as_posix()}"\n'
            f"[training]\nsteps = {steps}\nbatch_size = 4\nstart_share = 0.25\n"
            'optimizer = "adamw"\nschedule = "linear"\nlearning_rate = 0.01\nwarmup_steps = 1\n'
            f'[[sources]]\npath = "{data.as_posix()}/shapes"'
        )
        out = train(tmp_path / "recipe.toml")
    start = load_bundle(first).network.state_dict()
    reached = torch.load(tmp_path / "bundle.run" / "cross-entropy" / "checkpoint.pt")["weights"]
    blend = {name: 0.25 * start[name] + 0.75 * reached[name] for name in reached}
    torch.testing.assert_close(load_bundle(out).network.state_dict(), blend, atol=1e-4, rtol=1e-3)
    assert (blend["words.weight"] - reached["words.weight"]).abs().max() > 2e-3


def test_a_step_that_is_done_again_gives_the_same_mean(tmp_path):
    steps = (1, 2, 3, 4, 4, 5)
    means = [averaged({"w": torch.tensor(3.0 * step)}, step, 3, tmp_path)["w"].item() for step in steps]
    assert means == pytest.approx([3, 4.5, 6, 9, 9, 12])
    assert len(list(tmp_path.iterdir())) == 3
