import json

import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from tests.evaluation.benchmark import COLOURS, coco, write_json
from unicap.train.evaluation.command import evaluate


@pytest.fixture
def run(monkeypatch):
    """Runs the command. A UnicapError comes out as it is."""
    monkeypatch.delenv("UNICAP_API_KEY", raising=False)
    app = typer.Typer()
    app.command()(evaluate)
    return lambda *words: CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)


@pytest.fixture
def score(run):
    return lambda *words: json.loads(run(*words, "--json").stdout)


@pytest.fixture
def references(tmp_path):
    """A COCO file of three plain pictures, which are in a folder beside it."""
    (tmp_path / "val").mkdir()
    for colour in COLOURS:
        Image.new("RGB", (64, 32), colour).save(tmp_path / "val" / f"{colour}.png")
    return write_json(tmp_path / "val.json", coco())


@pytest.fixture
def perfect(tmp_path):
    """A results file that repeats each picture's reference."""
    return write_json(tmp_path / "perfect.json", coco()["annotations"])
