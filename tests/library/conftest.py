import json
import os
import shutil
import subprocess
from copy import deepcopy
from dataclasses import replace
from functools import partial

import pytest

from tests.library.front import scripted_front
from tests.library.running import unicap
from tests.servers import toy_engine, toy_server
from tests.toys import CPU, ToyEncoder, WholePipeline, toy_bundle
from unicap.model.runtime.hardware import Hardware

PROXIES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("UNICAP_CACHE_DIR", str(tmp_path / "cache"))
    for name in ("UNICAP_URL", "UNICAP_API_KEY", "UNICAP_MODEL", *PROXIES, *map(str.upper, PROXIES)):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def engine_of():
    """The tokenizer is slow to make, so every engine shares one. A pipeline uses up its network."""
    bundle = toy_bundle()
    return lambda encoder: toy_engine(
        WholePipeline(replace(bundle, network=deepcopy(bundle.network)), encoder, Hardware(CPU))
    )


@pytest.fixture
def encoder():
    """The encoder of the toy model that the commands load. `loads` counts the loadings."""
    encoder = ToyEncoder()
    encoder.loads = 0
    return encoder


@pytest.fixture
def load(encoder, engine_of):
    def load(settings):
        encoder.loads += 1
        return engine_of(encoder)

    return load


@pytest.fixture
def caption(load):
    """The command, with short captions, which the toy model makes quickly."""
    return partial(unicap, load, "caption", "--max-tokens=6")


@pytest.fixture
def search(load):
    return partial(unicap, load, "search")


@pytest.fixture
def replying(caption, front):
    """The command, against a service whose next replies have these fields."""

    def run(changes, *arguments):
        front.changes = iter(changes)
        return caption(*arguments, "--url", front.url, "--concurrency=1")

    return run


@pytest.fixture
def exiftool():
    if not shutil.which("exiftool") and os.environ.get("CI") != "true":
        pytest.skip("needs exiftool")

    def read(*paths, tags=("-XMP:all",)):
        command = ["exiftool", "-json", "-struct", *tags, "-Warning", "-Error", *paths]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)

    return read


@pytest.fixture
def front(server):
    with scripted_front(server.url) as running:
        yield running


@pytest.fixture(scope="module")
def server():
    with toy_server() as running:
        yield running
