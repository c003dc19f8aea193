import pytest

from tests.writer.stand_in import stand_in


@pytest.fixture(scope="module")
def large_model():
    with stand_in() as server:
        yield server


@pytest.fixture
def big(large_model):
    yield large_model
    large_model.released.set()
    large_model.reset()
