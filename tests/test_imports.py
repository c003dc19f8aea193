"""The source's import graph, counting imports inside functions and those made only for type checking."""

import ast
import os
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {"model": {"model"}, "service": {"service", "model"}, "train": {"train", "model"}}
# The parts of model/, the lowest first.
LAYERS = """contract runtime text images shards encoders network bundle search perception writers regions
    scoring inference pipeline api""".split()


@pytest.fixture(scope="module")
def imports():
    """Each module of the source, with the project's modules that it imports."""
    files = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for package in MAY_IMPORT
        for path in (ROOT / package).rglob("*.py")
    }

    def named(node):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            assert node.module.partition(".")[0] not in MAY_IMPORT, "imports begin with unicap"
            module = node.module.removeprefix("unicap.")
            inner = (f"{module}.{alias.name}" for alias in node.names)
            return [name if name in files else module for name in inner]
        return (
            [alias.name.removeprefix("unicap.") for alias in node.names]
            if isinstance(node, ast.Import)
            else []
        )

    ours = {*MAY_IMPORT, "tests", "benchmarks"}
    return {
        module: {
            name
            for node in ast.walk(ast.parse(path.read_bytes()))
            for name in named(node)
            if name.partition(".")[0] in ours
        }
        for module, path in files.items()
    }


def test_the_service_and_training_meet_only_in_the_model(imports):
    assert "model.bundle.folder" in imports["train.run"]
    assert [
        (module, name)
        for module, names in imports.items()
        for name in names
        if name.partition(".")[0] not in MAY_IMPORT[module.partition(".")[0]]
    ] == []


def test_there_is_no_import_cycle(imports):
    assert set(TopologicalSorter(imports).static_order()) == set(imports)


def test_the_data_of_a_run_knows_nothing_of_regions(imports):
    used = {name for module, names in imports.items() if module.startswith("train.data") for name in names}
    assert [name for name in used if name.startswith("train.regions")] == []


def test_no_import_inside_the_model_runs_upward(imports):
    def layer(module):
        return LAYERS.index(module.split(".")[1])

    inside = {module: names for module, names in imports.items() if module.startswith("model.")}
    assert [
        (module, name) for module, names in inside.items() for name in names if layer(name) > layer(module)
    ] == []


@pytest.mark.parametrize("code", ["import unicap; unicap.Client", "import unicap.model.pipeline"])
def test_the_client_and_the_writers_need_no_torch(code):
    subprocess.run(
        [sys.executable, "-c", f"import sys; sys.modules['torch'] = None; {code}"], cwd=ROOT, check=True
    )


def test_onnx_runtimes_reports_are_off_before_it_can_be_imported():
    env = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    code = "import os, sys, unicap; print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=env, text=True) == "1 False\n"
