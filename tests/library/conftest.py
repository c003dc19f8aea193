import pytest

from model.pipeline import Pipeline
from model.runtime.hardware import Hardware
from tests.servers import toy_engine, toy_server
from tests.toys import CPU, ToyEncoder, toy_bundle


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("UNICAP_CACHE_DIR", str(tmp_path / "cache"))
    for name in ("UNICAP_URL", "UNICAP_API_KEY", "UNICAP_MODEL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def engine_of():
    """The bundle is slow to make, so every engine shares one."""
    bundle = toy_bundle()
    return lambda encoder: toy_engine(Pipeline(bundle, encoder, Hardware(CPU)))


@pytest.fixture
def encoder(monkeypatch, engine_of):
    """Stands a toy model in for the one that the command loads. `loads` counts the loadings."""
    encoder = ToyEncoder()
    encoder.loads = 0

    def load(settings):
        encoder.loads += 1
        return engine_of(encoder)

    monkeypatch.setattr("service.bulk.local.load_engine", load)
    return encoder


@pytest.fixture(scope="module")
def server():
    with toy_server() as running:
        yield running
