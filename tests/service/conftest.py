import pytest

from tests.servers import unicap_serve


@pytest.fixture(scope="module")
def starter(tmp_path_factory):
    with unicap_serve(tmp_path_factory.mktemp("serve") / "log", "--device=cpu") as running:
        yield running
