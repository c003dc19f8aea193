"""The source's import graph, counting imports inside functions and those made only for type checking."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {"model": {"model"}, "service": {"service", "model"}, "train": {"train", "model"}}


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
            inner = (f"{node.module}.{alias.name}" for alias in node.names)
            return [name if name in files else node.module for name in inner]
        return [alias.name for alias in node.names] if isinstance(node, ast.Import) else []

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
    assert "model.bundle" in imports["train.run"]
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
