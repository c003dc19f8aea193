import os
import shutil

import pytest

from tests.datasets import toy_command
from tests.library.running import unicap
from tests.toys import toy_bundle
from unicap.model.bundle.folder import save_bundle


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(("AWS_", "FSSPEC_")) or name.lower().endswith("_proxy") or name == "UNICAP_MODEL":
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def saved_bundle(tmp_path_factory):
    save_bundle(toy_bundle(), folder := tmp_path_factory.mktemp("toy") / "bundle")
    return folder


@pytest.fixture
def bundle(saved_bundle, tmp_path):
    return shutil.copytree(saved_bundle, tmp_path / "bundle")


@pytest.fixture
def dataset(bundle):
    """The command, with short captions, which the toy model makes quickly."""

    def run(*arguments, out="out", load=toy_command.load):
        return unicap(load, "dataset", "--max-tokens=4", "--model", bundle, "--out", out, *arguments)

    return run
