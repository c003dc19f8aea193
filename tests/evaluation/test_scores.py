import json
import shutil
import subprocess
import sys

import pytest

from tests.evaluation.benchmark import COLOURS, write_captions
from unicap.model.contract.errors import DataError, OptionError
from unicap.train.evaluation.metrics import java


def test_gives_the_scores_in_the_log_of_a_blip2_run(score, shared_data):
    logged = {"bleu1": 82.01, "bleu4": 42.82, "rouge_l": 61.90, "cider": 145.55}
    if shutil.which("java"):
        logged["meteor"] = 32.07
    folder = shared_data / "scores"
    scores = score(
        *(
            "--references",
            folder / "karpathy_test_references.json.gz",
            "--captions",
            folder / "blip2.json.gz",
        ),
        *("--metrics", "bleu,rouge,cider,meteor" if "meteor" in logged else "bleu,rouge,cider"),
    )
    assert scores["images"] == 5000
    assert {key: scores[key] for key in logged} == pytest.approx(logged, abs=0.02)


def test_without_java_the_rest_is_scored_and_stderr_says_why(run, references, perfect, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    result = run("--references", references, "--captions", perfect, "--json")
    scores = json.loads(result.stdout)
    assert [scores[key] for key in ("bleu4", "rouge_l", "cider")] == pytest.approx([100, 100, 1000])
    assert not {"meteor", "spice", "clip_s", "named_entities"} & set(scores)
    assert "meteor was left out: there is no `java`" in result.stderr
    with pytest.raises(OptionError, match="Cannot measure meteor"):
        run("--references", references, "--captions", perfect, "--metrics", "meteor")


@pytest.fixture
def fake_java(tmp_path, monkeypatch):
    """Puts a Python script in Java's place, and an empty folder in the place of SPICE's."""
    if sys.platform == "win32":
        pytest.skip("Windows cannot run a script as `java`")

    def install(script, spice_models=False):
        (tmp_path / "java").write_text(f"#!{sys.executable}\nimport json, sys\n{script}\n")
        (tmp_path / "java").chmod(0o755)
        (tmp_path / "lib").mkdir()
        for name in java.SPICE_MODELS if spice_models else ():
            (tmp_path / "lib" / name).touch()

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("pycocoevalcap.spice.__file__", str(tmp_path / "__init__.py"))
    return install


def test_a_java_that_dies_costs_only_its_own_metrics(score, references, perfect, fake_java):
    fake_java("sys.exit('Error: no room for the heap')")
    scores = score("--references", references, "--captions", perfect)
    assert "no room for the heap" in scores["left_out"]["meteor"]
    assert "models are not installed" in scores["left_out"]["spice"]
    assert scores["cider"] == pytest.approx(1000)


def test_meteor_is_asked_once_for_each_group_and_never_gets_an_empty_field(fake_java):
    fake_java(
        "for line in sys.stdin.buffer:\n"
        "    kind, *fields = [field.strip() for field in line.split(b'|||')]\n"
        "    replies = [len(fields[-1].split())] if kind == b'SCORE' else [*fields, sum(map(int, fields))]\n"
        "    print(*map(int, replies), sep='\\n', flush=True)"
    )
    # This stand-in's score is the number of words that it was sent as candidates.
    assert java.meteor(["", "green grass"], [["a bus"], ["a hill"]], [[0, 1], [0], [1]]) == [3, 1, 2]


def test_spice_is_the_mean_of_the_programs_f_scores(score, references, perfect, fake_java):
    fake_java(
        "print('chatter')\n"
        "ids = [one['image_id'] for one in json.load(open(sys.argv[4]))]\n"
        "scores = [{'image_id': at, 'scores': {'All': {'f': at / 4}}} for at in ids]\n"
        "json.dump(scores, open(sys.argv[sys.argv.index('-out') + 1], 'w'))",
        spice_models=True,
    )
    assert score("--references", references, "--captions", perfect, "--metrics", "spice")["spice"] == 25


def test_diversity_and_novelty(score, references, tmp_path):
    captions = write_captions(tmp_path / "c.json", "A dog runs.", "a dog runs", "A toucan runs")
    (tmp_path / "train.txt").write_text("A DOG runs!\n" * 5 + "One toucan sits\n" * 4)
    scores = score(
        *("--references", references, "--captions", captions, "--metrics", "diversity,novelty"),
        *("--training-captions", tmp_path / "train.txt"),
    )
    expected = {"div1": 400 / 9, "div2": 400 / 9, "vocabulary": 4, "mean_length": 3, "novel": 100 / 3}
    assert scores == pytest.approx({**expected, "long_tail_words": 1, "images": 3, "skipped": 0})


def test_training_captions_need_no_images(score, references, perfect, tmp_path):
    shutil.rmtree(tmp_path / "val")
    words = ("--references", references, "--captions", perfect, "--metrics", "novelty")
    assert score(*words, "--training-captions", references)["novel"] == 0
    with pytest.raises(DataError, match="does not exist"):
        score(*words, "--training-captions", tmp_path / "none.txt")


def test_empty_captions_score_zero(score, references, tmp_path):
    captions = write_captions(tmp_path / "c.json", *[""] * len(COLOURS))
    scores = score(
        "--references", references, "--captions", captions, "--metrics", "bleu,rouge,cider,diversity"
    )
    assert [scores[key] for key in ("bleu1", "rouge_l", "cider", "div1")] == pytest.approx([0] * 4)


def test_prints_a_table_by_default(run, references, perfect):
    lines = run("--references", references, "--captions", perfect, "--metrics", "cider").stdout.splitlines()
    assert [line.split() for line in lines] == [["Metric", "All"], ["Images", "3"], ["CIDEr", "1000.0"]]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--metrics", "blue"), "no metric 'blue'"),
        (("--model", "bundle"), "only one of"),
        (("--style", "web"), "already written"),
        (("--beam-size", "0"), "beam_size"),
        (("--metrics", "novelty"), "need --training-captions"),
    ],
)
def test_refuses_flags_that_make_no_sense(run, references, perfect, flags, message):
    with pytest.raises(OptionError, match=message):
        run("--references", references, "--captions", perfect, *flags)


def test_scoring_a_file_does_not_wait_for_torch(pytestconfig):
    script = "import sys, train.evaluation.command, train.evaluation.run; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], cwd=pytestconfig.rootpath).returncode == 0
